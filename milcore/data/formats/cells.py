"""MATLAB cell arrays with one matrix per bag, and labels beside them or in another variable."""

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.formats.assemble import from_bags
from milcore.data.formats.variables import (
    LABEL_NAME,
    Variables,
    check_unlabelled,
    find_classes,
    find_labels,
    find_named,
    is_matrix,
    spare_vectors,
)
from milcore.data.wording import listed
from milcore.errors import DataError


def read_cells(variables: Variables, file: str) -> Dataset | None:
    """The data set, or None if the variables are not in this layout."""
    found = [name for name, array in variables.items() if _holds_bags(array)]
    found = [name for name in found if not LABEL_NAME.search(name)] or found
    found = [n for n in found if any(min(bag.shape) > 1 for bag in variables[n])] or found
    if not found:
        return None
    if len(found) > 1:
        raise DataError(f"In {file}, any of {listed(found)} could be the bags. Keep only one.")
    bags, notes = _upright(list(variables[found[0]]), file)
    limits.check_cells(sum(map(len, bags)), bags[0].shape[1], file)
    rest = {name: array for name, array in variables.items() if name not in found}
    source, y = find_labels(rest, len(bags), file) or ("none", None)
    if y is None:
        check_unlabelled(rest, len(bags), file)
    ids = find_named(rest, r"(bag|file|image)_?(name|id)s?$|(^|\.)(name|id)s?$", len(bags))
    unique = ids is not None and len(set(ids)) == len(bags)
    data = from_bags(file, bags, y, ids.tolist() if ids is not None and unique else None,
                     find_classes(rest))  # fmt: skip
    data.groups = find_named(rest, "group|patient", len(bags))
    spare = spare_vectors(rest, len(bags), source).items()
    data.metadata = {n: dict(zip(data.bag_ids, own.tolist(), strict=True)) for n, own in spare}
    note = f"Variables of {file}: bags = {found[0]}; label = {source}."
    data.notes = [note, *notes, *data.notes]
    return data


def _holds_bags(array: np.ndarray) -> bool:
    if array.dtype != object or not any(map(is_matrix, array)):
        return False
    return all(is_matrix(cell) or not cell.size for cell in array)


def _upright(bags: list[np.ndarray], file: str) -> tuple[list[np.ndarray], list[str]]:
    """Bags as instances by features. The side that is the same in all bags is the features."""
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
