"""The library's folder, and the only ways in which it changes.

Everything is written in `drafts/` and then renamed into place, and is renamed back there to be
deleted. So a reader needs no lock, and a writer that dies leaves nothing but a draft.

Windows refuses to replace, rename or delete what a reader has open. So those steps are retried,
and a data set is deleted by a marker first, and its files as soon as they are free.
"""

import errno
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from milcore.errors import DataError

T = TypeVar("T")

FORMAT, VERSION = "milcore-library", 2
DELETED = ".deleted"  # the suffix of the marker beside a deleted data set's folder
_MARKER, _LOCK = "library.json", "library.lock"
_SUBFOLDER = "milcore-library"
_DRAFT = re.compile(r"milcore-[0-9a-f]{16}\.(draft|lock)")
_RETRY_SECONDS = 0.02  # between attempts; a reader holds a small file for far less


class OutOfSpace(DataError):
    """The disk, or a guest's space, is full. What was kept before is unchanged."""


@dataclass(frozen=True)
class Folder:
    """A library's folder, whose files are replaced and deleted atomically."""

    path: Path

    @classmethod
    def at(cls, path: Path) -> "Folder":
        """Use `path` if it is a library, empty or absent. Among other files, use a subfolder."""
        try:
            names = {child.name for child in path.iterdir()}
        except OSError:
            return cls(path)
        ours = not names or _LOCK in names or cls(path)._version()
        return cls(path if ours else path / _SUBFOLDER)

    def check_version(self) -> int:
        """Refuse a newer library. A damaged marker hides nothing: each entry is checked itself."""
        version = self._version()
        if version > VERSION:
            raise DataError(
                f"The library in {self.path} has format {version}, from a newer MIL Explorer, and "
                f"this one reads up to format {VERSION}. Upgrade, or name another folder with "
                "--home."
            )
        return version

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Take the write lock, which excludes other threads and processes. Not re-entrant."""
        version = self.check_version()
        with self._as_data_errors():
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            with _lock(self.path / _LOCK):
                (self.path / "drafts").mkdir(0o700, exist_ok=True)
                self._sweep()
                if version < VERSION:
                    marker = json.dumps({"format": FORMAT, "version": VERSION}).encode()
                    with suppress(OSError):  # on a full disk, deleting must still work
                        self.write(self.path / _MARKER, marker)
                yield

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Make an empty folder to fill without the lock. It is removed unless it is `put`."""
        draft = self._new_draft()
        with self._as_data_errors(), ExitStack() as held:
            with self.locked():
                held.callback(_remove, draft.with_suffix(".lock"))
                held.enter_context(_lock(draft.with_suffix(".lock")))
                held.callback(_remove, draft)
                draft.mkdir(0o700)
            yield draft

    def write(self, target: Path, content: bytes, durable: bool = True) -> None:
        """Replace a small file in one step. Like `put` and `discard`, it needs `locked`."""
        draft = self._new_draft()
        try:
            draft.touch(0o600)
            draft.write_bytes(content)
            if durable:
                sync(draft)
            self.put(draft, target, durable)
        finally:
            _remove(draft)

    def put(self, draft: Path, target: Path, durable: bool = True) -> None:
        """Rename a draft into its place."""
        for parent in reversed(target.relative_to(self.path).parents):
            (self.path / parent).mkdir(0o700, exist_ok=True)
        retry_while_in_use(lambda: draft.replace(target))
        if durable:
            sync(target.parent)

    def discard(self, path: Path) -> None:
        """Delete in one step, also on a full disk."""
        with suppress(FileNotFoundError):
            _remove(retry_while_in_use(lambda: path.rename(self._new_draft())))

    def delete(self, folder: Path) -> None:
        """Delete a data set. Files that are still open go with the first write after they close."""
        try:
            folder.with_suffix(DELETED).touch(0o600)
        except OSError:  # not even room for an empty file
            self.discard(folder)
        self._sweep()

    def _version(self) -> int:
        """Read the format's number, or 0 if there is no intact marker."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            marker = json.loads((self.path / _MARKER).read_bytes())
            if marker["format"] == FORMAT:
                return int(marker["version"])
        return 0

    def _new_draft(self) -> Path:
        return self.path / "drafts" / f"milcore-{secrets.token_hex(8)}.draft"

    def _sweep(self) -> None:
        """Remove deleted data sets, and the drafts of dead writers, whose locks are free."""
        for marker in (self.path / "data").glob(f"*{DELETED}"):
            with suppress(OSError):
                marker.with_suffix("").rename(self._new_draft())
        for draft in (self.path / "drafts").iterdir():
            if not _DRAFT.fullmatch(draft.name):
                continue
            lock = draft.with_suffix(".lock")
            with suppress(Timeout):
                if lock.exists():
                    with _lock(lock, timeout=0):
                        pass
                _remove(draft)

    @contextmanager
    def _as_data_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise OutOfSpace(
                    "The library's disk is full, so this was not kept. Free some space, or delete "
                    "a data set or a run, and try again."
                ) from error
            raise DataError(
                f"The library in {self.path} cannot be written to ({error.strerror or error}). "
                "Check that folder, or name another with --home."
            ) from error


def retry_while_in_use(action: Callable[[], T], attempts: int = 100) -> T:
    """Call `action`, and again while another program's use of the file makes Windows refuse it."""
    for _ in range(attempts - 1):
        with suppress(PermissionError):
            return action()
        time.sleep(_RETRY_SECONDS)
    return action()


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, would survive a power cut."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # FAT, and some network drives, have no hard links
        shutil.copy(source, target)


def bytes_under(*folders: Path) -> int:
    """Add up the sizes of the files in these folders. One with several hard links counts once."""
    sizes = {}
    for parent, _, names in (level for folder in folders for level in os.walk(folder)):
        for name in names:
            with suppress(FileNotFoundError):
                status = Path(parent, name).stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def _lock(path: Path, timeout: float = -1) -> FileLock:
    return FileLock(path, timeout, mode=0o600, poll_interval=0.005)


def _remove(path: Path) -> None:
    """Remove a draft. What is still open stays for a later sweep."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
