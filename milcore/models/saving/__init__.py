"""Saved models: a versioned ZIP of JSON and plain arrays, described in docs/stored-formats.md.

Here the file is written in one step, and read without trusting it. `header` is its JSON, and
`estimators`, `bags` and `pictures` are its three parts.
"""

import io
import json
import os
import secrets
import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic import ValidationError
from sklearn.utils.validation import check_is_fitted

from milcore.data import limits
from milcore.data.dataset import Dataset, Indices
from milcore.data.features import numbered_features
from milcore.data.files.disk_bags import NoTemporarySpace
from milcore.data.files.sources import Upload, source_name
from milcore.data.images import classic, dinov2
from milcore.data.load import checked_recipe
from milcore.errors import DataError
from milcore.models.base import BagClassifier
from milcore.models.codec import Archive, ZipMembers, require
from milcore.models.maps import activation_scorer, fit_levels
from milcore.models.registry import method_of
from milcore.models.saving import header
from milcore.models.saving.bags import read_bags, write_bags
from milcore.models.saving.estimators import codec_of, read_estimator, write_estimator
from milcore.storage import arrays

SUFFIX = ".milcore"
_HEADER = "model.json"
_MOST_HEADER_BYTES = 256 * 1024**2  # against a ZIP bomb; formats 1 and 2 name every instance
_NPY_HEADER_BYTES = 128  # that NumPy writes before an array

PathLike = str | os.PathLike[str]


@dataclass(eq=False, repr=False)
class Saved:
    """All that a file holds. A bare estimator's classes are its labels and its features numbered.

    Attributes:
        recipe: The `load_dataset` options that the training data was read with.
        data: The data set, if it was saved. `train` and `test` index its bags.
        seconds: How long the fit took.
        version: Of the file's format.
    """

    model: BagClassifier
    class_names: list[str]
    feature_names: list[str]
    recipe: dict[str, Any] = field(default_factory=dict)
    data: Dataset | None = None
    train: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    test: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    seconds: float = 0.0
    version: int = header.VERSION

    def __repr__(self) -> str:
        return (
            f"Saved({type(self.model).__name__}: {len(self.class_names)} classes, "
            f"{len(self.feature_names)} features, {'with' if self.data else 'without'} its bags)"
        )


def save_model(
    model: BagClassifier,
    path: PathLike | BinaryIO,
    data: Dataset | None = None,
    *,
    train: Indices | None = None,
    seconds: float = 0.0,
    with_bags: bool = True,
) -> None:
    """Write a fitted estimator. A model already at `path` is replaced whole, or not at all.

    Args:
        data: The data set that it was fitted on. Its names and recipe let the file predict on raw
            files. Its bags and reduced pictures let the app open the file on every page.
        train: The bags of `data` that it was fitted on, in that order; by default all.
        seconds: How long the fit took.
        with_bags: False keeps only the names and the recipe of `data`.
    """
    codec_of(model)
    check_is_fitted(model, "scaler_")
    members: ZipMembers = {}
    fields = header.Header(estimator=write_estimator(model, members))
    if data is not None:
        chosen = np.arange(len(data)) if train is None else np.asarray(train, dtype=int)
        recipe = checked_recipe(data.recipe)
        fields.names = header.NamesHeader(
            classes=data.class_names, features=data.feature_names, recipe=recipe
        )
        if not (_fits(fields.names, model) and _trained_on(model, data, chosen)):
            raise DataError(
                f"The model was not fitted on these bags of {data.name}. Pass the data set that "
                "it was fitted on, and as train= the bags that were used."
            )
        if "maps/levels" not in members and method_of(model).activation:
            scorer, own = activation_scorer(model), np.arange(len(chosen))
            levels = fit_levels(scorer, data, chosen, data.membership[chosen], own)
            members["maps/levels"] = np.array(levels)  # so that maps need no training bags
        if with_bags:
            fields.data = write_bags(data, chosen, seconds, members)
    members = {_HEADER: json.dumps(fields.model_dump(), indent=1).encode(), **members}
    size = 0
    for member in members.values():
        if not isinstance(member, list):
            size += len(member) if isinstance(member, bytes) else member.nbytes + _NPY_HEADER_BYTES
        elif not isinstance(path, str | os.PathLike):  # the bags count if the file may be in memory
            size += sum(array.nbytes for array in member)
    if size > limits.MAX_UNPACKED_BYTES:
        raise DataError(
            f"The file would hold {size / 1024**3:.1f} GB, which is too much to keep in memory. "
            "Save it with with_bags=False (--without-bags), or cap the instances per bag."
        )
    if isinstance(path, str | os.PathLike):
        _replace(check_destination(path), members)
    else:
        _write(path, members)


