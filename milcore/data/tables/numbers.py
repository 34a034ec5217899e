"""Columns read as numbers, with either decimal mark and any separator of thousands."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milcore.data import limits
from milcore.data.tables.table import MISSING_MARKS, Table
from milcore.errors import DataError, Remedy

_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_SPREADSHEET_ERROR = r"^#[a-z/0]+[!?]?$"
_GAP = r"[ '’\x{a0}\x{202f}\x{2009}]"
_SPACED = rf"^[-+]?\d{{1,3}}({_GAP}\d{{3}})+([.,]\d*)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_COMMAS = "Read the commas in the numbers of {} as decimal marks."
_OTHER = {".": ",", ",": "."}
# The numbers that can be read with each decimal mark. Indian thousands come in twos.
_WITH = {
    mark: rf"^[-+]?(\d*|[1-9]\d{{0,2}}([{other}]\d{{2,3}})*[{other}]\d{{3}})([{mark}]\d*)?"
    r"(e[-+]?\d+)?$"
    for mark, other in _OTHER.items()
}


def numbers_of(table: Table, names: list[str], decimal: str | None = None) -> np.ndarray:
    """Return (rows, len(names)) floats, NaN where a value is missing. Other text is refused.

    1,200 and 1.200 are read with the `decimal` mark, or else with the one that the other numbers
    of their column show, or else those of the table.
    """
    limits.check_cells(len(table.rows), len(names), table.name)
    values = np.empty((len(table.rows), len(names)))
    texts = {name: _tidy_digits(table[name].text) for name in names if table[name].floats is None}
    shown = {name: _marks(cells, table) for name, cells in texts.items()}
    doubt = decimal == "," or table.separator == ";" or any("," in own for own in shown.values())
    if doubt or any(_any(cells, _EITHER) for cells in texts.values()):
        plain = [name for name in names if name not in texts and not table[name].typed]
        shown |= {name: _marks(table[name].text, table) for name in plain}
        texts |= {
            n: _tidy_digits(table[n].text) for n in plain if doubt and _any(table[n].text, _EITHER)
        }
    usual = set().union(*shown.values())
    for j, name in enumerate(names):
        if name in texts:
            mark = decimal or _decimal(table, name, texts[name], shown[name] or usual)
            values[:, j] = _parse(table, name, texts[name], mark)
        else:
            values[:, j] = table[name].floats
    if "," in usual:
        table.notes.append(_COMMAS.format(table.name))
    return values


def _tidy_digits(cells: pa.Array) -> pa.Array:
    """Convert to lower case and plain digits, without spaces or apostrophes in thousands."""
    cells = pc.utf8_lower(cells)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pa.array([_ascii_digits(text) for text in cells.to_pylist()], pa.large_string())
    spaced = pc.match_substring_regex(cells, _SPACED)
    if pc.any(spaced).as_py():
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, _GAP, ""), cells)
    return cells


def _any(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _marks(cells: pa.Array, table: Table) -> set[str]:
    """Return the decimal marks of the cells that can be read in only one way."""
    if table.workbook:  # its numbers are written here with a point, whatever its texts have
        cells = cells.filter(pc.match_substring_regex(cells, r",|\..*\."))
    point, comma = (pc.match_substring_regex(cells, _WITH[mark]) for mark in ".,")
    only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, found in only.items() if pc.any(found).as_py()}


def _decimal(table: Table, name: str, cells: pa.Array, shown: set[str]) -> str:
    """Return the mark to read a column's 1,200 or 1.200 with. If nothing settles it, ask."""
    either = pc.match_substring_regex(cells, _EITHER)
    if len(shown) == 1 or not pc.any(either).as_py():
        return min(shown, default=".")
    marks = {
        mark for mark in ".," if pc.any(pc.match_substring(cells.filter(either), mark)).as_py()
    }
    # A file with semicolons is likely to have decimal commas. But numbers that have three
    # decimals throughout do not stand beside whole ones, as thousands do beside 950.
    semicolons = table.separator == ";"
    if not shown and len(marks) == 1 and not (semicolons and _any(cells, r"^-?\d+$")):
        if marks == {"."}:
            return "."
        if semicolons:
            table.notes.append(_COMMAS.format(table.name))
            return ","
    row = pc.index(either, True).as_py()
    text = cells[row].as_py()
    readings = {m: f"{float(text.replace(_OTHER[m], '').replace(',', '.')):g}" for m in ".,"}
    raise DataError(
        f"{table.place(row, name)}: {text!r} is {readings['.']} or {readings[',']}, as its mark "
        'may separate decimals or thousands. Say which is the decimal mark (decimal="." or ",").',
        Remedy("decimal", {f"{text} is {value}": mark for mark, value in readings.items()}),
    )


def _parse(table: Table, name: str, cells: pa.Array, decimal: str) -> np.ndarray:
    marked = pc.match_substring_regex(cells, r"\d")
    fits = {mark: pc.match_substring_regex(cells, _WITH[mark]) for mark in ".,"}
    for mark in (_OTHER[decimal], decimal):
        taken = fits[mark] if mark == decimal else pc.and_not(fits[mark], fits[decimal])
        if pc.any(taken := pc.and_(taken, marked)).as_py():
            plain = pc.replace_substring(pc.replace_substring(cells, _OTHER[mark], ""), ",", ".")
            cells = pc.if_else(taken, plain, cells)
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
            "number. Write numbers like -1234.5, without units, or give the column the role "
            "'ignore'.",
            Remedy("columns", {f"Ignore {name}": {name: "ignore"}}),
        )
    return pc.if_else(number, cells, "nan").cast(pa.float64()).to_numpy()


def _ascii_digits(text: str) -> str:
    """Convert full-width digits and the typographic minus. Powers such as 10² stay."""
    return "".join(normalize("NFKC", c) if "！" <= c <= "～" else c for c in text).replace("−", "-")
