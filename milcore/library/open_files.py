"""Closing the library's memory-mapped files, which stay open while anything refers to a bag."""

import gc
import sys

from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.fit import forget_shared_work


def release_open_files() -> None:
    """Empty every cache that may hold a data set or a run. All of it can be read again.

    An open file keeps its space after it is deleted, and Windows will not delete or replace it.
    The package's bounded function caches are found here, so that a new one cannot be forgotten.
    """
    QUEUE.forget()
    forget_shared_work()
    for name, module in list(sys.modules.items()):
        for member in list(vars(module).values()) if name.startswith("milcore.") else ():
            if callable(member) and _is_bounded_cache(member):
                member.cache_clear()
    gc.collect()


def _is_bounded_cache(function: object) -> bool:
    """Tell `lru_cache` and cachetools from `functools.cache`, which holds singletons."""
    parameters = getattr(function, "cache_parameters", None)
    return hasattr(function, "cache_clear") and (not parameters or bool(parameters()["maxsize"]))
