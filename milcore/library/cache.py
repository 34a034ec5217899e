"""Results that can be computed again. Failing to keep or to find one is never an error."""

import os
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from milcore.errors import DataError
from milcore.library.entries import digest
from milcore.library.folder import Folder

MOST_BYTES = 2 * 1024**3  # of one library's cache; a judgement of what a laptop can spare


@dataclass(frozen=True)
class Cache:
    """One file per key: its value's CRC-32, then the value. The least recently used go first."""

    folder: Folder
    most_bytes: int = MOST_BYTES

    def get(self, key: str) -> bytes | None:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        self._touch(key)
        value = content[4:]
        return value if content[:4] == _checksum(value) else None

    def put(self, key: str, value: bytes) -> None:
        """Store a value, and evict the least recently used if the cache is then too large."""
        size = len(value) + 4
        if size > self.most_bytes:
            return
        with suppress(DataError), self.folder.locked():
            if (used := self.size()) + size > self.most_bytes:
                # A tenth is left free, so that the files are not listed again for the next value.
                used = self.trim(min(self.most_bytes - size, self.most_bytes * 9 // 10))
            self._record_size(used + size)  # first, so that a crash leaves it too high, not too low
            self.folder.write(self._path(key), _checksum(value) + value, durable=False)
            self._touch(key)

    __setitem__ = put

    def size(self) -> int:
        """Return an upper bound on the bytes held, which `trim` makes exact."""
        try:
            return int(self._size_file.read_bytes())
        except (OSError, ValueError):
            return sum(size for _, size, _ in self._files())

    def trim(self, most_bytes: int) -> int:
        """Drop values until no more than `most_bytes` are left. Needs the folder locked."""
        files = sorted(self._files(), reverse=True)
        used = sum(size for _, size, _ in files)
        while files and used > most_bytes:
            _, size, path = files.pop()
            with suppress(PermissionError):  # on Windows, while it is being read
                path.unlink(missing_ok=True)
                used -= size
        self._record_size(used)
        return used

    @property
    def _size_file(self) -> Path:
        return self.folder.path / "cache" / "cached-bytes"

    def _record_size(self, used: int) -> None:
        self.folder.write(self._size_file, b"%d" % used, durable=False)

    def _path(self, key: str) -> Path:
        return self.folder.path / "cache" / f"{digest(key)}.cached"

    def _touch(self, key: str) -> None:
        with suppress(OSError):  # the file system's own clock is too coarse to order by
            os.utime(self._path(key), ns=(time.time_ns(),) * 2)

    def _files(self) -> list[tuple[int, int, Path]]:
        """List each file's time of last use, size and path."""
        files = []
        for path in (self.folder.path / "cache").glob("*.cached"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        return files


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
