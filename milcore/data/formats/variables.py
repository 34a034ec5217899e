"""The layouts of named arrays in MATLAB and NPZ files, told by their shapes and then names."""

import re
from collections.abc import Iterable, Sequence
from math import prod

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.formats.assemble import (
    as_texts,
    filled_in,
    from_bags,
    from_instances,
    is_whole,
    per_bag,
    text_array,
)
from milcore.data.rows import first_met, split_by
from milcore.data.wording import listed
from milcore.errors import DataError

_MATRIX_NAME = re.compile(
    r"(^|[._])(x|data|features?|feats?|instances?)($|_(tr|te|val))", re.IGNORECASE
)
_NOT_BAG_NAME = re.compile(r"fold|split|patient|classes|size|count|length", re.IGNORECASE)
Variables = dict[str, np.ndarray]  # a matrix that is too large to fill in is a sparse one

_LABEL_NAME = re.compile(
    r"label|target|class|(^|[._]|train|test)(y|l|t|gt|lab|lbls?)($|_|train|test|t[res]$)", re.I
)
_OTHER_NAME = re.compile(
    r"fold|split|group|patient|name|size|count|ind(ex|ices)|idx|perm|(^|[._])(classes|ids?)$",
    re.IGNORECASE,
)
_GROUP_NAME = "group|patient"
_CLASSES_NAME = re.compile(r"classes|(class|label|target|category)_?names?", re.IGNORECASE)


def read_flat(
    variables: Variables, file: str, budget: limits.Budget, wanted: Sequence[str] | None = None
) -> Dataset | None:
    """Read a matrix of instances with a bag id for each, or return None for another layout."""
    if not (found := _matrix_and_ids(variables, file)):
        return None
    matrix, bag = found
    ids = variables[bag].ravel()
    upright = variables[matrix] if variables[matrix].shape[0] == len(ids) else variables[matrix].T
    values, features, notes = filled_in(upright, budget, wanted)
    distinct, codes = first_met(ids)
    rest = {name: array for name, array in variables.items() if name not in found}
    stated = _stated_positions(rest, distinct)
    position = _positions(distinct) if stated is None else stated
    labels = None
    if of_bags := _find_labels(rest, len(distinct), file):
        source, labels = of_bags[0], of_bags[1][position][codes]
        if stated is None and (distinct != np.sort(distinct)).any():
            order = "by bag number" if (np.diff(position) < 0).any() else "as the bags first appear"
            notes.append(f"The bag ids are not sorted. Took {source} to be ordered {order}.")
    elif per_instance := _find_labels(rest, len(ids), file):
        source, labels = per_instance
    elif "bag" not in bag.lower():
        return None
    else:
        _check_unlabelled(rest, len(distinct), file)
        source = "none"
    data = from_instances(file, values, ids, labels, _find_classes(rest))
    if (groups := _find_named(rest, _GROUP_NAME, len(distinct))) is not None:
        data.groups = groups[position]
    elif (groups := _find_named(rest, _GROUP_NAME, len(ids))) is not None:
        for bag_id, own in zip(data.bag_ids, split_by(codes, groups), strict=True):
            if (own != own[0]).any():
                raise DataError(
                    f"{file}: bag {bag_id} is in the groups {listed(np.unique(own))}. Give it one."
                )
        data.groups = groups[np.unique(codes, return_index=True)[1]]
    spare = {n: own[position][codes] for n, own in _spare_vectors(rest, len(data), source).items()}
    spare = _spare_vectors(rest, len(ids), source) | spare
    columns = {name: per_bag(texts, distinct, codes) for name, texts in spare.items()}
    data.metadata = {name: texts for name, texts in columns.items() if texts}
    names = _find_named(rest, "feat.*names?$", values.shape[1])
    data.feature_names = features if names is None else names.tolist()
    note = f"Variables of {file}: features = {matrix}; bag = {bag}; label = {source}."
    data.notes = [note, *notes, *data.notes]
    return data


def _matrix_and_ids(variables: Variables, file: str) -> tuple[str, str] | None:
    """Find the matrix of instances, and the vector that sorts those into bags."""
    matrices = [
        name
        for name, array in variables.items()
        if _is_matrix(array) and (min(array.shape) > 1 or _MATRIX_NAME.search(name))
    ]
    matrices.sort(key=lambda name: (not _MATRIX_NAME.search(name), -prod(variables[name].shape)))
    for matrix in matrices:
        counts = {
            name: len(np.unique(values))
            for name, array in variables.items()
            if name != matrix and not _LABEL_NAME.search(name) and not _NOT_BAG_NAME.search(name)
            if (values := vector(array)) is not None and len(values) in variables[matrix].shape
            if "bag" in name.lower() or len(np.unique(values)) < len(values)
        }
        if not counts:
            continue
        bag = max(counts, key=lambda n: ("bag" in n.lower(), variables[n].size, counts[n]))
        alike = [name for name in matrices if variables[name].shape == variables[matrix].shape]
        if len(alike) > 1 and not _MATRIX_NAME.search(matrix):
            raise DataError(f"In {file}, any of {listed(alike)} could be the features. Keep one.")
        return matrix, bag
    return None


