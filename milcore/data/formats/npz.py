"""NumPy archives in the flat layout."""

from functools import partial

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files import arrays
from milcore.data.files.sources import SourceFile
from milcore.data.formats import Request
from milcore.data.formats.split_variables import read_with_split
from milcore.data.formats.variables import read_flat, shapes
from milcore.errors import DataError


def read(entry: SourceFile, request: Request) -> Dataset:
    """Read an archive in the flat layout."""
    name = str(entry.path)
    budget = limits.Budget(entry.size, name)
    with entry.open() as file:
        variables = arrays.read_npz(file, budget)
    if (data := read_with_split(variables, name, partial(read_flat, budget=budget))) is None:
        raise DataError(
            f"{name} holds {shapes(variables)}, not a known layout. Expected X with a row per "
            "instance, bag with an id per instance, y with a label or a row of 0/1 per bag, and "
            "optionally classes."
        )
    return data
