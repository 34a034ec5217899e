"""CSV that is safe to open in a spreadsheet."""

import pandas as pd

from milcore.data.wording import as_cell


def to_csv(frame: pd.DataFrame) -> str:
    """Write `frame` without its index. Text that would run as a formula gets an apostrophe.

    Numbers are left alone, also those held as text, such as the class name "-1".
    """
    safe = frame.reset_index(drop=True).rename(columns=_safe)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_safe))
    # With this line ending, a cell that holds either of its characters is quoted.
    return safe.to_csv(index=False, lineterminator="\r\n")


def _safe(cell: object) -> object:
    return as_cell(cell) if isinstance(cell, str) else cell
