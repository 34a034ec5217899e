"""What data sets, runs and classes may be called. A name is never part of a path."""

from collections.abc import Iterable
from itertools import count
from unicodedata import category, normalize

from milcore.data.samples import SAMPLES
from milcore.errors import DataError

LONGEST = 100  # characters; a judgement, which keeps links and download names short


def clean_name(name: str) -> str:
    """Make one line of text, without control characters or halves of surrogate pairs."""
    line = "".join(" " if category(letter) in ("Cc", "Cs") else letter for letter in name)
    return " ".join(normalize("NFC", line).split())


def check_name(name: str) -> str:
    """Tidy a name that a user gave, and refuse one that is empty or too long."""
    if not 0 < len(name := clean_name(name)) <= LONGEST:
        raise DataError(f"A name needs from 1 to {LONGEST} characters.")
    return name


def unique_name(name: str, others: Iterable[str]) -> str:
    """Return `name`, with a number after it if it is taken, also by a sample."""
    taken = {*others, *SAMPLES, "own"}
    numbered = (f"{name[: LONGEST - len(str(n)) - 1]}-{n}" for n in count(2))
    return next(other for other in numbered if other not in taken) if name in taken else name
