"""MATLAB and NPZ files: find the bags among named arrays, by their shapes and then their names."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.arrays import read_npz
from milcore.data.files.sources import SourceFile
from milcore.data.files.split_files import join_parts, with_bag_ids
from milcore.data.formats import ReadRequest
from milcore.data.formats.assemble import (
    as_texts,
    factorize,
    from_bags,
    from_instances,
    is_whole,
    split_by,
    text_array,
    text_per_bag,
    to_dense,
)
from milcore.data.labels.names import PARTS, part_within
from milcore.data.wording import listed
from milcore.errors import DataError

Variables = dict[str, np.ndarray]  # a matrix that is too large to fill in is a sparse one

# What the names of variables say. Each is searched for, in any case.
_MATRIX_NAME = re.compile(r"(?i)(^|[._])(x|data|features?|feats?|instances?)($|_(tr|te|val))")
_NO_BAG_NAME = re.compile(r"(?i)fold|split|patient|classes|size|count|length")
_LABEL_NAME = re.compile(
    r"(?i)label|target|class|(^|[._]|train|test)(y|l|t|gt|lab|lbls?)($|_|train|test|t[res]$)"
)
_NO_LABEL_NAME = re.compile(
    r"(?i)fold|split|group|patient|name|size|count|ind(ex|ices)|idx|perm|(^|[._])(classes|ids?)$"
)
_GROUP_NAME = "group|patient"
_CLASSES_NAME = re.compile(r"(?i)classes|(class|label|target|category)_?names?")
_SHARED_BY_PARTS = re.compile(r"(?i)classes|names?$")
_PART_WORD = re.compile(r"(?i)_?(train(ing)?|test(ing)?|val(id(ation)?)?|(?<=_)t[res]$)_?")
_SHORT_PART = re.compile(r"(?i)(^[xy]|_)(?P<end>tr|te|ts)$|^(?P<start>tr|te|ts)_")


def read(entry: SourceFile, request: ReadRequest) -> Dataset:
    """Read a file in the flat layout, as cells, or as a PRTools data set."""
    name = str(entry.path)
    budget = limits.Budget(entry.size, name)
    if entry.suffix == ".npz":
        with entry.open() as file:
            variables, has_objects = read_npz(file, budget), False
    else:
        from milcore.data.formats.matlab import read_matlab

        variables, has_objects = read_matlab(entry.read(), budget)
    if data := _read_with_split(variables, budget, request.feature_names):
        return data
    if has_objects:
        raise DataError(
            f"{name} holds a MATLAB class object, which only MATLAB can open. There, copy its "
            "content into plain arrays (X with a row per instance, bag with an id per instance, "
            "y with a label per bag) and run save('data.mat', 'X', 'bag', 'y')."
        )
    raise DataError(
        f"{name} holds {_shapes(variables, variables)}, which is not a known layout. Accepted is X "
        "with a row per instance, bag with an id per instance, and y with a label or a row of 0/1 "
        "per bag. A MATLAB file may instead hold a cell array with a matrix per bag, with labels "
        "in a second column or another variable, or a PRTools MIL data set."
    )


def _read_with_split(
    variables: Variables, budget: limits.Budget, wanted: Sequence[str] | None
) -> Dataset | None:
    """Read the variables of each part of a split, or else all of them as one set of bags."""
    file = budget.where

    def read_bags(own: Variables) -> Dataset | None:
        data = _read_prtools(own, budget, wanted) or _read_cells(own, file)
        return data or _read_flat(own, budget, wanted)

    common = {name: array for name, array in variables.items() if not _part(name)}
    shared = {name: array for name, array in common.items() if _SHARED_BY_PARTS.search(name)}
    by_part = {}
    for part in PARTS:
        own = {name: array for name, array in variables.items() if _part(name) == part}
        if own and (data := read_bags(own | shared)):
            data.metadata = {_PART_WORD.sub("", n): texts for n, texts in data.metadata.items()}
            by_part[part], wanted = data, wanted or data.feature_names
    if by_part and "train" not in by_part and (data := read_bags(common)):
        by_part = {"train": data} | by_part  # only the held-out bags are named as such
    if len(by_part) > 1:
        return replace(join_parts(_numbered_on(by_part)), name=file)
    if by_part:
        return by_part.popitem()[1]
    if data := read_bags(common):
        _add_listed_split(data, {n: a for n, a in variables.items() if n not in common}, file)
        return data
    return read_bags(variables) if len(common) < len(variables) else None


def _part(name: str) -> str:
    """Return the part that a name such as train_bags, testY, X_te or test.data says."""
    if short := _SHORT_PART.search(name):
        return "train" if (short["end"] or short["start"]).lower() == "tr" else "test"
    glued = re.fullmatch(r"(?:[a-z]|bags?|data|labels?)?(train|test).*", name, re.IGNORECASE)
    return part_within(name) or (glued[1].lower() if glued else "")


def _numbered_on(by_part: dict[str, Dataset]) -> dict[str, Dataset]:
    """Number the bags on from one part to the next, if their only ids are their positions."""
    if any(data.bag_ids != [str(i + 1) for i in range(len(data))] for data in by_part.values()):
        return by_part
    numbers = map(str, itertools.count(1))
    return {part: with_bag_ids(d, [next(numbers) for _ in d.bags]) for part, d in by_part.items()}


def _add_listed_split(data: Dataset, lists: Variables, file: str) -> None:
    """Apply variables that have a 0/1 per bag, or that list bags by id or by position."""
    given = {name: _vector(array) for name, array in lists.items()}
    members, masks = {}, False
    for name, values in given.items():
        if values is not None and len(values) == len(data) and np.isin(values, (0, 1)).all():
            members[name] = [data.bag_ids[i] for i in np.flatnonzero(values)]
            masks = True
        elif values is not None and values.size > (len(lists) == 1):
            members[name] = as_texts(values).tolist()
    parts = {text: _part(name) for name, texts in members.items() for text in texts}
    places = ([str(first + i) for i in range(len(data))] for first in (0, 1))
    systems = [data.bag_ids] if masks else [data.bag_ids, *places]
    rest = "train" if "train" not in parts.values() else "test" if len(members) == 1 else ""
    readings = {
        tuple(parts.get(bag, rest) for bag in ids) for ids in systems if parts.keys() <= set(ids)
    }
    if not parts or not readings or len(parts) < sum(map(len, members.values())):
        data.notes += [f"Ignored {listed(lists)} of {file}, which is no split."] * bool(lists)
    elif len(readings) > 1:
        raise DataError(
            f"In {file}, {listed(members)} may count the bags from 0 or from 1, or give their ids. "
            "Save a vector named split instead, with train or test for each bag."
        )
    else:
        data.folds = np.array(readings.pop())
        data.notes.append(f"The split is that of {listed(members)}.")


def _read_flat(
    variables: Variables, budget: limits.Budget, wanted: Sequence[str] | None
) -> Dataset | None:
    """Read a matrix of instances with a bag id for each, or return None for another layout."""
    file = budget.where
    if not (found := _matrix_and_ids(variables, file)):
        return None
    matrix, bag = found
    ids = variables[bag].ravel()
    upright = variables[matrix] if variables[matrix].shape[0] == len(ids) else variables[matrix].T
    values, features, notes = to_dense(upright, budget, wanted)
    distinct, codes = factorize(ids)
    rest = {name: array for name, array in variables.items() if name not in found}
    position, stated = _positions(rest, distinct)
    if of_bags := _find_labels(rest, len(distinct), file):
        source, labels = of_bags[0], of_bags[1][position][codes]
        if not stated and (distinct != np.sort(distinct)).any():
            order = "by bag number" if (np.diff(position) < 0).any() else "as the bags first appear"
            notes.append(f"The bag ids are not sorted. Took {source} to be ordered {order}.")
    elif per_instance := _find_labels(rest, len(ids), file):
        source, labels = per_instance
    elif "bag" not in bag.lower():
        return None
    else:
        _check_unlabelled(rest, len(distinct), file)
        source, labels = "none", None
    data = from_instances(file, values, ids, labels, _find_classes(rest))
    for name, texts in _spare_vectors(rest, len(ids), source).items():
        if column := text_per_bag(texts, distinct, codes):
            data.metadata[name] = column
    _add_bag_vectors(data, rest, source, position)
    if data.groups is None and (groups := _find_named(rest, _GROUP_NAME, len(ids))) is not None:
        by_bag = split_by(codes, groups)
        for bag_id, own in zip(data.bag_ids, by_bag, strict=True):
            if (own != own[0]).any():
                raise DataError(
                    f"{file}: bag {bag_id} is in the groups {listed(np.unique(own))}. Give it one."
                )
        data.groups = np.array([own[0] for own in by_bag])
    names = _find_named(rest, "feat.*names?$", values.shape[1])
    data.feature_names = features if names is None else names.tolist()
    note = f"Variables of {file}: features = {matrix}; bag = {bag}; label = {source}."
    data.notes[:0] = [note, *notes]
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
            if name != matrix and not _LABEL_NAME.search(name) and not _NO_BAG_NAME.search(name)
            if (values := _vector(array)) is not None and len(values) in variables[matrix].shape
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


def _positions(variables: Variables, distinct: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return each bag's place in the vectors of a value per bag, and whether one of them states it.

    Otherwise the place is the bag's number if ids count from 0 or 1, or else its first appearance.
    """
    listing = _find_named(variables, r"bag_?(id|name)s?$", len(distinct))
    if listing is not None and set(listing) == set(ids := as_texts(distinct)):
        return np.argsort(listing)[np.argsort(np.argsort(ids))], True
    if distinct.dtype.kind in "fiu":
        numbers = distinct.astype(np.int64)
        if numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1:
            return numbers - numbers.min(), False
    return np.arange(len(distinct)), False


