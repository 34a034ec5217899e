"""Nested lists and dicts of arrays, as a JSON index and one run of bytes that can be mapped.

In the index, a list is a list and every object has one key, which says what it stands for.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from milcore.data.files.disk_bags import stream_bags
from milcore.progress import Progress, silent

_ALIGNMENT = 16  # bytes: enough for every NumPy type
_KINDS = "biufUSMm"  # booleans, numbers, text and times; never Python objects


def write_arrays(tree: object, stem: Path, progress: Progress = silent) -> None:
    """Write `<stem>.json` and `<stem>.bin`. Equal trees give equal files."""
    index, arrays = index_tree(tree)
    stem.with_suffix(".json").write_bytes(index)
    with stem.with_suffix(".bin").open("wb") as file:
        write_content(arrays, file, progress)


def read_arrays(stem: Path, mapped: bool = True) -> Any:
    """Read the tree that was written. Mapped arrays are read-only, and are read when used."""
    path = stem.with_suffix(".bin")
    content = np.memmap(path, mode="r") if mapped else np.fromfile(path, np.uint8)
    return tree_of(stem.with_suffix(".json").read_bytes(), content)


def index_tree(tree: object) -> tuple[bytes, list[np.ndarray]]:
    """Return a tree's index, and its arrays in the order that `write_content` needs."""
    arrays: list[np.ndarray] = []
    end = 0

    def plain(value: Any) -> Any:
        nonlocal end
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": plain(list(value))}
        if isinstance(value, dict):
            return {"dict": [[plain(key), plain(item)] for key, item in value.items()]}
        if not isinstance(value, np.ndarray):
            raise TypeError(f"A {type(value).__name__} cannot be stored.")
        if value.dtype.kind not in _KINDS:
            return {"objects": plain(value.tolist())}
        arrays.append(value)
        start = end + -end % _ALIGNMENT
        end = start + value.nbytes
        return {"array": [value.dtype.str, value.shape, start]}

    return json.dumps(plain(tree)).encode("ascii"), arrays


def write_content(
    arrays: Sequence[np.ndarray], file: IO[bytes], progress: Progress = silent
) -> None:
    """Write the arrays' bytes, with no more than one of them in memory."""
    written, total = 0, sum(array.nbytes + _ALIGNMENT for array in arrays)
    for chunk in chunks(stream_bags(arrays)):
        progress(written / max(total, 1), "Keeping it in the library")
        written += file.write(chunk)


def chunks(arrays: Iterable[np.ndarray]) -> Iterator[bytes | memoryview]:
    """Yield the content of a `.bin` file: each array's bytes, after the padding that aligns it."""
    end = 0
    for array in arrays:
        yield bytes(-end % _ALIGNMENT)
        yield array.ravel().view(np.uint8).data
        end += -end % _ALIGNMENT + array.nbytes
    yield b"\0"  # an empty file cannot be mapped


def tree_of(index: bytes, content: np.ndarray) -> Any:
    """Rebuild a tree whose arrays are views of the uint8 `content`, or raise `ValueError`.

    Arrays may not overlap, so a small file cannot stand for a large tree.
    """
    end = 0

    def value(tagged: dict[str, Any]) -> Any:
        nonlocal end
        match tagged:
            case {"array": [str(name), shape, int(start)]}:
                dtype = np.dtype(name)
                if dtype.kind not in _KINDS or start < end or min(shape, default=0) < 0:
                    raise ValueError("an array is of an unknown type, or out of place")
                end = start + prod(map(int, shape)) * dtype.itemsize
                return np.asarray(content[start:end]).view(dtype).reshape(shape)
            case {"objects": items}:
                return np.array(items, dtype=object)
            case {"tuple": items}:
                return tuple(items)
        return dict(tagged["dict"])

    return json.loads(index, object_hook=value)
