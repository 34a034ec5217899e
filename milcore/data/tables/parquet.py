"""Cells of a Parquet file."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from milcore.data import limits
from milcore.data.files.sources import SourceFile
from milcore.data.labels.names import NAMES, name_key
from milcore.data.tables.grid import columns_by_name, tidy_cells
from milcore.data.tables.table import Column, Table
from milcore.errors import DataError


def read_parquet(entry: SourceFile) -> Table:
    """Read the columns. A list of labels becomes `a;b`, and a vector becomes several columns."""
    name = str(entry.path)
    raw = entry.read()
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw))
    limits.check_cells(file.metadata.num_rows, file.metadata.num_columns, name)
    budget, metadata = limits.Budget(entry.size, name), file.metadata
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            budget.spend(max(8 * chunk.num_values, chunk.total_uncompressed_size))
    # A repeated text is stored once, so it is measured before it is spelled out.
    texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
    content = pyarrow.parquet.ParquetFile(pa.BufferReader(raw), read_dictionary=texts).read()
    for chunks in content.columns:
        budget.spend(sum(map(_text_bytes, chunks.chunks)))
    pairs: list[tuple[str, pa.Array]] = []
    for title, chunks in zip(content.column_names, content.columns, strict=True):
        cells = chunks.combine_chunks()
        if hasattr(cells.type, "value_field") and len(cells):
            pairs += _from_lists(name, title.strip(), cells)
        else:
            pairs.append((title.strip(), _plain(cells)))
    columns = columns_by_name(name, [title for title, _ in pairs], [cells for _, cells in pairs])
    return Table(name, columns, np.arange(len(content)) + 1)


def _text_bytes(cells: pa.Array) -> int:
    if hasattr(cells.type, "value_field"):
        return _text_bytes(cells.flatten())
    if not pa.types.is_dictionary(cells.type) or Column(cells.dictionary).typed:
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_float16(cells.type):
        return cells.cast(pa.float32())
    return cells if Column(cells).typed else tidy_cells(cells.cast(pa.large_string()))


def _from_lists(file: str, title: str, cells: pa.Array) -> list[tuple[str, pa.Array]]:
    if name_key(title) in NAMES["label"] or not Column(cells.flatten()).typed:
        return [(title, _plain(pc.binary_join(cells.cast(pa.list_(pa.string())), ";")))]
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    if (uneven := np.flatnonzero(lengths != lengths[0])).size:
        raise DataError(
            f"{file}, row {uneven[0] + 1}, column {title}: the vector has {lengths[uneven[0]]} "
            f"values, but the first has {lengths[0]}. Give every instance the same features."
        )
    limits.check_cells(len(cells), int(lengths[0]), file)
    return [(f"{title}_{j}", _plain(pc.list_element(cells, j))) for j in range(lengths[0])]
