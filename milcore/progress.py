"""How long work reports on itself.

A progress callback takes the fraction done and a short phrase. It cancels the work by raising
`milcore.Cancelled`.
"""

from collections.abc import Callable

Progress = Callable[[float, str], None]


def silent(fraction: float, message: str) -> None:
    """Ignore a report, for callers that do not listen."""


def portion(progress: Progress, index: int, count: int, message: str | None = None) -> Progress:
    """Return a callback for part `index` of `count` equal parts, perhaps with its own message."""
    return lambda fraction, inner: progress((index + fraction) / count, message or inner)


def span(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback for the part of the work from fraction `start` to fraction `end`."""
    return lambda fraction, message: progress(start + fraction * (end - start), message)
