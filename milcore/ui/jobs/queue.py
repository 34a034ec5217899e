"""The server's queue of jobs, shared by all browsers."""

import logging
from collections.abc import Callable, Hashable
from threading import Condition, Thread
from typing import Any, Literal
from weakref import WeakValueDictionary

from cachetools import LRUCache
from joblib import cpu_count

from milcore.ui.jobs.job import Job, Task, perform
from milcore.ui.jobs.worker import Worker

# "quick" jobs take a second or two and run in a thread, which spares them a process's start-up.
# "long" jobs run in worker processes. "umap" has one process, which compiles UMAP only once.
Lane = Literal["quick", "long", "umap"]
_WIDTHS: dict[Lane, int] = {
    "quick": 1,
    "long": min(4, max(2, cpu_count() // 2)),
    "umap": 1,
}
_THREADS = max(1, cpu_count() // _WIDTHS["long"])  # for each worker
KEPT_BYTES, KEPT_JOBS = 512 * 1024**2, 64


class JobQueue:
    """First come, first served in each lane. Equal work is done once."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._waiting: dict[Lane, list[Job]] = {}
        self._known: WeakValueDictionary[Hashable, Job] = WeakValueDictionary()
        self._kept: LRUCache[Hashable, Job] = LRUCache(KEPT_BYTES, _weight)
        self._to_keep: set[Job] = set()

    def submit(
        self,
        key: tuple[Hashable, ...],
        task: Task,
        owner: str,
        lane: Lane,
        then: Callable[[Any], Any] | None = None,
        keep: bool = False,
    ) -> Job:
        """The job with this key, started if need be. With `keep` its result outlives its owners."""
        with self._changed:
            job = self._kept.get(key) or self._known.get(key)
            if job is None or (job.state != "done" and (job.unwanted.is_set() or not job.active)):
                job = self._known[key] = Job(key, task, then)
                if keep:
                    self._to_keep.add(job)
                if lane not in self._waiting:
                    for _ in range(_WIDTHS[lane]):
                        Thread(target=self._serve, args=(lane,), daemon=True).start()
                self._waiting.setdefault(lane, []).append(job)
                self._changed.notify_all()
            if job.active:
                job.owners.add(owner)
            return job

    def release(self, job: Job, owner: str) -> None:
        """Stop waiting for a job. It goes on if another browser still waits for it."""
        with self._changed:
            job.owners.discard(owner)
            if job.active and not job.owners:
                job.unwanted.set()
                for waiting in self._waiting.values():
                    if job in waiting:
                        waiting.remove(job)
                        self._to_keep.discard(job)
                        job.end("cancelled")

    def place(self, job: Job) -> int:
        """The job's place in its lane's queue, from 1; 0 once it has started."""
        with self._changed:
            return next((w.index(job) + 1 for w in self._waiting.values() if job in w), 0)

    def _serve(self, lane: Lane) -> None:
        worker = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting[lane])
                job = self._waiting[lane].pop(0)
                job.state = "running"
            try:
                if lane != "quick":
                    worker = worker if worker and worker.alive else Worker(_THREADS)
                    worker.run(job)
                elif job.task:
                    perform(job.task, job.receive, job.unwanted.is_set)
            except Exception as error:  # the lane must outlive any one job
                logging.getLogger(__name__).exception("A job could not be run")
                job.end("failed", f"The server could not run this ({type(error).__name__}).")
                if worker:
                    worker.close()
            with self._changed:
                if job in self._to_keep and job.state == "done" and job.size < KEPT_BYTES / 4:
                    self._kept[job.key] = job
                self._to_keep.discard(job)
            del job


def _weight(job: Job) -> int:
    return max(job.size, KEPT_BYTES // KEPT_JOBS)


QUEUE = JobQueue()
