"""The variables of a MATLAB file of any version, as plain arrays."""

import io
import pickle
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import scipy.sparse
from scipy.io.matlab import MatlabOpaque, matfile_version

from milcore.data import limits
from milcore.data.files.arrays import hdf5_member, hdf5_values
from milcore.data.formats.assemble import text_array

_HEADER = 128  # bytes; this and the codes below are from the MAT-file format
_MATRIX, _COMPRESSED = 14, 15  # types of element
_CELL, _STRUCT, _OBJECT, _SPARSE, _OPAQUE = 1, 2, 3, 5, 17  # classes of array
_PER_ARRAY = 400  # bytes that an array takes besides its values, roughly
_PER_OBJECT = 4_000  # bytes charged for a cell or field in HDF5, as many may refer to one array
_DEEPEST = 20  # levels of nesting in HDF5, since a cell can refer to itself. A judgement
_LOADMAT = """
import io, pickle, sys, scipy.io
pickle.dump(scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read())), sys.stdout.buffer, 5)
"""


def read_matlab(raw: bytes, budget: limits.Budget) -> tuple[dict[str, Any], bool]:
    """Return the arrays by name, and whether the file also has objects that only MATLAB opens."""
    version = matfile_version(io.BytesIO(raw))[0]  # 0 stands for 4, 1 for 5 to 7, and 2 for 7.3
    if version == 2:
        with h5py.File(io.BytesIO(raw)) as root:
            content = {
                n: _hdf5(hdf5_member(root, n, budget.where), budget) for n in root if n[0] != "#"
            }
    else:
        if version == 1:  # version 4 has no compression, and so declares no more than it holds
            order = "<" if raw[_HEADER - 2 : _HEADER] == b"IM" else ">"
            _weigh(memoryview(raw)[_HEADER:], order, budget, padded=False)
        content = {n: value for n, value in _loadmat(raw).items() if not n.startswith("__")}
    arrays = dict(pair for name, value in content.items() for pair in _unpack(name, value, budget))
    return arrays, any(isinstance(value, MatlabOpaque) for value in content.values())


def _unpack(name: str, value: Any, budget: limits.Budget) -> Iterator[tuple[str, Any]]:
    """Yield a variable as plain arrays: `s.field` for a struct, `c{:,2}` for a column of cells.

    A sparse matrix that is too large to fill in stays sparse.
    """
    if isinstance(value, MatlabOpaque) or not hasattr(value, "shape"):
        return
    if scipy.sparse.issparse(value) and not budget.allows(value.shape):
        yield name, _check_matrix(value)
    elif scipy.sparse.issparse(value) or not (value.dtype.names or value.dtype == object):
        yield name, _dense(value, budget)
    elif name.endswith(".lablist"):  # PRTools' table, which has rows and columns of its own
        yield name, value
    elif value.dtype.names:
        for field in value.dtype.names:
            member = value[field].flat[0] if value.size == 1 else value[field]
            yield from _unpack(f"{name}.{field}", member, budget)
    elif value.ndim == 2 and value.size:
        columns = value if value.shape[0] < value.shape[1] else value.T
        for j, column in enumerate(columns, 1):
            cells = [_dense(cell, budget) for cell in column]
            yield name if len(columns) == 1 else f"{name}{{:,{j}}}", _gather(cells, budget)


def _check_matrix(matrix: Any) -> Any:
    if matrix.format == "csc":  # an index out of range would be used unchecked
        matrix.check_format(full_check=True)
    return matrix


def _dense(value: Any, budget: limits.Budget) -> np.ndarray:
    if not scipy.sparse.issparse(value):
        return np.asarray(value)
    budget.array(value.shape, 8)
    return _check_matrix(value).toarray()


def _gather(cells: list[np.ndarray], budget: limits.Budget) -> np.ndarray:
    """Turn cells of one number or text each into a vector, and others into a vector of arrays."""
    if not all(cell.size == 1 and cell.dtype.kind in "Ufiub" for cell in cells):
        return np.fromiter(cells, dtype=object, count=len(cells))
    values = [cell.item() for cell in cells]
    texts = any(isinstance(value, str) for value in values)
    return text_array(list(map(str, values)), budget) if texts else np.array(values)


