"""CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def to_csv(frame: pd.DataFrame) -> str:
    """`frame` without its index. Text that would run as a formula gets a leading apostrophe.

    Numbers are left alone, also those held as text, such as the class name "-1".
    """
    safe = frame.reset_index(drop=True).rename(columns=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_as_text))
    # With this line ending, a cell that holds either of its characters is quoted.
    return safe.to_csv(index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