def _stated_positions(variables: Variables, distinct: np.ndarray) -> np.ndarray | None:
    """Find each bag's place in the per-bag vectors, if one of them lists the bag ids."""
    listing = _find_named(variables, r"bag_?(id|name)s?$", len(distinct))
    ids = as_texts(distinct)
    if listing is None or set(listing) != set(ids):
        return None
    return np.argsort(listing)[np.argsort(np.argsort(ids))]


def _positions(distinct: np.ndarray) -> np.ndarray:
    """Find each bag's place in the per-bag vectors: its number, if ids count from 0 or 1."""
    if distinct.dtype.kind in "fiu":
        numbers = distinct.astype(np.int64)
        if numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1:
            return numbers - numbers.min()
    return np.arange(len(distinct))


def read_cells(variables: Variables, file: str) -> Dataset | None:
    """Read a cell array with a matrix per bag, or return None for another layout."""
    found = [name for name, array in variables.items() if _holds_bags(array)]
    found = [name for name in found if not _LABEL_NAME.search(name)] or found
    found = [n for n in found if any(min(bag.shape) > 1 for bag in variables[n])] or found
    if not found:
        return None
    if len(found) > 1:
        raise DataError(f"In {file}, any of {listed(found)} could be the bags. Keep only one.")
    bags, notes = _upright(list(variables[found[0]]), file)
    limits.check_cells(sum(map(len, bags)), bags[0].shape[1], file)
    rest = {name: array for name, array in variables.items() if name not in found}
    source, y = _find_labels(rest, len(bags), file) or ("none", None)
    if y is None:
        _check_unlabelled(rest, len(bags), file)
    ids = _find_named(rest, r"(bag|file|image)_?(name|id)s?$|(^|\.)(name|id)s?$", len(bags))
    names = ids.tolist() if ids is not None and len(set(ids)) == len(bags) else None
    data = from_bags(file, bags, y, names, _find_classes(rest))
    data.groups = _find_named(rest, _GROUP_NAME, len(bags))
    spare = _spare_vectors(rest, len(bags), source).items()
    data.metadata = {n: dict(zip(data.bag_ids, own.tolist(), strict=True)) for n, own in spare}
    note = f"Variables of {file}: bags = {found[0]}; label = {source}."
    data.notes = [note, *notes, *data.notes]
    return data


def _holds_bags(array: np.ndarray) -> bool:
    if array.dtype != object or not any(map(_is_matrix, array)):
        return False
    return all(_is_matrix(cell) or not cell.size for cell in array)


def _upright(bags: list[np.ndarray], file: str) -> tuple[list[np.ndarray], list[str]]:
    """Turn bags to instances by features. The features are the side that all bags share."""
    if empty := [i + 1 for i, bag in enumerate(bags) if not bag.size]:
        raise DataError(f"{file} has bags without instances: {listed(empty)}. Remove them.")
    heights, widths = ({bag.shape[axis] for bag in bags} for axis in (0, 1))
    if len(widths) == 1:
        note = "All bags have the same shape. Took rows for instances and columns for features."
        return bags, [note] if len(heights) == 1 else []
    if len(heights) == 1:
        return [bag.T for bag in bags], ["Took the columns of each bag for its instances."]
    sizes = dict.fromkeys("x".join(map(str, bag.shape)) for bag in bags)
    raise DataError(
        f"The bags of {file} have the shapes {listed(sizes)}, with no side in common. Give every "
        "instance the same features."
    )


