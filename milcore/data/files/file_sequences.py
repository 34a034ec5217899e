"""One array or one file's bytes per bag, kept in a file and read when asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from milcore.data.files.disk_bags import streamed
from milcore.errors import DataError

Item = TypeVar("Item")
_NONE, _BYTES, _ARRAY = range(3)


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
class Spilled(Sequence[bytes]):
    """Files as the uint8 arrays of a `Spill`, so that many large ones do not fill the memory."""

    arrays: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.arrays)

    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return Spilled(self.arrays[i])
        (content,) = (array.tobytes() for array in streamed([self.arrays[i]]))
        return content


def _npy(array: np.ndarray) -> bytes:
    """NumPy, given a real file, does not report a disk that fills at the last flush."""
    np.save(buffer := BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()


def take(items: Sequence[Item], indices: Sequence[int]) -> Sequence[Item]:
    """The chosen items, in that order. Those on disk stay unread."""
    if isinstance(items, FileSequence):
        return FileSequence(items.path, items.spans[np.asarray(indices, dtype=np.intp)])
    if isinstance(items, Spilled):
        return cast(Sequence[Item], Spilled(take(items.arrays, indices)))
    return [items[i] for i in indices]
