"""Phrases that notes and error messages share."""

from collections.abc import Iterable


def listed(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, and how many more there are.

    >>> listed("abcd", limit=2)
    'a, b and 2 more'
    """
    texts = [str(name)[:80] for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 bag" or "1,200 bags"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