def _loadmat(raw: bytes) -> dict[str, Any]:
    """Run `scipy.io.loadmat` in a process of its own, because a damaged file can crash it.

    What is unpickled is that process's result, not the file.
    """
    child = subprocess.run([sys.executable, "-P", "-c", _LOADMAT], input=raw, capture_output=True)
    if child.returncode:
        raise OSError(
            child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "damaged"
        )
    return pickle.loads(child.stdout)


def _weigh(content: memoryview, order: str, budget: limits.Budget, padded: bool = True) -> None:
    """Charge the budget with what each array declares, which SciPy would allocate unchecked."""
    for kind, body in _elements(content, order, padded):
        if kind == _COMPRESSED:
            _weigh(_decompress(body, budget), order, budget)
        elif kind == _MATRIX:
            budget.spend(_PER_ARRAY)
            if body:
                _weigh_array(body, order, budget)


def _weigh_array(body: memoryview, order: str, budget: limits.Budget) -> None:
    parts = _elements(body, order)
    array_class = struct.unpack_from(f"{order}I", next(parts)[1])[0] & 0xFF
    if array_class != _OPAQUE:
        dimensions = next(parts)[1]
        shape = struct.unpack(f"{order}{len(dimensions) // 4}I", dimensions)
        if array_class in (_CELL, _STRUCT, _OBJECT):
            fields = 1
            if array_class != _CELL:
                *_, length, names = (next(parts)[1] for _ in range(3 + (array_class == _OBJECT)))
                fields = len(names) // max(1, struct.unpack(f"{order}I", length)[0])
            budget.array(shape, 8 * fields)
        else:
            budget.array((len(body) // 8,) if array_class == _SPARSE else shape, 8)
    _weigh(body, order, budget)


def _elements(
    content: memoryview, order: str, padded: bool = True
) -> Iterator[tuple[int, memoryview]]:
    """Yield each element's type and bytes. One of up to four bytes lies inside its tag."""
    at = 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        if kind >> 16:
            yield kind & 0xFFFF, content[at + 4 : at + 4 + (kind >> 16)]
            size = 0
        elif not kind or at + 8 + size > len(content):
            raise ValueError("the file is cut short")
        else:
            yield kind, content[at + 8 : at + 8 + size]
        at += 8 + size + (-size % 8 if padded else 0)


def _decompress(body: memoryview, budget: limits.Budget) -> memoryview:
    """Decompress an element. Its tag comes first, and says how long it is."""
    tag = zlib.decompressobj().decompress(body, 8)
    size = struct.unpack("<II" if tag[0] else ">II", tag)[1]
    limits.check_expansion(budget.spent + size, budget.stored, budget.where)
    return memoryview(zlib.decompressobj().decompress(body, 8 + size))


def _hdf5(node: Any, budget: limits.Budget, depth: int = 0) -> Any:
    """Read a variable of version 7.3, in the shape that SciPy gives to older ones."""
    if depth > _DEEPEST:
        raise ValueError("its cells or structs are nested too deeply")
    budget.spend(_PER_OBJECT)
    if isinstance(node, h5py.Group):
        if "MATLAB_sparse" in node.attrs:
            return _hdf5_sparse(node, budget)
        return _hdf5_struct(node, budget, depth)
    if node.attrs.get("MATLAB_object_decode") == 3 or node.dtype.names:  # or complex numbers
        return MatlabOpaque(np.empty(0))
    if node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    values = hdf5_values(node, budget).T  # MATLAB stores columns first
    if values.dtype == object:
        cells = (_hdf5(node.file[reference], budget, depth + 1) for reference in values.flat)
        return np.fromiter(cells, dtype=object, count=values.size).reshape(values.shape)
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        rows = np.atleast_2d(values).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    return values


def _hdf5_struct(group: Any, budget: limits.Budget, depth: int) -> np.ndarray:
    """Read a struct. In an array of structs, each field holds references and has no class."""
    members = {name: hdf5_member(group, name, budget.where) for name in group}
    fields = {name: _hdf5(member, budget, depth + 1) for name, member in members.items()}
    several = members and not any("MATLAB_class" in member.attrs for member in members.values())
    shape = np.shape(next(iter(fields.values()))) if several else (1, 1)
    budget.array(shape, 8 * len(fields))
    records = np.empty(shape, dtype=[(name, object) for name in fields])
    for name, value in fields.items():
        records[name][... if several else (0, 0)] = value
    return records


def _hdf5_sparse(group: Any, budget: limits.Budget) -> Any:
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
