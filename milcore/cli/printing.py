"""What the commands print besides their messages."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from milcore.progress import Progress


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def print_file(text: str) -> None:
    """Print a file's content with its own line endings, and as UTF-8 if it is redirected."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    print(text, end="")


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Yield a callback that updates one line of a terminal, and clear that line at the end."""

    def show(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{line:<40}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda fraction, message: show(f"{fraction:4.0%} {message}")
    finally:
        show("")
