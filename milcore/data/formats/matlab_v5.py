"""MATLAB files up to version 7, which SciPy reads once their size has been checked."""

import io
import pickle
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from scipy.io.matlab import matfile_version

from milcore.data import limits

_HEADER = 128  # bytes; this and the codes below are from the MAT-file format
_MATRIX, _COMPRESSED = 14, 15  # types of element
_CELL, _STRUCT, _OBJECT, _SPARSE, _OPAQUE = 1, 2, 3, 5, 17  # classes of array
_PER_ARRAY = 400  # bytes that an array takes besides its values, roughly
_LOADMAT = """
import io, pickle, sys, scipy.io
pickle.dump(scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read())), sys.stdout.buffer, 5)
"""


def load_v5(raw: bytes, budget: limits.Budget) -> dict[str, Any]:
    """Read the file's variables."""
    if matfile_version(io.BytesIO(raw))[0] == 1:  # version 4 holds every value as it is
        order = "<" if raw[_HEADER - 2 : _HEADER] == b"IM" else ">"
        _weigh(memoryview(raw)[_HEADER:], order, budget, padded=False)
    return {name: value for name, value in _loadmat(raw).items() if not name.startswith("__")}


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
            _weigh(_inflated(body, budget), order, budget)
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


def _inflated(body: memoryview, budget: limits.Budget) -> memoryview:
    """Decompress an element. Its tag comes first, and says how long it is."""
    tag = zlib.decompressobj().decompress(body, 8)
    size = struct.unpack("<II" if tag[0] else ">II", tag)[1]
    limits.check_expansion(budget.spent + size, budget.stored, budget.where)
    return memoryview(zlib.decompressobj().decompress(body, 8 + size))
