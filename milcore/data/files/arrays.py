"""Arrays in NumPy and HDF5 files, each weighed by its header before it is read."""

import zipfile
from typing import IO, Any

import numpy as np

from milcore.data import limits
from milcore.errors import DataError


def read_npy(file: IO[bytes], budget: limits.Budget) -> np.ndarray:
    """Read the array in a .npy file. Nothing is ever unpickled."""
    old = np.lib.format.read_magic(file) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.hasobject:
        raise DataError(
            f"{budget.where} holds pickled Python objects, which are never unpickled. Save plain "
            "arrays, with text as .astype(str)."
        )
    budget.array(shape, dtype.itemsize)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def read_npz(file: IO[bytes], budget: limits.Budget) -> dict[str, np.ndarray]:
    """Read the arrays in a .npz file, by name."""
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        unpacked = sum(member.file_size for member in members)
        limits.check_files(len(members), unpacked, budget.where)
        limits.check_expansion(unpacked, budget.stored, budget.where)
        arrays = {}
        for member in members:
            with archive.open(member) as content:
                arrays[member.filename.removesuffix(".npy")] = read_npy(content, budget)
        return arrays


def hdf5_member(group: Any, key: str, where: str) -> Any:
    """Return a member of an HDF5 group. A link is refused, since it could lead to another file."""
    import h5py

    if not isinstance(group.get(key, getlink=True), h5py.HardLink):
        raise DataError(f"{where} only links to its {key}. Save them in the file.")
    return group[key]


def hdf5_values(dataset: Any, budget: limits.Budget) -> np.ndarray:
    """Return the numbers, or the references to other objects, in an HDF5 dataset."""
    import h5py

    name, dtype = dataset.name.lstrip("/"), dataset.dtype
    if dataset.external or dataset.is_virtual:
        raise DataError(f"{budget.where} only links to its {name}. Save them in the file.")
    if dtype.kind not in "fiub" and h5py.check_ref_dtype(dtype) is None:
        raise DataError(f"In {budget.where}, {name} holds {dtype} where numbers are expected.")
    budget.array(dataset.shape, dtype.itemsize)
    if dataset.chunks:  # a chunk is unpacked whole, however little of it is used
        limits.Budget(budget.stored, budget.where).array(dataset.chunks, dtype.itemsize)
    return np.asarray(dataset[()])