def read_prtools(
    variables: Variables, file: str, budget: limits.Budget, wanted: Sequence[str] | None
) -> Dataset | None:
    """Read a PRTools data set with the MIL toolbox's bag ids, or return None for another."""
    found = [name.removesuffix("ident.milbag") for name in variables if "ident.milbag" in name]
    if not found:
        return None
    if len(found) > 1:
        names = listed(prefix.rstrip(".") for prefix in found)
        raise DataError(f"{file} holds several PRTools data sets: {names}. Keep only one.")
    fields = {n.removeprefix(found[0]): a for n, a in variables.items() if n.startswith(found[0])}
    values, features, notes = filled_in(fields["data"], budget, wanted)
    ids = fields["ident.milbag"].ravel()
    if len(ids) != len(values):
        raise DataError(
            f"{file} has {len(values)} instances but {len(ids)} bag ids. Save it again."
        )
    current, classes = _label_list(fields["lablist"], budget)
    # A column of `nlab` counts from 1 into its list, and is 0 for an unlabelled instance.
    numbers = fields["nlab"].reshape(len(values), -1)[:, current].astype(int)
    budget.array(numbers.shape, classes.itemsize)
    labels = np.append("", classes)[numbers] if numbers.any() else None
    data = from_instances(file, values, ids, labels)
    data.feature_names = features
    data.notes[:0] = [f"Read {file} as a PRTools data set.", *notes]
    return data


def _label_list(lablist: np.ndarray, budget: limits.Budget) -> tuple[int, np.ndarray]:
    """Return the position of the current list of labels, and its classes.

    `lablist` is the only list, or a table with a list in each row and `lablist{end,2}` choosing.
    """
    current = 0
    if lablist.dtype == object and lablist.ndim == 2 and min(lablist.shape) > 1:
        current = int(np.ravel(lablist[-1, 1])[0]) - 1
        lablist = lablist[current, 0]
    if lablist.dtype == object:
        return current, text_array([str(np.ravel(cell)[0]) for cell in lablist.flat], budget)
    return current, as_texts(lablist.ravel())


def vector(array: np.ndarray) -> np.ndarray | None:
    """Return the array in one dimension, if it is a row or column of whole numbers or of texts."""
    if not isinstance(array, np.ndarray) or not 0 < array.size == max(array.shape, default=0):
        return None
    discrete = array.dtype.kind in "USiub" or (array.dtype.kind == "f" and is_whole(array))
    return array.ravel() if discrete else None


def _is_matrix(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.dtype.kind in "fiub" and array.size > 0


def _find_labels(variables: Variables, count: int, file: str) -> tuple[str, np.ndarray] | None:
    """Find the variable with `count` labels, or with `count` rows of 0/1 or -1/+1."""
    found = {}
    for name, array in variables.items():
        if _OTHER_NAME.search(name.rpartition(".")[2]) or not isinstance(array, np.ndarray):
            continue
        if (values := vector(array)) is not None:
            distinct = len(np.unique(values))
            if len(values) == count and (_LABEL_NAME.search(name) or distinct < max(3, count)):
                found[name] = values
        elif _is_matrix(array) and count in array.shape and np.isin(array, (-1, 0, 1)).all():
            found[name] = array if len(array) == count else array.T
    names = [name for name in found if _LABEL_NAME.search(name)] or list(found)
    if len(names) > 1:
        raise DataError(f"In {file}, any of {listed(names)} could be the labels. Keep only one.")
    return (names[0], found[names[0]]) if names else None


def _check_unlabelled(variables: Variables, count: int, file: str) -> None:
    """Refuse to call a file unlabelled when it has labels that do not fit its bags."""
    if names := [n for n in variables if _LABEL_NAME.search(n) and not _OTHER_NAME.search(n)]:
        raise DataError(
            f"{file} has {count} bags, but {shapes(variables, names)} does not hold a label for "
            "each. Labels are whole numbers, texts or rows of 0/1, with none missing. A "
            "continuous measurement is no label: sort its values into classes."
        )


def _find_classes(variables: Variables) -> list[str] | None:
    """Return the class names, if a variable gives them."""
    for name, array in variables.items():
        if _CLASSES_NAME.search(name) and array.dtype.kind in "US":
            return as_texts(array.ravel()).tolist()
    return None


def _find_named(variables: Variables, pattern: str, count: int) -> np.ndarray | None:
    """Return the first vector of `count` values whose name matches, as text."""
    for name, array in variables.items():
        values = vector(array) if re.search(pattern, name, re.IGNORECASE) else None
        if values is not None and len(values) == count:
            return as_texts(values)
    return None


def _spare_vectors(variables: Variables, count: int, taken: str) -> dict[str, np.ndarray]:
    """Return as text the vectors of `count` values that repeat, by their name in any struct."""
    vectors = {name: vector(array) for name, array in variables.items() if name != taken}
    return {
        name.rpartition(".")[2]: as_texts(values)
        for name, values in vectors.items()
        if values is not None and len(values) == count and 1 < len(np.unique(values)) < count
    }


def shapes(variables: Variables, names: Iterable[str] | None = None) -> str:
    """List variables with their shapes, for a message."""
    described = [
        f"{name} ({'x'.join(map(str, variables[name].shape)) or 'one value'})"
        for name in (variables if names is None else names)
    ]
    return listed(described, 12) or "no variables"
