"""MATLAB files of version 7.3, which are HDF5, in the shapes that SciPy gives to older ones."""

from typing import IO, Any

import h5py
import numpy as np
import scipy.sparse
from scipy.io.matlab import MatlabOpaque

from milcore.data import limits
from milcore.data.files.arrays import hdf5_member, hdf5_values

_PER_OBJECT = 4_000  # bytes charged for a cell or field, as many may refer to one array
_DEEPEST = 20  # levels of nesting, since a cell can refer to itself. A judgement


def load_hdf5(file: IO[bytes], budget: limits.Budget) -> dict[str, Any]:
    """Read the file's variables."""
    with h5py.File(file) as root:
        names = [name for name in root if not name.startswith("#")]
        return {name: _value(hdf5_member(root, name, budget.where), budget, 0) for name in names}


def _value(node: Any, budget: limits.Budget, depth: int) -> Any:
    if depth > _DEEPEST:
        raise ValueError("its cells or structs are nested too deeply")
    budget.spend(_PER_OBJECT)
    if isinstance(node, h5py.Group):
        if "MATLAB_sparse" in node.attrs:
            return _sparse(node, budget)
        return _struct(node, budget, depth)
    if node.attrs.get("MATLAB_object_decode") == 3 or node.dtype.names:  # or complex numbers
        return MatlabOpaque(np.empty(0))
    if node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    values = hdf5_values(node, budget).T  # MATLAB stores columns first
    if values.dtype == object:
        cells = (_value(node.file[reference], budget, depth + 1) for reference in values.flat)
        return np.fromiter(cells, dtype=object, count=values.size).reshape(values.shape)
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        rows = np.atleast_2d(values).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    return values


def _struct(group: Any, budget: limits.Budget, depth: int) -> np.ndarray:
    """Read a struct. In an array of structs, each field holds references and has no class."""
    members = {name: hdf5_member(group, name, budget.where) for name in group}
    fields = {name: _value(member, budget, depth + 1) for name, member in members.items()}
    several = members and not any("MATLAB_class" in member.attrs for member in members.values())
    shape = np.shape(next(iter(fields.values()))) if several else (1, 1)
    budget.array(shape, 8 * len(fields))
    struct = np.empty(shape, dtype=[(name, object) for name in fields])
    for name, value in fields.items():
        struct[name][... if several else (0, 0)] = value
    return struct


def _sparse(group: Any, budget: limits.Budget) -> Any:
    """Read a sparse matrix. One of zeros has only `jc`, where its columns start."""
    values, rows, starts = (
        hdf5_values(hdf5_member(group, name, budget.where), budget)
        if name in group
        else np.empty(0)
        for name in ("data", "ir", "jc")
    )
    shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
    indices = (np.asarray(part, dtype=np.int64) for part in (rows, starts))
    return scipy.sparse.csc_array((values, *indices), shape=shape)
