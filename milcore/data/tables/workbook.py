"""Cells of an Excel workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from milcore.data import limits
from milcore.data.files.sources import SourceFile
from milcore.data.labels.names import is_conventional_name
from milcore.data.tables.grid import CELL_BYTES, HEAD_ROWS, find_start, table_from
from milcore.data.tables.table import UNCOMPUTED, Table

_LAST_ROW = 2**20  # of any sheet: Excel's limit
_TITLE_ROWS = 2000  # rows within which a table must start. A judgement
_GAP = 32  # so many empty columns end a table. A judgement
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")  # its namespaces
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_workbook(entry: SourceFile, header: bool | None) -> Table:
    """Read as text the visible sheet that looks most like a table of bags."""
    content, name = entry.read(), str(entry.path)
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = archive.infolist()
    limits.check_files(len(members), unpacked := sum(m.file_size for m in members), name)
    limits.check_expansion(unpacked, len(content), name)
    if "_rels/.rels" in archive.namelist() and _STRICT.search(archive.read("_rels/.rels")):
        content = _transitional(archive)
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    heads = {sheet: _head(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    sheet = max(heads, key=lambda sheet: _sheet_rank(heads[sheet]))
    notes = []
    if len(heads) > 1:
        notes.append(
            f"Read the sheet {sheet.title}, one of {len(heads)} in {entry.path}. "
            "To read another, save it as a file of its own."
        )
    width, budget = _width(heads[sheet]), limits.Budget(entry.size, name)
    if any(any(row[width + _GAP :]) for row in heads[sheet]):
        notes.append(f"Ignored the cells of {name} that lie far to the right of its table.")
    rows = {}
    for number, row in _filled_rows(sheet, _LAST_ROW, width + _GAP):
        budget.spend(CELL_BYTES * len(row))
        rows[number] = list(map(_text, row))
    if any(_FORMULA.search(archive.read(m)) for m in members if "worksheets/" in m.filename):
        _mark_uncomputed(rows, content, sheet, width + _GAP)
    start = find_start(list(islice(rows.values(), HEAD_ROWS)))
    limits.check_cells(len(rows), width, name)
    cells = zip(*islice(rows.values(), start, None), strict=True)
    columns = [pa.array(column, pa.large_string()) for column in cells]
    table = table_from(name, columns, np.array(list(rows)[start:], dtype=int), header)
    return replace(table, workbook=True, notes=notes + table.notes)


def _transitional(archive: zipfile.ZipFile) -> bytes:
    """Convert a Strict Open XML workbook, which for our purposes differs only in its namespaces."""
    with zipfile.ZipFile(converted := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            part = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name))
            copy.writestr(name, part)
    return converted.getvalue()


def _filled_rows(sheet: Any, last: int, width: int | None) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Yield the number and values of each row that has any. A coloured cell may be empty."""
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    empty = None
    for number, row in enumerate(islice(sheet.iter_rows(max_col=width, values_only=True), last), 1):
        if row is empty or row.count(None) == len(row):
            empty = row
        else:
            yield number, row


def _head(sheet: Any) -> list[list[str]]:
    return [
        list(map(_text, row))
        for _, row in islice(_filled_rows(sheet, _TITLE_ROWS, None), HEAD_ROWS)
    ]


def _sheet_rank(head: list[list[str]]) -> tuple[bool, bool]:
    """Rank a sheet by whether its header has usual names, and whether it has anything."""
    header = head[find_start(head)] if head else []
    return sum(map(bool, header)) > 1 and any(map(is_conventional_name, header)), any(header)


def _width(head: list[list[str]]) -> int:
    """Find the last column of the table. What lies far to its right is a remark."""
    used = sorted({j for row in head for j, cell in enumerate(row, 1) if cell}) or [1]
    return next((j for j, following in pairwise(used) if following - j > _GAP), used[-1])


def _mark_uncomputed(rows: dict[int, list[str]], content: bytes, sheet: Any, width: int) -> None:
    """Mark the formulas that no spreadsheet has calculated, as in a file that a script wrote.

    openpyxl stores no value for them. XlsxWriter stores 0, and asks for a calculation on opening.
    """
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    formulas = {
        (number, j)
        for number, row in _filled_rows(book[sheet.title], _LAST_ROW, width)
        for j, cell in enumerate(row)
        if number in rows and cell is not None and _text(cell) != rows[number][j]
    }
    stored = {rows[number][j] for number, j in formulas}
    if stored == {"0"} and book.calculation.fullCalcOnLoad:
        lacking = formulas
    elif "" in stored:  # a formula that gives empty text has the type of text
        cells = enumerate(islice(sheet.iter_rows(max_col=width), max(rows)), 1)
        lacking = {
            (number, j)
            for number, row in cells
            if number in rows
            for j, cell in enumerate(row)
            if (number, j) in formulas and cell.value is None and cell.data_type == "n"
        }
    else:
        return
    for number, j in lacking:
        rows[number][j] = UNCOMPUTED


def _text(cell: object) -> str:
    """Write a cell as text. The number 1.234 becomes 1.2340, which cannot be taken for 1,234."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text
    return "" if cell is None else str(cell).strip()
