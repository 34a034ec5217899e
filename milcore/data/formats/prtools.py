"""A PRTools data set with the bag ids that the MIL toolbox adds."""

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.formats.assemble import from_instances
from milcore.data.formats.variables import Variables
from milcore.data.wording import listed
from milcore.errors import DataError


def read_prtools(variables: Variables, file: str) -> Dataset | None:
    """The data set, or None if the variables are not in this layout."""
    found = [name.removesuffix("ident.milbag") for name in variables if "ident.milbag" in name]
    if not found:
        return None
    if len(found) > 1:
        names = listed(prefix.rstrip(".") for prefix in found)
        raise DataError(f"{file} holds several PRTools data sets: {names}. Keep only one.")
    fields = {n.removeprefix(found[0]): a for n, a in variables.items() if n.startswith(found[0])}
    values, ids = fields["data"], fields["ident.milbag"].ravel()
    limits.check_cells(len(values), values.shape[1], file)
    if len(ids) != len(values):
        raise DataError(
            f"{file} has {len(values)} instances but {len(ids)} bag ids. Save it again."
        )
    # `nlab` counts from 1 into the list of class names, and is 0 for an unlabelled instance.
    numbers = fields["nlab"].reshape(len(values), -1)[:, 0].astype(int)
    if numbers.any() and not numbers.all():
        raise DataError(f"{file}: bag {ids[numbers.argmin()]} has no label. Label or remove it.")
    labels = _class_names(fields)[numbers - 1] if numbers.any() else None
    data = from_instances(file, values, ids, labels)
    data.notes.insert(0, f"Read {file} as a PRTools data set.")
    return data


def _class_names(fields: Variables) -> np.ndarray:
    """`lablist` is the list itself, or a cell array that starts with it."""
    names = next(array for name, array in fields.items() if name.startswith("lablist"))
    return (names[0] if names.dtype == object else names).ravel()
