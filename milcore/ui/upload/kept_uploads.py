"""The files and options of recent loads, so that their form can be reopened without uploading.

They lie in temporary files without a name, which vanish when the server stops.
"""

import pickle
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import IO, Any

from milcore.data.limits import MAX_UPLOAD_BYTES

_MOST_BYTES = 2 * MAX_UPLOAD_BYTES  # for all visitors together
_MOST_LOADS = 100  # each holds a file descriptor; a class has fewer students
_KEPT: dict[Hashable, tuple[IO[bytes], int]] = {}
_LOCK = threading.Lock()


def keep(key: Hashable, value: Any) -> None:
    """Keep `value`, and forget the oldest ones past the limits. A full disk keeps nothing."""
    with suppress(OSError):
        file = tempfile.TemporaryFile()  # noqa: SIM115
        pickle.dump(value, file)
        file.flush()
        with _LOCK:
            _KEPT.pop(key, None)
            _KEPT[key] = file, file.tell()
            while len(_KEPT) > _MOST_LOADS or sum(n for _, n in _KEPT.values()) > _MOST_BYTES:
                _KEPT.pop(next(iter(_KEPT)))[0].close()


def has(key: Hashable) -> bool:
    return key in _KEPT


def recall(key: Hashable) -> Any:
    """Return what `keep` was given, or None. Only this process has written these files."""
    with _LOCK:
        if key not in _KEPT:
            return None
        file = _KEPT[key][0]
        file.seek(0)
        return pickle.load(file)
