"""From rows of text to a table: tidy the cells, drop what is blank, and name the columns."""

from collections import Counter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milcore.data.tables.header import HEAD_ROWS, has_header, stacked_names
from milcore.data.tables.table import Column, Table
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy


class Grid(NamedTuple):
    """Columns of text, any header included, and each row's number in the file."""

    columns: list[pa.Array]
    rows: np.ndarray
    notes: list[str]
    separator: str = ""


def tidy(cells: pa.Array) -> pa.Array:
    """Text without padding, and with one spelling for each accented letter."""
    cells = pc.utf8_trim(cells.fill_null(""), " \t\r\n\0\xa0\u200b\u3000\ufeff")
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    return pa.array([normalize("NFC", cell) for cell in cells.to_pylist()], pa.large_string())


def table_from(name: str, grid: Grid, header: bool | None) -> Table:
    """The table in a grid. `header` says whether the first row holds names, or None to judge."""
    columns, kept = [], np.zeros(len(grid.rows), dtype=bool)
    for cells in map(tidy, grid.columns):
        filled = pc.not_equal(cells, "").to_numpy(zero_copy_only=False)
        if filled.any():
            columns.append(cells)
            kept |= filled
    if not columns:
        raise DataError(f"{name} is empty. Check that the export finished.")
    rows, notes = grid.rows[kept], list(grid.notes)
    if not kept.all():
        columns = [cells.filter(kept) for cells in columns]
    if rows[0] > 1:
        notes.append(f"Skipped {counted(rows[0] - 1, 'row')} above the table in {name}.")
    head = [list(row) for row in zip(*(c[:HEAD_ROWS].to_pylist() for c in columns), strict=True)]
    stacked = stacked_names(head) if header is not False else None
    header = bool(stacked) or has_header(head) if header is None else header
    if header:
        titles, height = stacked or (head[0], 1)
        names = [title or f"unnamed {j}" for j, title in enumerate(titles, 1)]
        columns, rows = [cells[height:] for cells in columns], rows[height:]
    else:
        names = [f"column {j}" for j in range(1, len(columns) + 1)]
    return Table(name, named(name, names, columns), rows, header, grid.separator, notes)


def named(file: str, names: list[str], columns: list[pa.Array]) -> dict[str, Column]:
    """Return the columns by name. A name that is used twice is refused."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{file} has several columns named {listed(repeated)}. Give each its own name in one "
            "header row or, if the first row is data, say that there is no header (header=False).",
            Remedy("header", {"The first row is data": False}),
        )
    return {name: Column(cells) for name, cells in zip(names, columns, strict=True)}
