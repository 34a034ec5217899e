"""Where folds run: in this process, on this machine's cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from milcore.data.dataset import Dataset
from milcore.errors import DataError
from milcore.models.cost import MEMORY_BUDGET, Cost

T = TypeVar("T")
_STARTING = 2.5  # seconds for workers to start and import the engine, roughly
_CONNECTING = 10  # seconds to wait for a scheduler, and then for its first worker


def jobs_for(data: Dataset, costs: Sequence[Cost], n_jobs: int | None = None) -> int:
    """Decide how many folds to run at once.

    `n_jobs` or `joblib.parallel_config` decides if given. Otherwise use as many cores as memory
    allows, if that saves more time than starting the workers takes.
    """
    backend, configured = get_active_backend()
    if n_jobs is not None or configured is not None or not isinstance(backend, LokyBackend):
        return effective_n_jobs(n_jobs)
    if not costs:
        return 1
    each = max(cost.memory for cost in costs) + sum(bag.nbytes for bag in data.bags)
    jobs = max(1, min(cpu_count(), len(costs), int(MEMORY_BUDGET // each)))
    saved = sum(cost.seconds for cost in costs) * (1 - 1 / jobs)
    return effective_n_jobs(jobs) if saved > _STARTING else 1


def on_cores(
    work: Callable[..., T], data: Dataset, tasks: Sequence[tuple[Any, ...]], n_jobs: int
) -> Generator[T, None, None]:
    """Yield `work(data, *task)` of each task, as they finish."""
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    results = parallel(delayed(work)(data, *task) for task in tasks)
    try:
        for result in results:  # noqa: UP028, as `yield from` would close it before we do
            yield result
    except BrokenExecutor as error:
        raise DataError(
            "A worker process ended in the middle of a fold, perhaps for lack of memory. Run fewer "
            "folds at once, with --jobs or n_jobs."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # of the tasks that a cancel leaves undone
            results.close()


def on_cluster(
    work: Callable[..., T], data: Dataset, tasks: Sequence[tuple[Any, ...]], address: str
) -> Generator[T, None, None]:
    """Do as `on_cores`, on the workers of the Dask scheduler at `address`."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm import CommClosedError
    except ImportError:
        raise DataError("A cluster needs an extra: pip install 'mil-explorer[dask]'.") from None
    try:
        client = Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise DataError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:  # closing it withdraws the tasks that are left
        try:
            client.wait_for_workers(1, timeout=_CONNECTING)
        except TimeoutError:
            raise DataError(
                f"The cluster at {address} has no workers. Start one with `dask worker`."
            ) from None
        try:
            # Every worker gets the data, so that the others can take over from one that is lost.
            (sent,) = client.scatter([data], hash=False, broadcast=True)
            futures = [client.submit(work, sent, *task, pure=False) for task in tasks]
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except (KilledWorker, CancelledError, CommClosedError) as error:
            raise DataError(
                f"The cluster at {address} lost a worker or its scheduler in the middle of a fold, "
                "perhaps for lack of memory. See the cluster's log, and then try again."
            ) from error
