"""From rows of text to a table: find its start and its header, and tidy its cells."""

import re
from collections import Counter
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milcore.data.labels.names import NAMES, columns_named, is_conventional_name
from milcore.data.tables.table import MISSING_MARKS, Column, Table
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy

HEAD_ROWS = 60  # rows in which the header is sought. A judgement
CELL_BYTES = 16  # of memory for a cell: its place in a column, and the number that it becomes
_NUMBER = re.compile(r"[-−+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|inf)", re.IGNORECASE)


def tidy_cells(cells: pa.Array) -> pa.Array:
    """Strip padding, and give each accented letter one spelling."""
    cells = pc.utf8_trim(cells.fill_null(""), " \t\r\n\0\xa0\u200b\u3000\ufeff")
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    return pa.array([normalize("NFC", cell) for cell in cells.to_pylist()], pa.large_string())


def table_from(name: str, grid: list[pa.Array], rows: np.ndarray, header: bool | None) -> Table:
    """Make a table from columns of text, any header included, and each row's number in the file.

    `header` says whether the first row holds names, or is None to judge that.
    """
    columns, kept = [], np.zeros(len(rows), dtype=bool)
    for cells in map(tidy_cells, grid):
        filled = pc.not_equal(cells, "").to_numpy(zero_copy_only=False)
        if filled.any():
            columns.append(cells)
            kept |= filled
    if not columns:
        raise DataError(f"{name} is empty. Check that the export finished.")
    rows, notes = rows[kept], []
    if not kept.all():
        columns = [cells.filter(kept) for cells in columns]
    if rows[0] > 1:
        notes.append(f"Skipped {counted(rows[0] - 1, 'row')} above the table in {name}.")
    head = [list(row) for row in zip(*(c[:HEAD_ROWS].to_pylist() for c in columns), strict=True)]
    stacked = _two_row_header(head) if header is not False else None
    header = bool(stacked) or _has_header(head) if header is None else header
    if header:
        titles, height = stacked or (head[0], 1)
        names = [title or f"unnamed {j}" for j, title in enumerate(titles, 1)]
        columns, rows = [cells[height:] for cells in columns], rows[height:]
    else:
        names = [f"column {j}" for j in range(1, len(columns) + 1)]
    return Table(name, columns_by_name(name, names, columns), rows, header, notes=notes)


def columns_by_name(file: str, names: list[str], columns: list[pa.Array]) -> dict[str, Column]:
    """Return the columns by name. A name that is used twice is refused."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{file} has several columns named {listed(repeated)}. Give each its own name in one "
            "header row or, if the first row is data, say that there is no header (header=False).",
            Remedy("header", {"The first row is data": False}),
        )
    return {name: Column(cells) for name, cells in zip(names, columns, strict=True)}


def find_start(rows: list[list[str]]) -> int:
    """Return the index of the header, or of the first row of data, among a file's first rows."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[::-1], default=(0,))[0]
    wide = [i for i, count in enumerate(filled) if count > usual / 2]
    data = next((i for i in wide if _is_data(rows[i])), len(rows))
    known = {i: _known_names(rows[i:]) for i in wide}
    candidates = [i for i in wide if i <= data or known[i] > 1]
    start = max(candidates, key=lambda i: (known[i], -i), default=0)
    if start >= 3 and (_two_row_header(rows[start - 3 :]) or ([], 0))[1] == 3:
        return start - 3  # so few columns that pandas' header rows are half empty
    names = list(filter(None, rows[start]))
    ambiguous = len(set(names)) < len(names) or "" in rows[start][1:]
    return start - 1 if start and ambiguous and _two_row_header(rows[start - 1 :]) else start


def _two_row_header(rows: list[list[str]]) -> tuple[list[str], int] | None:
    """Return the names and the height of a header whose first row has headings over the second.

    pandas names the columns of its index in a third row, which is otherwise empty.
    """
    if len(rows) < 3 or len({len(row) for row in rows[:3]}) > 1 or not any(rows[0][1:]):
        return None
    upper, lower, third = rows[:3]
    height = 3 if len(rows) > 3 and not any(map(all, zip(lower, third, strict=True))) else 2
    if height == 3:
        lower = [index or name for index, name in zip(third, lower, strict=True)]
    headings: list[str] = []  # a merged cell is written once, over its first column
    for cell in upper:
        headings.append(cell or "".join(headings[-1:]))
    second_names = len(set(headings)) < len(headings) or columns_named(lower, NAMES["bag"])
    if not second_names or _numbers(upper + lower) or not _numbers(rows[height]):
        return None
    names = [
        name
        if is_conventional_name(name) and lower.count(name) == 1
        else f"{heading} {name}".strip()
        for heading, name in zip(
            headings, (re.sub("^Unnamed: .*", "", n) for n in lower), strict=True
        )
    ]
    return (names, height) if len(set(names)) == len(names) else None


def _has_header(rows: list[list[str]]) -> bool:
    """Tell whether the first of these rows names the columns."""
    first, rest = rows[0], [row for row in rows[1:] if any(row)]
    names = [cell for cell in first if cell]
    if _known_names(rows) or (len(names) > 2 and names == [str(j) for j in range(len(names))]):
        return True
    below = [[row[j] for row in rest if j < len(row)] for j in range(len(first))]
    over_numbers = [
        cell
        for cell, cells in zip(first, below, strict=True)
        if cell.lower() not in MISSING_MARKS and _numbers(cells) > len(cells) / 2
    ]
    if over_numbers:
        return _numbers(over_numbers) <= len(over_numbers) / 2
    return not any(cell in cells for cell, cells in zip(first, below, strict=True))


def _is_data(row: list[str]) -> bool:
    return _numbers(row) >= sum(map(bool, row)) / 3 and not re.fullmatch(r"#\d", row[0])


def _numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _known_names(rows: list[list[str]]) -> int:
    """Count the cells of the first row that are usual column names, and do not recur below."""
    below = rows[2:] if len(rows) > 6 else rows[1:]  # TCGA's second header repeats some names
    return sum(
        cell[:1].isalpha()
        and is_conventional_name(cell)
        and not any(row[j : j + 1] == [cell] and row != rows[0] for row in below)
        for j, cell in enumerate(rows[0])
    )
