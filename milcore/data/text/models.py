"""Which sentence model is used, and where its files are.

Only the machine's own user may name a model, since a name starts a download and a folder is read.
A recipe, which may come from anybody's saved model, holds a checksum instead. It selects the
default, or a model that was named on this machine before, and nothing else.
"""

import hashlib
import json
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from milcore.errors import DataError, Remedy
from milcore.pretrained import hub
from milcore.progress import Progress

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
DEFAULT_ID = "all-MiniLM-L6-v2@41350f53a71c24b6"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ID_PATTERN = r"^[\w.-]{1,96}@[0-9a-f]{16}$"

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
POOLING, LENGTH = "1_Pooling/config.json", "sentence_bert_config.json"  # both are optional
_SETTINGS = (CONFIG, TOKENIZER, POOLING, LENGTH)
_ONNX = ("onnx/model.onnx", "model.onnx")
_ASSEMBLED = ("bert", "roberta", "xlm-roberta")  # the architectures that need no ONNX file
_ANOTHER = Remedy("text_model")


class SentenceModel(NamedTuple):
    """A model's files, and its `id`: its name and their checksum, as a recipe holds it."""

    folder: Path
    id: str


def find_model(
    named: str | None, wanted: str | None, trusted: bool, progress: Progress
) -> SentenceModel:
    """Return the model that the user `named`, or that a recipe `wanted` by id, or the default."""
    if named and named != DEFAULT:
        if not trusted:
            raise DataError(
                "Only the owner of this server can choose another sentence model. Leave it empty "
                "to use the default.",
                _ANOTHER,
            )
        model = _by_name(named, progress)
    elif named or wanted is None or same_files(wanted, DEFAULT_ID):
        model = _with_id(_download(DEFAULT, DEFAULT_REVISION, progress), DEFAULT)
        if model.id != DEFAULT_ID:
            raise DataError(f"The sentence model is damaged. Delete {model.folder} and try again.")
    else:
        model = _by_id(wanted)
    if wanted and not same_files(wanted, model.id):
        raise DataError(
            f"The training text was embedded by {wanted}, and {model.id} has other files. Give "
            "the same sentence model as text_model.",
            _ANOTHER,
        )
    return model


def weights_in(folder: Path) -> Path:
    """Return the file of weights to run. Pickled weights are never opened."""
    for name in _weight_names(folder):
        if (folder / name).is_file():
            return folder / name
    raise DataError(
        "That sentence model has no weights that can be used. It needs onnx/model.onnx or, for "
        "BERT and RoBERTa, model.safetensors.",
        _ANOTHER,
    )


def _weight_names(folder: Path) -> tuple[str, ...]:
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        (folder / TOKENIZER).stat()
        assembled = config.get("model_type") in _ASSEMBLED and config.get("hidden_act") == "gelu"
    except (OSError, ValueError, AttributeError) as error:
        raise DataError(
            f"That is no sentence model: it needs a readable {CONFIG} and a {TOKENIZER}.", _ANOTHER
        ) from error
    return ("model.safetensors", *_ONNX) if assembled else _ONNX


def _by_name(name: str, progress: Progress) -> SentenceModel:
    folder = Path(name).expanduser()
    if folder.is_dir():
        model = _with_id(folder.resolve(), folder.resolve().name)
    elif re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        model = _with_id(_download(name, None, progress), name)
    else:
        raise DataError(
            f"text_model is {name}, which is neither a folder nor the name of a model at "
            f"huggingface.co, such as {MULTILINGUAL}.",
            _ANOTHER,
        )
    record = _record(model.id)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(str(model.folder), encoding="utf-8")
    return model


def _by_id(wanted: str) -> SentenceModel:
    name, record = wanted.partition("@")[0], _record(wanted)
    if record.is_file() and (folder := Path(record.read_text(encoding="utf-8"))).is_dir():
        return _with_id(folder, name)
    raise DataError(
        f"The training text was embedded by the sentence model {name}, which is not known on this "
        "machine. A saved model cannot start a download: load some text once with that model's "
        "full name or folder as text_model (--text-model), then try again.",
        _ANOTHER,
    )


def _record(model_id: str) -> Path:
    """Return the file that says where a model is, once it has been named on this machine."""
    return user_cache_path("milcore", appauthor=False) / "text-models" / model_id.partition("@")[2]


def _download(name: str, revision: str | None, progress: Progress) -> Path:
    """Fetch only the files that are read, all from one revision, and return their folder."""
    title = name.partition("/")[2]
    try:
        if not (config := hub.fetch(name, CONFIG, revision, title, progress)):
            raise DataError(f"There is no folder and no sentence model named {name}.", _ANOTHER)
        folder = config.parent  # the hub names it after the revision
        hub.fetch(name, TOKENIZER, folder.name, title, progress)
        at_hand = any((folder / file).is_file() for file in _weight_names(folder))
        for file in (POOLING, LENGTH):
            try:
                hub.fetch(name, file, folder.name, title, progress)
            except hub.DownloadFailed:
                if not at_hand:  # offline, a model that lacks these files must still open
                    raise
        for file in () if at_hand else _weight_names(folder):
            if hub.fetch(name, file, folder.name, title, progress):
                break
    except hub.DownloadFailed as error:
        raise DataError(
            f"The sentence model {name} could not be downloaded from huggingface.co. Check its "
            "name, the connection and the free disk space, or give a folder that holds the model "
            "as text_model.",
            _ANOTHER,
        ) from error
    return folder


def _with_id(folder: Path, name: str) -> SentenceModel:
    files = [path for file in _SETTINGS if (path := folder / file).is_file()]
    digests = (_digest(path, path.stat().st_mtime_ns) for path in (*files, weights_in(folder)))
    checksum = hashlib.sha256(b"".join(digests)).hexdigest()[:16]
    title = re.sub(r"[^\w.-]", "-", name.rpartition("/")[2])[:96] or "model"
    return SentenceModel(folder, f"{title}@{checksum}")


@lru_cache(32)
def _digest(path: Path, modified: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def same_files(one: str, other: str) -> bool:
    """Tell whether two ids stand for the same files, whatever those are called."""
    return one.partition("@")[2] == other.partition("@")[2]
