"""The flat layout: one matrix of instances, a bag id for each, and labels per bag or instance."""

import re
from collections.abc import Sequence
from math import prod

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.formats.assemble import as_texts, filled_in, from_instances, per_bag
from milcore.data.formats.variables import (
    LABEL_NAME,
    Variables,
    check_unlabelled,
    find_classes,
    find_labels,
    find_named,
    is_matrix,
    spare_vectors,
    vector,
)
from milcore.data.rows import first_met, split_by
from milcore.data.wording import listed
from milcore.errors import DataError

_MATRIX_NAME = re.compile(
    r"(^|[._])(x|data|features?|feats?|instances?)($|_(tr|te|val))", re.IGNORECASE
)
_NOT_BAG_NAME = re.compile(r"fold|split|patient|classes|size|count|length", re.IGNORECASE)


def read_flat(
    variables: Variables, file: str, budget: limits.Budget, wanted: Sequence[str] | None = None
) -> Dataset | None:
    """The data set, or None if the variables are not in this layout."""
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
    if of_bags := find_labels(rest, len(distinct), file):
        source, labels = of_bags[0], of_bags[1][position][codes]
        if stated is None and (distinct != np.sort(distinct)).any():
            order = "by bag number" if (np.diff(position) < 0).any() else "as the bags first appear"
            notes.append(f"The bag ids are not sorted. Took {source} to be ordered {order}.")
    elif per_instance := find_labels(rest, len(ids), file):
        source, labels = per_instance
    elif "bag" not in bag.lower():
        return None
    else:
        check_unlabelled(rest, len(distinct), file)
        source = "none"
    data = from_instances(file, values, ids, labels, find_classes(rest))
    if (groups := find_named(rest, "group|patient", len(distinct))) is not None:
        data.groups = groups[position]
    elif (groups := find_named(rest, "group|patient", len(ids))) is not None:
        data.groups = _one_group_each(split_by(codes, groups), data)
    spare = {n: own[position][codes] for n, own in spare_vectors(rest, len(data), source).items()}
    spare = spare_vectors(rest, len(ids), source) | spare
    columns = {name: per_bag(texts, distinct, codes) for name, texts in spare.items()}
    data.metadata = {name: texts for name, texts in columns.items() if texts}
    names = find_named(rest, "feat.*names?$", values.shape[1])
    data.feature_names = features if names is None else names.tolist()
    note = f"Variables of {file}: features = {matrix}; bag = {bag}; label = {source}."
    data.notes = [note, *notes, *data.notes]
    return data


def _matrix_and_ids(variables: Variables, file: str) -> tuple[str, str] | None:
    """The matrix with a row or column per instance, and the vector that sorts those into bags."""
    matrices = [
        name
        for name, array in variables.items()
        if is_matrix(array) and (min(array.shape) > 1 or _MATRIX_NAME.search(name))
    ]
    matrices.sort(key=lambda name: (not _MATRIX_NAME.search(name), -prod(variables[name].shape)))
    for matrix in matrices:
        counts = {
            name: len(np.unique(values))
            for name, array in variables.items()
            if name != matrix and not LABEL_NAME.search(name) and not _NOT_BAG_NAME.search(name)
            if (values := vector(array)) is not None and len(values) in variables[matrix].shape
            if "bag" in name.lower() or len(np.unique(values)) < len(values)
        }
        if not counts:
            continue
        bag = max(counts, key=lambda n: ("bag" in n.lower(), variables[n].size, counts[n]))
        twins = [name for name in matrices if variables[name].shape == variables[matrix].shape]
        if len(twins) > 1 and not _MATRIX_NAME.search(matrix):
            raise DataError(f"In {file}, any of {listed(twins)} could be the features. Keep one.")
        return matrix, bag
    return None


def _one_group_each(groups: list[np.ndarray], data: Dataset) -> np.ndarray:
    for bag, own in zip(data.bag_ids, groups, strict=True):
        if (own != own[0]).any():
            raise DataError(
                f"{data.name}: bag {bag} is in the groups {listed(np.unique(own))}. "
                "Give all instances of a bag one group."
            )
    return np.array([own[0] for own in groups])


def _stated_positions(variables: Variables, distinct: np.ndarray) -> np.ndarray | None:
    """Where each bag is in a per-bag vector, if such a vector lists the bag ids."""
    listing = find_named(variables, r"bag_?(id|name)s?$", len(distinct))
    ids = as_texts(distinct)
    if listing is None or set(listing) != set(ids):
        return None
    return np.argsort(listing)[np.argsort(np.argsort(ids))]


def _positions(distinct: np.ndarray) -> np.ndarray:
    """Where each bag is in a per-bag vector: at its number if ids count from 0 or 1."""
    if distinct.dtype.kind in "fiu":
        numbers = distinct.astype(np.int64)
        if numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1:
            return numbers - numbers.min()
    return np.arange(len(distinct))
