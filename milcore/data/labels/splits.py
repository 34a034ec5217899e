"""The training, validation and test parts of data, in the names of folders, files and rows."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

import numpy as np

from milcore.data.labels.instances import FLAGS
from milcore.data.labels.names import NAMES, key, spaced

_PARTS = (
    r"(?P<train>train(?:ing)?(?:[_ -]?val)?|训练|訓練)"
    r"|(?P<val>val|valid|validation|validate|dev|验证|驗證)"
    r"|(?P<test>test|testing|h[eo]ld[_ -]?out|测试|測試)"
)
SPLIT_NAME = re.compile(rf"(?:{_PARTS})(?:[_ -]?(?:set|data|images|split|集))?", re.IGNORECASE)
_WORD = re.compile(rf"(?<![a-z])(?:{_PARTS})(?:set|data|list)?(?![a-z])", re.IGNORECASE)
_FLAG_NAME = re.compile(rf"(?:is|in|for)[_ .-]?(?:{_PARTS})(?:[_ -]?set)?", re.IGNORECASE)
_MOST_FOLDS = 100  # beside a test part; a column of more values holds ids
_SPLIT_COLUMNS = ("split", "set", "subset", "partition", "usage")
PARTS = ("train", "val", "test")


def part_named(text: str) -> str:
    """Return the one of `PARTS` that the text is a name of, or nothing."""
    match = SPLIT_NAME.fullmatch(text)
    return (match.lastgroup or "") if match else ""


def part_within(text: str) -> str:
    """Return the part that a word of the text names, as in `cells_80train`, if only one is."""
    found = {match.lastgroup or "" for match in _WORD.finditer(spaced(text))}
    return found.pop() if len(found) == 1 else ""


def without_part(text: str) -> str:
    """Return a name without its word for a part, and without numbers."""
    return _WORD.sub("", spaced(text)).strip("_-. 0123456789")


def part_of_file(path: PurePosixPath) -> str:
    """Return the part that a file's name, or else one of its folders, names."""
    folders = filter(None, map(part_named, reversed(path.parts[:-1])))
    return part_within(path.stem) or next(folders, "")


def is_split(name: str, values: Collection[str]) -> bool:
    """Tell whether a column gives a split's parts: in words, or as 0/1 if named like is_test."""
    texts = set(values) - {""}
    if key(name) in NAMES["label"] or len(texts) > _MOST_FOLDS:
        return False
    # A 0/1 column named just "test" or "valid" is more often a result than a split.
    if _FLAG_NAME.fullmatch(name) or (part_named(name) and key(name) not in ("test", "valid")):
        return len(texts) == 2 and all(text.lower() in FLAGS for text in texts)
    parts = [part_within(text) if len(text) < 20 else "" for text in texts]
    if "train" in parts:
        return len(parts) < 7 and len(set(parts) - {""}) > 1
    # Only the test part is named. The rest is blank, numbered, or anything if the column says so.
    rest = {text for text in set(values) if not part_named(text)}
    plain = key(name) in _SPLIT_COLUMNS or all(text.isdecimal() for text in rest - {""})
    return "test" in map(part_named, texts) and len(set(values)) > 1 and plain


def folds_of(name: str, texts: Sequence[str]) -> np.ndarray:
    """Return `Dataset.folds` from a column: whole numbers if they all are, and otherwise text."""
    flagged = part_within(name)
    if flagged and len(set(texts)) <= 2 and all(text.lower() in FLAGS for text in texts):
        other = "test" if flagged == "train" else "train"
        return np.array([flagged if FLAGS[text.lower()] else other for text in texts])
    if set(map(part_within, set(texts) - {""})) == {"test"}:
        texts = [text or "train" for text in texts]
    folds = np.array(texts, dtype=str)
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in set(texts))
    return folds.astype(int) if whole else folds


def given_test_bags(folds: np.ndarray | None) -> np.ndarray | None:
    """Return (N,) booleans if `folds` names parts such as train and test, or else None.

    Validation bags are the test bags only if no bag is marked as test.
    """
    if folds is None:
        return None
    names, codes = np.unique(np.asarray(folds).astype(str), return_inverse=True)
    parts = np.array([part_within(name) for name in names])[codes]
    for part in ("test", "val"):
        if (held_out := parts == part).any() and not held_out.all():
            return held_out
    return None
