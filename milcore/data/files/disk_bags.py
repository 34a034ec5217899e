"""Bags that are too many to hold in memory: written to a temporary file, and mapped from there."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from milcore.errors import DataError

HELD_BYTES = 256 * 1024**2  # of bags in memory: enough for every classic benchmark
_ALIGNMENT = 64  # bytes: a cache line


class NoTemporarySpace(DataError):
    """The folder for temporary files is full, or cannot be written to."""


@contextmanager
def temporary_space() -> Iterator[None]:
    """Explain a failure to write a temporary file."""
    try:
        yield
    except OSError as error:
        raise NoTemporarySpace(
            f"The features could not be written to {tempfile.gettempdir()} ({error.strerror}). "
            "Make room there, or name another folder in the environment variable TMPDIR."
        ) from error


class Spill:
    """Collects bags. Past `HELD_BYTES`, all go to a file that vanishes with the last of them."""

    def __init__(self) -> None:
        self._held: list[np.ndarray] = []
        self._held_bytes = 0
        self._places: list[tuple[int, tuple[int, ...], np.dtype]] = []
        self._file: IO[bytes] | None = None

    def add(self, bag: np.ndarray) -> None:
        self._held.append(bag)
        self._held_bytes += bag.nbytes
        if self._held_bytes <= HELD_BYTES:
            return
        with temporary_space():
            self._file = file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            for held in self._held:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                self._places.append((file.tell(), held.shape, held.dtype))
                file.write(np.ascontiguousarray(held).data)
            file.flush()
        self._held.clear()

    def bags(self) -> list[np.ndarray]:
        """The bags, in the order added. Call it once, at the end."""
        if self._file is None:
            return self._held
        with self._file as file:
            whole = np.asarray(np.memmap(file, mode="r+"))
        return [np.ndarray(shape, dtype, whole, at) for at, shape, dtype in self._places]


def all_finite(bag: np.ndarray) -> bool:
    """Tell whether no value is missing or infinite. NumPy is ten times slower on half precision."""
    if bag.dtype == np.float16:  # such a value has every bit of its exponent set
        return bool((bag.view(np.uint16) & 0x7FFF).max(initial=0) < 0x7C00)
    return bool(np.isfinite(bag).all())


def streamed(bags: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each bag in turn. A mapped file's pages are given back after use, so none stays resident."""
    for bag in bags:
        yield bag
        owner: object = bag
        while isinstance(owner, np.ndarray) and getattr(owner, "mode", None) != "c":
            owner = owner.base  # a copy-on-write map is left alone: it would lose its changes
        if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)
