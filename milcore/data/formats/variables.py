"""Tell what the named arrays of a MATLAB or NPZ file are, by their shapes and then their names."""

import re
from collections.abc import Iterable

import numpy as np

from milcore.data.formats.assemble import as_texts, is_whole
from milcore.data.wording import listed
from milcore.errors import DataError

Variables = dict[str, np.ndarray]

LABEL_NAME = re.compile(r"label|target|class|(^|[._])(y|l|t|gt|lab|lbls?)($|_)", re.IGNORECASE)
_OTHER_NAME = re.compile(
    r"fold|split|group|patient|name|size|count|ind(ex|ices)|idx|perm|(^|[._])(classes|ids?)$",
    re.IGNORECASE,
)
_CLASSES_NAME = re.compile(r"classes|(class|label|target|category)_?names?", re.IGNORECASE)


def vector(array: np.ndarray) -> np.ndarray | None:
    """The array in one dimension, if it is a row or column of whole numbers or of texts."""
    if array.size != max(array.shape, default=0) or not array.size:
        return None
    discrete = array.dtype.kind in "USiub" or (array.dtype.kind == "f" and is_whole(array))
    return array.ravel() if discrete else None


def is_matrix(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.dtype.kind in "fiub" and array.size > 0


def find_labels(variables: Variables, count: int, file: str) -> tuple[str, np.ndarray] | None:
    """The variable with a label, or a row of 0/1 or -1/+1, for each of `count` things."""
    found = {}
    for name, array in variables.items():
        if _OTHER_NAME.search(name.rpartition(".")[2]):
            continue
        if (values := vector(array)) is not None:
            distinct = len(np.unique(values))
            if len(values) == count and (LABEL_NAME.search(name) or distinct < max(3, count)):
                found[name] = values
        elif is_matrix(array) and count in array.shape and np.isin(array, (-1, 0, 1)).all():
            found[name] = array if len(array) == count else array.T
    names = [name for name in found if LABEL_NAME.search(name)] or list(found)
    if len(names) > 1:
        raise DataError(f"In {file}, any of {listed(names)} could be the labels. Keep only one.")
    return (names[0], found[names[0]]) if names else None


def check_unlabelled(variables: Variables, count: int, file: str) -> None:
    """Refuse to call a file unlabelled when it has labels that do not fit its bags."""
    if names := [n for n in variables if LABEL_NAME.search(n) and not _OTHER_NAME.search(n)]:
        raise DataError(
            f"{file} has {count} bags, but {shapes(variables, names)} does not hold a label for "
            "each. Labels are whole numbers, texts or rows of 0/1, with none missing."
        )


def find_classes(variables: Variables) -> list[str] | None:
    """The class names, if a variable gives them."""
    for name, array in variables.items():
        if _CLASSES_NAME.search(name) and array.dtype.kind in "US":
            return as_texts(array.ravel()).tolist()
    return None


def find_named(variables: Variables, pattern: str, count: int) -> np.ndarray | None:
    """The first vector of `count` values whose name matches, as text."""
    for name, array in variables.items():
        values = vector(array) if re.search(pattern, name, re.IGNORECASE) else None
        if values is not None and len(values) == count:
            return as_texts(values)
    return None


def shapes(variables: Variables, names: Iterable[str] | None = None) -> str:
    """Variables with their shapes, for a message."""
    described = [
        f"{name} ({'x'.join(map(str, variables[name].shape)) or 'one value'})"
        for name in (variables if names is None else names)
    ]
    return listed(described, 12) or "no variables"
