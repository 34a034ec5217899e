"""Phrases that notes and error messages share, and users' text in a spreadsheet's cell."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def listed(names: Iterable[object], limit: int = 5) -> str:
    """Return the first few names, and how many more there are.

    >>> listed("abcd", limit=2)
    'a, b and 2 more'
    """
    texts = [str(name)[:80] for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def join_with_and(names: Iterable[str]) -> str:
    """Return all of one or more names, as in "a, b and c"."""
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 bag" or "1,200 bags"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def natural_order(name: str) -> str:
    """Return a key that sorts cell2 before cell10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def format_probability(probability: float) -> str:
    """Return a percentage that never claims certainty.

    >>> format_probability(0.998)
    '99%'
    """
    return f"{min(probability, 0.99):.0%}"


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Numbers are left alone."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def from_cell(text: str) -> str:
    """Return the text that `as_cell` was given."""
    return text[1:] if as_cell(text[1:]) == text else text
