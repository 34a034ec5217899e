"""The files and options of recent uploads, kept so that their form can be reopened.

They lie in temporary files without a name, which vanish when they are dropped or the server stops.
"""

import pickle
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

from cachetools import FIFOCache

from milcore.data.limits import MAX_UPLOAD_BYTES
from milcore.library.store import Library
from milcore.ui.upload.files import ChosenFiles

_MOST_BYTES = 2 * MAX_UPLOAD_BYTES  # for all visitors together
_MOST_UPLOADS = 100  # each holds a file descriptor; a class has fewer students
_files: FIFOCache[tuple[Path, str], IO[bytes]] = FIFOCache(
    _MOST_BYTES, lambda file: max(file.tell(), _MOST_BYTES // _MOST_UPLOADS)
)
_lock = Lock()


def remember(library: Library, id: str, chosen: ChosenFiles, options: dict[str, Any]) -> None:
    """Keep what the data set `id` was read from, if there is room."""
    with suppress(OSError, ValueError):  # the disk is full, or the upload is too large to keep
        file = TemporaryFile()  # noqa: SIM115
        pickle.dump((chosen, options), file)
        file.flush()
        with _lock:
            _files[library.folder, id] = file


def find(library: Library, id: str) -> IO[bytes] | None:
    return _files.get((library.folder, id))


def read(file: IO[bytes]) -> tuple[ChosenFiles, dict[str, Any]]:
    with _lock:
        file.seek(0)
        return pickle.load(file)  # only this process has written it