def _read_cells(variables: Variables, file: str) -> Dataset | None:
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
    _add_bag_vectors(data, rest, source, np.arange(len(bags)))
    note = f"Variables of {file}: bags = {found[0]}; label = {source}."
    data.notes[:0] = [note, *notes]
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


def _read_prtools(
    variables: Variables, budget: limits.Budget, wanted: Sequence[str] | None
) -> Dataset | None:
    """Read a PRTools data set with the MIL toolbox's bag ids, or return None for another."""
    file = budget.where
    found = [name.removesuffix("ident.milbag") for name in variables if "ident.milbag" in name]
    if not found:
        return None
    if len(found) > 1:
        names = listed(prefix.rstrip(".") for prefix in found)
        raise DataError(f"{file} holds several PRTools data sets: {names}. Keep only one.")
    fields = {n.removeprefix(found[0]): a for n, a in variables.items() if n.startswith(found[0])}
    values, features, notes = to_dense(fields["data"], budget, wanted)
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


def _vector(array: np.ndarray) -> np.ndarray | None:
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
        if _NO_LABEL_NAME.search(name.rpartition(".")[2]) or not isinstance(array, np.ndarray):
            continue
        if (values := _vector(array)) is not None:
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
    if names := [n for n in variables if _LABEL_NAME.search(n) and not _NO_LABEL_NAME.search(n)]:
        raise DataError(
            f"{file} has {count} bags, but {_shapes(variables, names)} does not hold a label for "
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
        values = _vector(array) if re.search(pattern, name, re.IGNORECASE) else None
        if values is not None and len(values) == count:
            return as_texts(values)
    return None


def _spare_vectors(variables: Variables, count: int, taken: str) -> dict[str, np.ndarray]:
    """Return as text the vectors of `count` values that repeat, by their name in any struct."""
    vectors = {name: _vector(array) for name, array in variables.items() if name != taken}
    return {
        name.rpartition(".")[2]: as_texts(values)
        for name, values in vectors.items()
        if values is not None and len(values) == count and 1 < len(np.unique(values)) < count
    }


def _add_bag_vectors(data: Dataset, variables: Variables, label: str, position: np.ndarray) -> None:
    """Take the groups and other columns from the vectors that have a value per bag."""
    if (groups := _find_named(variables, _GROUP_NAME, len(data))) is not None:
        data.groups = groups[position]
    for name, texts in _spare_vectors(variables, len(data), label).items():
        data.metadata[name] = dict(zip(data.bag_ids, texts[position].tolist(), strict=True))


def _shapes(variables: Variables, names: Iterable[str]) -> str:
    """List variables with their shapes, for a message."""
    shapes = (f"{n} ({'x'.join(map(str, variables[n].shape)) or 'one value'})" for n in names)
    return listed(shapes, 12) or "no variables"
