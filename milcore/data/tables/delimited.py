"""Cells of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from milcore.data import limits
from milcore.data.files.sources import SourceFile
from milcore.data.labels.names import is_conventional_name
from milcore.data.tables.grid import CELL_BYTES, HEAD_ROWS, find_start, table_from
from milcore.data.tables.table import Table
from milcore.errors import DataError

_HEAD_CHARACTERS = 2**23  # in which the header is sought: room for the widest table's
_QUOTED = re.compile(r'"[^"]*"')
_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since a comma can also be a decimal mark


def read_delimited(entry: SourceFile, header: bool | None) -> Table:
    """Read every cell as text, from the header or first row of data onwards."""
    name = str(entry.path)
    text, notes = entry.text()
    limits.check_instances(max(text.count("\n"), text.count("\r")) - 1, name)
    text, separator, head, first_lines = head_of(text)
    if not any(map(any, head)):
        raise DataError(f"{name} is empty. Check that the export finished.")
    start = find_start(head)
    width, skipped = len(head[start]), first_lines[start]
    if _omits_row_numbers(head[start:]):
        *above, rest = re.split(r"\r\n?|\n", text, maxsplit=skipped) if skipped else [text]
        text, width = "\n".join([*above, separator + rest]), len(head[start + 1])
    limits.check_cells(1, width, name)
    if entry.packed:
        limits.check_expansion(CELL_BYTES * text.count(separator), entry.packed, name)
    uneven: list[pyarrow.csv.InvalidRow] = []
    blank: list[int] = []

    def on_uneven(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(separator + " \t"):
            uneven.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    titles = [str(j) for j in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader((text if text.endswith(("\n", "\r")) else text + "\n").encode()),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=2**24, skip_rows=skipped, column_names=titles
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise
        raise DataError(
            f"{name}, row {uneven[0].number} ({uneven[0].text[:40]!r}): the number of "
            f"fields is {uneven[0].actual_columns}, but row {skipped + 1} has {width}. Remove the "
            "row if it is not data, add what is missing, or quote values that hold the separator."
        ) from error
    rows = np.setdiff1d(np.arange(len(cells) + len(blank)) + skipped + 1, blank)
    table = table_from(name, [column.combine_chunks() for column in cells.columns], rows, header)
    return replace(table, separator=separator, notes=notes + table.notes)


def head_of(text: str) -> tuple[str, str, list[list[str]], list[int]]:
    """Return the text with tabs for aligning spaces, its separator, and `_split` of its top."""

    def top(text: str) -> list[str]:
        return list(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=None), HEAD_ROWS))

    lines = top(text)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(lines, candidate))
    if _is_aligned(lines, separator):
        text, separator = _with_tabs(text), "\t"
    return text, separator, *_split(top(text), separator)


def _is_aligned(lines: list[str], separator: str) -> bool:
    """Tell whether spaces separate the fields, so that commas can only be within numbers."""
    regular = _regularity(lines, separator)
    if not regular:
        return True
    spaced = _with_tabs("".join(lines)).splitlines()
    if separator == "\t":  # some rows may need two tabs to reach the next column
        return _regularity(spaced, "\t") == sum(map(bool, spaced)) > regular
    loose = re.search(r"\D,|,\D", _QUOTED.sub("", "".join(lines[len(lines) // 2 :])))
    return separator == "," and not loose and _regularity(spaced, "\t") >= regular


def _with_tabs(text: str) -> str:
    """Replace each run of spaces and tabs between fields, outside quotes, with one tab."""
    text = re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]++(?=\r|$)", "", text)
    if '"' not in text:
        return re.sub(r"[ \t]+", "\t", text)
    return re.sub(r'("[^"\n]*")|[ \t]+', lambda match: match[1] or "\t", text)


def _omits_row_numbers(rows: list[list[str]]) -> bool:
    """Tell whether the header omits the column of row numbers, as R's and pandas' prints do."""
    below = [row for row in rows[1:] if any(row)]
    numbers = [row[0] for row in below]
    return (
        len(below) > 1
        and all(len(row) == len(rows[0]) + 1 > 2 and row[0].isdecimal() for row in below)
        and len(set(numbers)) == len(numbers)
        and any(map(is_conventional_name, rows[0]))
    )


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the index of each one's first line. A quoted cell may span lines."""
    reader = csv.reader(lines, delimiter=separator)
    rows, first_lines = [], [0]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        first_lines.append(reader.line_num)
    return rows, first_lines


def _regularity(lines: list[str], separator: str) -> int:
    """Count the lines that hold the separator equally often, outside quotes."""
    counts = Counter(_QUOTED.sub("", line).count(separator) for line in lines)
    del counts[0]
    return max(counts.values(), default=0)
