"""The threads that compute the features of pictures, tiles and sentences."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_MOST_THREADS = 4  # each may hold a decoded image of 100 megapixels


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a thread per core. BLAS gets one, since its idle threads would spin against these."""
    pool = ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1))
    with threadpool_limits(1):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
