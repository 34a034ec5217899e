"""One server's libraries: the owner's, one for each guest, and one for what `--data-dir` offers."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock

from cachetools import TTLCache, cachedmethod
from filelock import FileLock, Timeout

from milcore.errors import DataError
from milcore.library.folder import bytes_under
from milcore.library.store import Library

# For guests from other machines, by judgement: room for large uploads, for a day of teaching.
GUEST_BYTES, ALL_GUESTS_BYTES, GUEST_HOURS = 2 * 10**9, 20 * 10**9, 12
_PREFIX, _IN_USE = "milcore-guests-", "in-use.lock"


class UserLibraries:
    """The libraries of one server.

    Attributes:
        hosted: Whether guests may come from other machines. Their libraries are then temporary
            and bounded. Otherwise they are other browsers on this machine, whose work is kept.
        fallback_warning: Why the owner's library is a temporary one, if it is.
    """

    def __init__(self, home: Path, hosted: bool = False, data_dir: Path | None = None) -> None:
        self.hosted, self.data_dir, self.fallback_warning = hosted, data_dir, ""
        self._temporary: Path | None = None
        self._sizes: TTLCache = TTLCache(1, ttl=5)
        self._lock = Lock()
        self.owner = Library(home)
        try:
            self.key = self.owner.owner_key()
        except DataError as error:
            if home.is_dir() and os.access(home, os.W_OK):  # a newer library, or a full disk
                raise
            self.fallback_warning = (
                f"{error} Until then, your work is kept only while the app runs."
            )
            self.owner = Library(self._temporary_folder() / "owner")
            self.key = self.owner.owner_key()
        self.offered = Library(self.owner.folder / "offered")
        self._guests = (self._temporary_folder() if hosted else self.owner.folder) / "guests"
        self._guests.mkdir(0o700, exist_ok=True)

    def guest(self, cookie: str) -> Library:
        """Return a guest's library, which has no folder until its first write.

        On a full server its bound is 0, so it refuses writes and displaces nobody.
        """
        folder = self._guests / sha256(cookie.encode()).hexdigest()[:32]
        if not self.hosted:
            return Library(folder, beside=self.owner)
        with suppress(FileNotFoundError):
            os.utime(folder)
        sizes = self._guest_sizes()
        others = sum(sizes.values()) - sizes.get(folder, 0)
        return Library(folder, max(0, min(GUEST_BYTES, ALL_GUESTS_BYTES - others)), self.owner)

    def delete_guests_copies(self, id: str) -> None:
        """Delete what guests derived from the owner's data set `id`, and their runs on it."""
        for guest in (Library(folder) for folder in self._guests.iterdir() if folder.is_dir()):
            for entry in guest.entries():
                if entry.derived_from == id:
                    guest.delete(entry.id)
            if guest.holds_work_on(id):
                guest.delete(id)

    def expire(self) -> None:
        """Remove the temporary libraries of guests who have been away for `GUEST_HOURS`."""
        for folder in self._guests.iterdir() if self.hosted else ():
            if folder.stat().st_mtime < time.time() - GUEST_HOURS * 3600:
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        if self._temporary:
            self._in_use.release()
            shutil.rmtree(self._temporary, ignore_errors=True)

    @cachedmethod(lambda self: self._sizes, lock=lambda self: self._lock)
    def _guest_sizes(self) -> dict[Path, int]:
        return {folder: bytes_under(folder) for folder in self._guests.iterdir()}

    def _temporary_folder(self) -> Path:
        """Make this server's temporary folder, and remove those that killed servers left."""
        if self._temporary is None:
            for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_IN_USE}"):
                with suppress(Timeout, OSError):
                    with FileLock(lock, timeout=0):
                        pass
                    shutil.rmtree(lock.parent)
            self._temporary = Path(tempfile.mkdtemp(prefix=_PREFIX))
            self._in_use = FileLock(self._temporary / _IN_USE, thread_local=False)
            self._in_use.acquire()
        return self._temporary
