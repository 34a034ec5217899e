"""The arrays in one file of a slide, and what the file says about its tiles."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from io import BytesIO
from string import digits
from typing import IO, Any

import numpy as np

from milcore.data import limits
from milcore.data.cohorts.pipelines import ARRAY_NAMES, H5_SUFFIXES, TEXT_SUFFIXES, TORCH_SUFFIXES
from milcore.data.files.arrays import hdf5_member, hdf5_values, read_npy, read_npz
from milcore.data.files.sources import SourceFile, parsing
from milcore.data.wording import listed
from milcore.errors import DataError

_ATTRIBUTES = (
    "patch_size", "patch_level", "downsample", "level_dim",  # CLAM
    "patch_size_level0", "level0_width", "level0_height", "encoder",  # TRIDENT
    "unit", "tile_size", "tile_size_um", "extractor",  # STAMP
)  # fmt: skip
_SAFE_TORCH = "2.10"  # earlier restricted loaders have known ways to run code


class NoFeatures(DataError):
    """A file that holds only coordinates."""


@dataclass
class BagFile:
    """Arrays by their role, and an HDF5 file's attributes, with its features' `array_name`."""

    arrays: dict[str, np.ndarray]
    attributes: dict[str, Any] = field(default_factory=dict)


def read_file(entry: SourceFile, role: str, trusted: bool) -> BagFile:
    """Read a file's arrays. One without a name is taken to have this `role`."""
    if entry.suffix in TEXT_SUFFIXES:
        return BagFile({role: _table(entry)})
    budget = limits.Budget(entry.size, str(entry.path))
    with parsing(entry.path, f"a {entry.suffix} file"), entry.open() as file:
        if entry.suffix in H5_SUFFIXES:
            return _hdf5(entry, file, role, budget)
        if entry.suffix in TORCH_SUFFIXES:
            arrays = _tensors(file, budget, trusted)
        elif entry.suffix == ".npz":
            arrays = read_npz(file, budget)
        else:
            arrays = {"arr_0": read_npy(file, budget)}
    if list(arrays) == ["arr_0"]:
        return BagFile({role: arrays["arr_0"]})
    return BagFile({own: arrays[key] for own, key in _keys(arrays, role, entry).items()})


def as_bag(array: np.ndarray, entry: SourceFile) -> np.ndarray:
    """Return (n, p) floats. Half and single precision stay as they are, and are not copied."""
    if array.ndim == 3 and len(array) == 1:  # saved with its batch axis
        array = array[0]
    if array.shape == (0,):
        array = array.reshape(0, 0)
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise DataError(
            f"{entry.path} holds an array of shape {array.shape} and type {array.dtype}. "
            "Features are numbers, with one row per instance and one column per feature."
            + ' If a folder of such files is one bag, give pattern="{bag}/*".'
            * (array.ndim == 1)
        )
    if array.dtype.kind == "f" and array.itemsize == 2:
        return array.astype(np.float16, copy=False)  # in this machine's byte order
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else float, copy=False)


def _keys(names: Mapping[str, Any], role: str, entry: SourceFile) -> dict[str, str]:
    """Find each role's name in the file. Only a file of features is asked for features."""
    roles = (
        ARRAY_NAMES if role == "features" else {role: ARRAY_NAMES.get(role, ("labels", "label"))}
    )
    keys = {own: key for own, known in roles.items() for key in names if key.lower() in known}
    if role in keys:
        return keys
    if keys:
        raise NoFeatures(f"{entry.path} has coordinates but no features. Extract them first.")
    raise DataError(
        f"{entry.path} holds {listed(names) or 'nothing'}. It needs an array named "
        f"{roles[role][0]}, with one row per tile."
    )


def _hdf5(entry: SourceFile, opened: IO[bytes], role: str, budget: limits.Budget) -> BagFile:
    import h5py

    try:  # given a Python file, HDF5 takes no lock, so a notebook may have the file open too
        hdf5 = h5py.File(opened if entry.file else BytesIO(entry.read()))
    except OSError as error:
        raise DataError(
            f"{entry.path} cannot be read as an HDF5 file. If a notebook or another program has "
            "it open for writing, close it there. Otherwise it is damaged: save it again."
        ) from error
    content = BagFile({})
    with hdf5 as file:
        for own, key in _keys(file, role, entry).items():
            dataset = hdf5_member(file, key, budget.where)
            content.arrays[own] = hdf5_values(dataset, budget)
            if own == "features":
                content.attributes["array_name"] = key
            for given in (file.attrs, dataset.attrs):
                for name in filter(given.__contains__, _ATTRIBUTES):
                    if np.prod(given.get_id(name).shape) <= 2:
                        content.attributes[name] = _plain(given[name])
    return content


def _plain(value: Any) -> Any:
    """Return an attribute as text, or as a list of numbers."""
    values = np.ravel(value)
    return values.tolist() if values.dtype.kind in "fiu" else " ".join(values.astype(str))


def _tensors(file: IO[bytes], budget: limits.Budget, trusted: bool) -> dict[str, np.ndarray]:
    """Read a tensor, or tensors by name, with torch's loader that builds only plain data."""
    where = budget.where
    instead = "Save the features as .h5 or .npy files instead."
    if not trusted:
        raise DataError(f"{where} is a .pt file, which only this app's owner may add. {instead}")
    try:
        import torch
    except ImportError as error:
        raise DataError(
            f'{where} needs torch, which the default install leaves out. Run pip install ".[pt]" '
            f"in the project's folder. Or else: {instead}"
        ) from error
    if torch.__version__ < _SAFE_TORCH:
        raise DataError(f"{where} can be read safely only by torch {_SAFE_TORCH} or later.")
    if zipfile.is_zipfile(file):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        limits.check_expansion(unpacked, budget.stored, where)
    file.seek(0)
    refusal = DataError(
        f"{where} is damaged, or holds something other than plain tensors, which is never loaded. "
        "Save one tensor with a row per tile, as in torch.save(features, path)."
    )
    try:
        loaded = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # torch's own message advises loading it unrestricted
        raise refusal from error
    arrays = {}
    for name, tensor in (loaded if isinstance(loaded, dict) else {"arr_0": loaded}).items():
        if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided:
            raise refusal
        budget.array(tensor.shape, tensor.element_size())
        tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
        arrays[str(name)] = np.array(tensor.detach().numpy(), order="C")
    return arrays


def _table(entry: SourceFile) -> np.ndarray:
    """Read a table whose columns are numbered, as DSMIL's are, without pandas' index column."""
    from milcore.data.tables.files import open_table
    from milcore.data.tables.numbers import numbers_of

    first = entry.read(200).splitlines()[0]
    table = open_table(entry, header=b"." not in first)
    names = list(table.columns)
    if table[names[0]].texts.tolist() == list(map(str, range(len(table.rows)))):
        names = names[names[0].startswith("unnamed") :]
    start = names[len(names) // 2].rstrip(digits)
    if odd := [name for name in names if name.rstrip(digits) != start]:
        raise DataError(
            f"{entry.path} has the column {listed(odd)} beside its numbered features. Remove it, "
            "or put all bags into one table with a column named bag."
        )
    return numbers_of(table, names)
