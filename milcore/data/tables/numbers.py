"""Columns read as numbers, with a decimal point or a decimal comma."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milcore.data import limits
from milcore.data.tables.table import MISSING_MARKS, Table
from milcore.errors import DataError

_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_SPREADSHEET_ERROR = r"^#[a-z/0]+[!?]?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+$"


def numbers_of(table: Table, names: list[str]) -> np.ndarray:
    """(rows, len(names)) floats, NaN where a value is missing. Other text is refused."""
    limits.check_cells(len(table.rows), len(names), table.name)
    values = np.empty((len(table.rows), len(names)))
    untidy = []
    for j, name in enumerate(names):
        if (floats := table[name].floats) is None:
            untidy.append(j)
        else:
            values[:, j] = floats
    comma = bool(untidy) and _has_decimal_commas(table, names)
    if comma:
        untidy = [j for j, name in enumerate(names) if not table[name].typed]
        table.notes.append(f"Read the commas in the numbers of {table.name} as decimal marks.")
    for j in untidy:
        values[:, j] = _parse(table, names[j], comma)
    return values


def _has_decimal_commas(table: Table, names: list[str]) -> bool:
    """Commas are decimal marks if they outnumber points, unless all could mark thousands."""
    texts = pa.chunked_array(
        [table[name].cells for name in names if not table[name].typed], pa.large_string()
    )
    with_comma = texts.filter(pc.match_substring(texts, ","))
    if len(with_comma) <= pc.sum(pc.match_substring(texts, ".")).as_py():
        return False
    thousands = pc.all(pc.match_substring_regex(with_comma, _THOUSANDS)).as_py()
    return table.separator == ";" or not thousands


def _parse(table: Table, name: str, comma: bool) -> np.ndarray:
    cells = pc.utf8_lower(table[name].text)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        texts = [_ascii_digits(text) for text in cells.to_pylist()]
        cells = pa.array(texts, pa.large_string())
    if comma:
        # A point beside decimal commas may mark thousands, so it must not parse.
        cells = pc.replace_substring_regex(cells, r"\.(\d)", r"'\1")
        cells = pc.replace_substring(cells, ",", ".")
    for word, digit in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(cells, word), digit, cells)
    number = pc.match_substring_regex(cells, _NUMBER)
    missing = pc.or_(
        pc.is_in(cells, pa.array([*MISSING_MARKS, "-nan"])),
        pc.match_substring_regex(cells, _SPREADSHEET_ERROR),
    )
    row = pc.index(pc.or_(number, missing), False).as_py()
    if row >= 0:
        raise DataError(
            f"{table.place(row, name)}: {table[name].text[row].as_py()[:40]!r} is not a plain "
            "number. Write numbers like -1234.5, without units or thousands separators and with "
            "one kind of decimal mark throughout, or give the column the role 'ignore'."
        )
    return pc.if_else(number, cells, "nan").cast(pa.float64()).to_numpy()


def _ascii_digits(text: str) -> str:
    """Full-width digits and the typographic minus in plain form. Powers such as 10² stay."""
    return "".join(normalize("NFKC", c) if "！" <= c <= "～" else c for c in text).replace("−", "-")
