"""MATLAB files: unpack the variables into plain arrays, and find the layout that they are in."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
from scipy.io.matlab import MatlabOpaque, matfile_version

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.formats import Request
from milcore.data.formats.assemble import text_array
from milcore.data.formats.split_variables import read_with_split
from milcore.data.formats.variables import Variables, read_cells, read_flat, read_prtools, shapes
from milcore.errors import DataError


def read(entry: SourceFile, request: Request) -> Dataset:
    """Read a MATLAB file in any of the layouts of `variables`."""
    name, raw = str(entry.path), entry.read()
    budget = limits.Budget(entry.size, name)
    if matfile_version(io.BytesIO(raw))[0] == 2:
        from milcore.data.formats.matlab_hdf5 import load_hdf5

        content = load_hdf5(io.BytesIO(raw), budget)
    else:
        from milcore.data.formats.matlab_v5 import load_v5

        content = load_v5(raw, budget)
    variables = dict(pair for key, value in content.items() for pair in _unpack(key, value, budget))
    wanted = request.feature_names

    def read_part(own: Variables, file: str) -> Dataset | None:
        nonlocal wanted
        data = read_prtools(own, file, budget, wanted) or read_cells(own, file)
        data = data or read_flat(own, file, budget, wanted)
        wanted = wanted or (data.feature_names if data else None)
        return data

    if (data := read_with_split(variables, name, read_part)) is not None:
        return data
    if any(isinstance(value, MatlabOpaque) for value in content.values()):
        raise DataError(
            f"{name} holds a MATLAB class object, which only MATLAB can open. There, copy its "
            "content into plain arrays (X with a row per instance, bag with an id per instance, "
            "y with a label per bag) and run save('data.mat', 'X', 'bag', 'y')."
        )
    raise DataError(
        f"{name} holds {shapes(variables)}, which is not a known layout. Accepted are a matrix of "
        "instances with a vector of bag ids and one of labels; a cell array with a matrix per "
        "bag, with labels in a second column or another variable; and a PRTools MIL data set."
    )


def _unpack(name: str, value: Any, budget: limits.Budget) -> Iterator[tuple[str, Any]]:
    """Yield a variable as plain arrays: `s.field` for a struct, `c{:,2}` for a column of cells.

    A sparse matrix that is too large to fill in stays sparse.
    """
    if isinstance(value, MatlabOpaque) or not hasattr(value, "shape"):
        return
    if scipy.sparse.issparse(value) and not budget.allows(value.shape):
        yield name, _checked(value)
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


def _checked(matrix: Any) -> Any:
    if matrix.format == "csc":  # an index out of range would be used unchecked
        matrix.check_format(full_check=True)
    return matrix


def _dense(value: Any, budget: limits.Budget) -> np.ndarray:
    if not scipy.sparse.issparse(value):
        return np.asarray(value)
    budget.array(value.shape, 8)
    return _checked(value).toarray()


def _gather(cells: list[np.ndarray], budget: limits.Budget) -> np.ndarray:
    """Turn cells of one number or text each into a vector, and others into a vector of arrays."""
    if not all(cell.size == 1 and cell.dtype.kind in "Ufiub" for cell in cells):
        return np.fromiter(cells, dtype=object, count=len(cells))
    values = [cell.item() for cell in cells]
    texts = any(isinstance(value, str) for value in values)
    return text_array(list(map(str, values)), budget) if texts else np.array(values)
