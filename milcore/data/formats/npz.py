"""NumPy archives in the flat layout."""

import io
import zipfile

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.formats.flat import read_flat
from milcore.data.formats.variables import shapes
from milcore.data.sources import Entry
from milcore.errors import DataError

_EXPECTED = (
    "Expected X with a row per instance, bag with an id per instance, y with a label or a row "
    "of 0/1 per bag, and optionally classes."
)


def read_npz(entry: Entry) -> Dataset:
    name, file = str(entry.path), io.BytesIO(entry.read())
    members = zipfile.ZipFile(file).infolist()
    limits.check_files(len(members), sum(member.file_size for member in members), name)
    file.seek(0)
    variables = {}
    with np.load(file, allow_pickle=False) as archive:
        for key in archive:
            try:
                variables[key] = np.asarray(archive[key])
            except ValueError as error:
                raise DataError(
                    f"In {name}, {key} is damaged or holds Python objects, which are never "
                    f"unpickled. Save plain arrays, with text as .astype(str). {_EXPECTED}"
                ) from error
    if (data := read_flat(variables, name)) is None:
        raise DataError(f"{name} holds {shapes(variables)}, not a known layout. {_EXPECTED}")
    return data
