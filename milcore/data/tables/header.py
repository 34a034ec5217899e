"""Where a table starts below any titles, and whether its first row names the columns."""

import re
from collections import Counter

from milcore.data.labels.names import NAMES, is_known, matching
from milcore.data.tables.table import MISSING_MARKS

HEAD_ROWS = 60
_NUMBER = re.compile(r"[-−+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|inf)", re.IGNORECASE)


def find_start(rows: list[list[str]]) -> int:
    """Return the index of the header, or of the first row of data, among a file's first rows."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[::-1], default=(0,))[0]
    wide = [i for i, count in enumerate(filled) if count > usual / 2]
    data = next((i for i in wide if _is_data(rows[i])), len(rows))
    known = {i: _known_names(rows[i:]) for i in wide}
    candidates = [i for i in wide if i <= data or known[i] > 1]
    start = max(candidates, key=lambda i: (known[i], -i), default=0)
    names = list(filter(None, rows[start]))
    ambiguous = len(set(names)) < len(names) or "" in rows[start][1:]
    return start - 1 if start and ambiguous and stacked_names(rows[start - 1 :]) else start


def stacked_names(rows: list[list[str]]) -> tuple[list[str], int] | None:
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
    second_names = len(set(headings)) < len(headings) or matching(lower, NAMES["bag"])
    if not second_names or _numbers(upper + lower) or not _numbers(rows[height]):
        return None
    names = [
        name if is_known(name) and lower.count(name) == 1 else f"{heading} {name}".strip()
        for heading, name in zip(
            headings, (re.sub("^Unnamed: .*", "", n) for n in lower), strict=True
        )
    ]
    return (names, height) if len(set(names)) == len(names) else None


def has_header(rows: list[list[str]]) -> bool:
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
    """How many cells of the first row are usual column names, and not values seen below."""
    below = rows[2:] if len(rows) > 6 else rows[1:]  # TCGA's second header repeats some names
    return sum(
        cell[:1].isalpha()
        and is_known(cell)
        and not any(row[j : j + 1] == [cell] and row != rows[0] for row in below)
        for j, cell in enumerate(rows[0])
    )
