"""A data set's `marks.json`. A mark names its class as it was added, whatever it is called now."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter

from milcore.data.marks import Mark
from milcore.library.checked_json import read_checked, with_checksum
from milcore.library.entries import MARKS, Damaged

_MARK_LIST = TypeAdapter(tuple[Mark, ...])


class DamagedMarks(Damaged):
    """Only the marks cannot be read. Writing new ones repairs the data set."""


def encode_marks(marks: Iterable[Mark]) -> bytes:
    return with_checksum({"marks": list(marks)})


def read_marks(folder: Path, required: bool) -> tuple[Mark, ...]:
    """Read the marks in `folder`. Unless the file is `required`, no file means no marks."""
    if not required and not (folder / MARKS).exists():
        return ()
    try:
        stored = read_checked(folder / MARKS)
        return _MARK_LIST.validate_python(stored["marks"] if isinstance(stored, dict) else stored)
    except (OSError, ValueError, KeyError) as error:
        raise DamagedMarks(
            "The marks on this data set are damaged. Its bags and runs are intact. In the app you "
            "can restore the marks from a run, import them or clear them."
        ) from error