def check_destination(path: PathLike) -> Path:
    """Return the file that saving to `path` would write, after following links.

    Raises `DataError` if it cannot be written, or if something other than a model is there.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    try:
        if not target.parent.is_dir() or target.is_dir():
            raise DataError(
                f"A model cannot be saved as {path}. Name a file in a folder that exists."
            )
        if os.path.lexists(target):
            if not target.is_file() or (target.stat().st_size and not is_model(target)):
                raise DataError(
                    f"{path} exists and is not a saved model, so it is left as it is. Choose "
                    "another name."
                )
            target.open("ab").close()
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise DataError(
            f"A model cannot be saved as {path}: {error.strerror}. Choose another place."
        ) from error
    return target


def load_model(path: PathLike | Upload) -> Any:
    """Read the estimator in a file of `save_model`, or raise `DataError`."""
    return read_saved(path, with_bags=False).model


def read_saved(source: PathLike | Upload, with_bags: bool = True) -> Saved:
    """Read the estimator and all that was saved beside it, or raise `DataError`."""
    name = source_name(source)
    if not isinstance(source, Upload) and not Path(source).expanduser().is_file():
        raise DataError(f"There is no file at {source}. Check the path.")
    with (
        io.BytesIO(source.content)
        if isinstance(source, Upload)
        else Path(source).expanduser().open("rb")
    ) as file:
        try:
            return _read(file, with_bags)
        except _Refused as refusal:
            raise DataError(f"{name} {refusal}") from None
        except (MemoryError, NoTemporarySpace):
            raise
        except Exception as error:  # zipfile, zlib, json, NumPy and Pillow each have their own
            raise DataError(
                f"{name} is damaged: {_reason(error)}. Copy it again, or save the model again."
            ) from error


class _Refused(Exception):
    """A file that may well be intact, but is not for us. The message follows its name."""


def _read(file: BinaryIO, with_bags: bool) -> Saved:
    foreign = _Refused(
        "is not a model saved by MIL Explorer. Choose a file from the Model page, from "
        "milcore train or from save_model. Pickles are never opened."
    )
    if not zipfile.is_zipfile(file):
        file.seek(0)
        require(_HEADER.encode() not in file.read(64), "its end is missing")
        raise foreign
    zipped = zipfile.ZipFile(file)
    archive = Archive(zipped)
    if _HEADER not in archive:
        raise foreign
    unpacked = sum(
        member.file_size
        for member in zipped.infolist()
        if member.filename != "data/bags.bin" or member.compress_type != zipfile.ZIP_STORED
    )  # the bags are mapped, and without compression they are no larger than the file
    if (
        unpacked > limits.MAX_UNPACKED_BYTES
        or zipped.getinfo(_HEADER).file_size > _MOST_HEADER_BYTES
    ):
        raise _Refused("is larger, once unpacked, than a saved model can be. Save it again.")
    written = json.loads(archive.read(_HEADER))
    if not isinstance(written, dict) or written.get("format") != header.FORMAT:
        raise foreign
    if isinstance(version := written.get("version"), int) and version > header.VERSION:
        raise _Refused(
            f"was saved in format {version} by a newer MIL Explorer, and this one reads up to "
            f"format {header.VERSION}. Upgrade MIL Explorer to open it."
        )
    require(version in range(1, header.VERSION + 1), "its version is unknown")
    kind = header.Header if version == header.VERSION else header.EarlyHeader
    return _assemble(kind.model_validate(written), archive, with_bags)


def _assemble(fields: header.Header, archive: Archive, with_bags: bool) -> Saved:
    model, names = read_estimator(fields.estimator, archive), fields.names
    if names is None:
        classes = model.classes_.astype(str).tolist()
        features = numbered_features(model.n_features_in_)
        recipe = _as_trained({}, fields.version, len(features))
        return Saved(model, classes, features, recipe, version=fields.version)
    require(_fits(names, model), "its names do not fit its model")
    names.recipe = _as_trained(checked_recipe(names.recipe), fields.version, len(names.features))
    saved = Saved(model, names.classes, names.features, names.recipe, version=fields.version)
    if with_bags and fields.data:
        data = saved.data = read_bags(fields.data, names, model, archive)
        saved.train = archive.integers("data/train", range(len(data)), None)
        saved.test, saved.seconds = np.setdiff1d(range(len(data)), saved.train), fields.data.seconds
        require(_trained_on(model, data, saved.train), "its bags are not its model's")
    return saved


def _as_trained(recipe: dict[str, Any], version: int, n_features: int) -> dict[str, Any]:
    """Add to an earlier format's recipe for pictures what were then the defaults."""
    if version == 1 and "regions" in recipe:
        recipe["levels"] = "own"  # each deep picture had a scale of its own
        if recipe.get("features") == "dinov2":
            recipe["dinov2_version"] = 1
    # A model without a recipe reads pictures if it has as many features as they do.
    of_pictures = n_features in (len(classic.FEATURE_NAMES), len(dinov2.FEATURE_NAMES))
    if version < 3 and ("regions" in recipe or (not recipe and of_pictures)):
        return {"regions": "slic", "colour_profiles": False} | recipe
    return recipe


def _fits(names: header.NamesHeader, model: BagClassifier) -> bool:
    return (len(names.classes), len(names.features)) == (len(model.classes_), model.n_features_in_)


def _trained_on(model: BagClassifier, data: Dataset, train: np.ndarray) -> bool:
    return codec_of(model).trained_on(model, data.sizes[train], data.membership[train])


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))[:100]}: {first['msg'][:100]}"
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__


def _write(file: BinaryIO, members: ZipMembers) -> None:
    """Write without time stamps, so that equal content gives equal files.

    Measurements are not compressed: they barely shrink, and take long to.
    """
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            if isinstance(content, bytes):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            elif isinstance(content, list):
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    arrays.write_content(content, member)
            else:
                info = zipfile.ZipInfo(f"{name}.npy")
                if content.dtype.kind != "f":
                    info.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(info, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, content, version=(1, 0), allow_pickle=False)


def _replace(path: Path, members: ZipMembers) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            _write(file, members)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_model(path: PathLike) -> bool:
    """Tell whether a file starts as a saved model does, even if it is renamed or cut off."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        start = file.read(4096)
    # A ZIP's first local header: signature, then at 26 the lengths of the name and the extra field.
    if start[:4] != b"PK\3\4" or start[26:40] != b"\x0a\0\0\0" + _HEADER.encode():
        return False
    try:
        opening = zlib.decompressobj(-15).decompress(start[40:], 64)
    except zlib.error:
        return False
    return header.FORMAT.encode() in opening
