"""Bags of sentences to bags of embeddings, with notes on text that the model cannot read."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from milcore.data import limits
from milcore.data.files.disk_bags import SpooledArrays
from milcore.data.media.thread_pool import thread_pool
from milcore.data.options import Options, option
from milcore.data.text import models
from milcore.data.wording import counted
from milcore.errors import DataError, Remedy
from milcore.progress import Progress, silent

if TYPE_CHECKING:
    from milcore.data.text.encoder import EncodedSentence, Encoder

_CHUNK = 256  # sentences given to the threads at a time, which bounds the pending work
_UNKNOWN_SHARE = 0.2  # of a sentence's characters without a token; a stray symbol stays below it
# The default model cuts a word of English prose into 1.0 to 1.2 tokens, and one of German, French
# or Spanish into 1.5 or more. So does jargon, which is why the language is checked as well.
_FOREIGN_TOKENS_PER_WORD = 1.4


class TextOptions(Options):
    text_model: str | None = option(
        None,
        "Sentence model",
        "The model that embeds sentences: its name at huggingface.co, or a folder. The default "
        f"reads English. For other languages, try {models.MULTILINGUAL}.",
    )
    text_encoder: str | None = option(
        None,
        "Sentence model of the training text",
        "A saved model sets this to the name and checksum of the one that it was trained with.",
        recipe=True,
        form=False,
        pattern=models.ID_PATTERN,
    )


class EmbeddedBags(NamedTuple):
    """One (n_i, p) array per bag, and what else their `Dataset` needs."""

    bags: list[np.ndarray]
    feature_names: list[str]
    recipe: dict[str, Any]
    notes: list[str]


def embed_bags(
    texts: list[list[str]], options: TextOptions, progress: Progress = silent
) -> EmbeddedBags:
    """Embed each bag's sentences. A sentence's embedding depends on nothing but that sentence."""
    total = sum(map(len, texts))
    limits.check_instances(total, "The text")
    model = models.find_model(options.text_model, options.text_encoder, options.trusted, progress)
    encoder = _encoder(model)
    limits.check_cells(total, encoder.width, "The text")
    english_only = models.same_files(model.id, models.DEFAULT_ID)
    spooled, done, truncated = SpooledArrays(), 0, 0
    unknown: list[str] = []
    foreign: list[str] = []
    with thread_pool() as pool:
        for bag in texts:
            read: list[EncodedSentence] = []
            for start in range(0, len(bag), _CHUNK):
                progress((done + start) / total, f"Sentence {done + start + 1:,} of {total:,}")
                read += pool.map(encoder, bag[start : start + _CHUNK])
            embeddings = np.array([sentence.embedding for sentence in read], np.float32)
            spooled.add(embeddings.reshape(-1, encoder.width))
            done += len(bag)
            truncated += sum(s.truncated for s in read)
            if english_only and _foreign(bag, sum(s.word_pieces for s in read)):
                foreign.append(bag[0])
            else:
                unknown += [t for t, s in zip(bag, read, strict=True) if s.unknown > _UNKNOWN_SHARE]
    notes = []
    if foreign:
        notes.append(
            f"The default sentence model reads only English, and cannot read "
            f"{len(foreign):,} of {counted(len(texts), 'bag')}, such as the one that begins "
            f'"{foreign[0][:40]}". Set text_model to a multilingual model, such as '
            f"{models.MULTILINGUAL}."
        )
    if unknown:
        notes.append(
            f"The sentence model cannot read many of the characters in "
            f'{counted(len(unknown), "sentence")}, such as "{unknown[0][:40]}". Set text_model to '
            "a model that knows them."
        )
    if truncated:
        notes.append(
            f"The sentence model read only the first {encoder.most_tokens} tokens (words or parts "
            f"of words) of {counted(truncated, 'sentence')}."
        )
    names = [f"embedding {j}" for j in range(encoder.width)]
    return EmbeddedBags(spooled.bags(), names, {"text_encoder": model.id}, notes)


def _foreign(sentences: list[str], word_pieces: int) -> bool:
    """Tell whether a bag is in another language than English."""
    import chardet

    text = " ".join(sentences)
    words = sum(any(map(str.isalpha, word)) for word in text.split())
    if word_pieces <= _FOREIGN_TOKENS_PER_WORD * words:
        return False
    return chardet.detect(text[:4000].encode(errors="replace"))["language"] != "en"


@lru_cache(1)
def _encoder(model: models.SentenceModel) -> "Encoder":
    from milcore.data.text.encoder import Encoder

    try:
        return Encoder(model.folder)
    except (DataError, MemoryError):
        raise
    except Exception as error:  # tokenizers, safetensors and onnxruntime each raise their own
        raise DataError(
            f"The sentence model {model.id.partition('@')[0]} is damaged, or is no text encoder "
            f"({str(error)[:200]}). Download it again, or choose another.",
            Remedy("text_model"),
        ) from error
