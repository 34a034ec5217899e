"""Arrays and pictures that are too many to hold in memory: kept in a file, and read on demand."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import numpy as np

from milcore.errors import DataError

MOST_BYTES_IN_MEMORY = 256 * 1024**2  # of bags in memory: enough for every classic benchmark
_ALIGNMENT = 64  # bytes: a cache line
Item = TypeVar("Item")
_NONE, _BYTES, _ARRAY = range(3)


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


class SpooledArrays:
    """Collects arrays in memory or, past `MOST_BYTES_IN_MEMORY`, in a temporary file."""

    def __init__(self) -> None:
        self._held: list[np.ndarray] = []
        self._held_bytes = 0
        self._places: list[tuple[int, tuple[int, ...], np.dtype]] = []
        self._file: IO[bytes] | None = None

    def add(self, bag: np.ndarray) -> None:
        self._held.append(bag)
        self._held_bytes += bag.nbytes
        if self._held_bytes <= MOST_BYTES_IN_MEMORY:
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
        """Return the bags, in the order added. Call it once, at the end."""
        if self._file is None:
            return self._held
        with self._file as file:
            whole = np.asarray(np.memmap(file, mode="r+"))
        return [np.ndarray(shape, dtype, whole, at) for at, shape, dtype in self._places]


def spool_bags(bags: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Collect bags as a `SpooledArrays` does: in memory, or in a file if they are too large."""
    spooled = SpooledArrays()
    for bag in bags:
        spooled.add(bag)
    return spooled.bags()


def all_finite(bag: np.ndarray) -> bool:
    """Tell whether no value is missing or infinite. NumPy is ten times slower on half precision."""
    if bag.dtype == np.float16:  # such a value has every bit of its exponent set
        return bool((bag.view(np.uint16) & 0x7FFF).max(initial=0) < 0x7C00)
    return bool(np.isfinite(bag).all())


def stream_bags(bags: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield each bag, and then release its pages if it is mapped from a file."""
    for bag in bags:
        yield bag
        owner: object = bag
        while isinstance(owner, np.ndarray) and getattr(owner, "mode", None) != "c":
            owner = owner.base  # a copy-on-write map is left alone: it would lose its changes
        if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)


@dataclass(frozen=True, eq=False)
class FileSequence(Sequence[Any]):
    """Items of the file at `path`. A row of `spans` has an item's start, its end and its type."""

    path: Path
    spans: np.ndarray

    @classmethod
    def write(cls, path: Path, items: Iterable[np.ndarray | bytes | None]) -> "FileSequence":
        """Write the items one at a time, and their spans beside them."""
        spans = []
        with path.open("wb") as file:
            for item in items:
                start, kind = file.tell(), _NONE
                if isinstance(item, np.ndarray):
                    kind = _ARRAY
                    file.write(_npy(item))
                elif item is not None:
                    kind = _BYTES
                    file.write(item)
                spans.append((start, file.tell(), kind))
        path.with_suffix(".npy").write_bytes(_npy(np.array(spans, dtype=np.int64).reshape(-1, 3)))
        return cls.open(path)

    @classmethod
    def open(cls, path: Path) -> "FileSequence":
        spans = np.load(path.with_suffix(".npy"))
        if spans[:, 1].max(initial=0) != path.stat().st_size:
            raise DataError(f"{path} is not of the length that was written.")
        return cls(path.resolve(), spans)

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return FileSequence(self.path, self.spans[i])
        start, stop, kind = self.spans[i].tolist()
        if kind == _NONE:
            return None
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                content = file.read(stop - start)
            return content if kind == _BYTES else np.load(BytesIO(content))
        except (OSError, ValueError, EOFError) as error:
            raise DataError(f"{self.path} is damaged or gone. Add the data again.") from error


@dataclass(frozen=True, eq=False)
class SpooledFiles(Sequence[bytes]):
    """Files as uint8 `SpooledArrays`, so that many large ones do not fill the memory."""

    arrays: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.arrays)

    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return SpooledFiles(self.arrays[i])
        (content,) = (array.tobytes() for array in stream_bags([self.arrays[i]]))
        return content


def _npy(array: np.ndarray) -> bytes:
    """Encode an array. Given a real file, NumPy would miss a disk that fills at the last flush."""
    np.save(buffer := BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()


def take(items: Sequence[Item], indices: Sequence[int]) -> Sequence[Item]:
    """Return the chosen items, in that order. Those on disk stay unread."""
    if isinstance(items, FileSequence):
        return FileSequence(items.path, items.spans[np.asarray(indices, dtype=np.intp)])
    if isinstance(items, SpooledFiles):
        return cast(Sequence[Item], SpooledFiles(take(items.arrays, indices)))
    return [items[i] for i in indices]
