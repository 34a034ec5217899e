"""MATLAB files: unpack the variables into plain arrays, and find the layout that they are in."""

import io
import pickle
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
from scipy.io.matlab import MatlabOpaque, matfile_version

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.formats.cells import read_cells
from milcore.data.formats.flat import read_flat
from milcore.data.formats.prtools import read_prtools
from milcore.data.formats.variables import shapes
from milcore.data.sources import Entry
from milcore.errors import DataError

_LOADMAT = """
import io, pickle, sys, scipy.io
pickle.dump(scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read())), sys.stdout.buffer)
"""


def read_matlab(entry: Entry) -> Dataset:
    name, raw = str(entry.path), entry.read()
    if matfile_version(io.BytesIO(raw))[0] == 2:
        raise DataError(
            f"{name} is a MATLAB v7.3 file, which is HDF5 and is not read here. In MATLAB, load "
            "it and run save('data.mat', '-v7')."
        )
    content = {key: value for key, value in _loadmat(raw).items() if key[:2] != "__"}
    variables = dict(pair for key, value in content.items() for pair in _unpack(key, value, name))
    for reader in (read_prtools, read_cells, read_flat):
        if (data := reader(variables, name)) is not None:
            return data
    if any(isinstance(value, MatlabOpaque) for value in content.values()):
        raise DataError(
            f"{name} holds a MATLAB class object, which only MATLAB can open. There, copy its "
            "content into plain arrays (X with a row per instance, bag with an id per instance, "
            "y with a label per bag) and run save('data.mat', 'X', 'bag', 'y', '-v7')."
        )
    raise DataError(
        f"{name} holds {shapes(variables)}, which is not a known layout. Accepted are a matrix of "
        "instances with a vector of bag ids and one of labels; a cell array with a matrix per "
        "bag, with labels in a second column or another variable; and a PRTools MIL data set."
    )


def _loadmat(raw: bytes) -> dict[str, Any]:
    """`scipy.io.loadmat` in a process of its own, because a damaged file can crash it outright.

    What is unpickled is that process's result, not the file.
    """
    child = subprocess.run([sys.executable, "-P", "-c", _LOADMAT], input=raw, capture_output=True)
    if child.returncode:
        raise OSError(
            child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "damaged"
        )
    return pickle.loads(child.stdout)


def _unpack(name: str, value: Any, file: str) -> Iterator[tuple[str, np.ndarray]]:
    """A variable as plain arrays: `s.field` for a struct, `c{:,2}` for a column of cells."""
    if isinstance(value, MatlabOpaque) or not hasattr(value, "shape"):
        return
    if scipy.sparse.issparse(value) or not (value.dtype.names or value.dtype == object):
        yield name, _dense(value, file)
    elif value.dtype.names:
        for field in value.dtype.names:
            member = value[field].flat[0] if value.size == 1 else value[field]
            yield from _unpack(f"{name}.{field}", member, file)
    elif value.ndim == 2 and value.size:
        columns = value if value.shape[0] < value.shape[1] else value.T
        for j, column in enumerate(columns, 1):
            cells = [_dense(cell, file) for cell in column]
            yield name if len(columns) == 1 else f"{name}{{:,{j}}}", _gather(cells)


def _dense(value: Any, file: str) -> np.ndarray:
    if not scipy.sparse.issparse(value):
        return np.asarray(value)
    limits.check_cells(max(value.shape), min(value.shape), file)
    value.check_format(full_check=True)
    return value.toarray()


def _gather(cells: list[np.ndarray]) -> np.ndarray:
    """Cells of one number or text each as a vector, and other cells as a vector of arrays."""
    if all(cell.size == 1 and cell.dtype.kind in "Ufiub" for cell in cells):
        return np.array([cell.item() for cell in cells])
    return np.fromiter(cells, dtype=object, count=len(cells))
