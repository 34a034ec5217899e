"""The server's queue of jobs and its latest results, shared by all browsers."""

import logging
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from threading import Condition, Thread
from typing import Any
from weakref import WeakSet

from cachetools import LRUCache
from joblib import cpu_count

from milcore.errors import DataError
from milcore.library.jobs.job import Job, Message, Watcher, perform
from milcore.library.jobs.worker import Worker
from milcore.library.tasks.task import Lane, Task

_WIDTHS: dict[Lane, int] = {"quick": 1, "long": min(4, max(2, cpu_count() // 2)), "umap": 1}
KEPT_BYTES, KEPT_JOBS, SPARE_JOBS = 1024**3, 128, 24


class JobQueue:
    """Equal work is done once. In each lane, watched jobs go first, and in their order."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._active: dict[Hashable, Job] = {}  # in the order of arrival
        self._ended: LRUCache[Hashable, Job] = LRUCache(KEPT_BYTES, _weight)
        self._spare: LRUCache[Hashable, Job] = LRUCache(SPARE_JOBS)
        self._lanes: set[Lane] = set()
        self._workers: WeakSet[Worker] = WeakSet()
        self.forgotten = 0  # counts the calls of `forget`
        self.afterwards = ThreadPoolExecutor(1)  # runs each job's `then`

    def find(self, identity: Hashable) -> Job | None:
        with self._changed:
            if identity in self._spare:
                self._ended[identity] = self._spare.pop(identity)
            if job := self._active.get(identity) or self._ended.get(identity):
                job.spare = False
            return job

    def active(self) -> list[Job]:
        with self._changed:
            return list(self._active.values())

    def remember(self, identity: Hashable, result: Any) -> Job:
        """Hold a result that was read from disk as if its job had just ended."""
        job = Job(identity, None, state="done", result=result)
        job.ended.set()
        with self._changed:
            return self._ended.setdefault(identity, job)

    def submit(self, task: Task, watcher: Watcher | None = None, asked: bool = False) -> Job:
        """The job for this work, started unless it is done or under way."""
        lane = task.lane()
        with self._changed:
            job = self.find(task.identity)
            dying = job is not None and job.unwanted.is_set() and not job.yielding
            if job is None or (job.state != "done" and (dying or not job.active)):
                job = self._active[task.identity] = Job(task.identity, task, lane)
                if lane not in self._lanes:
                    self._lanes.add(lane)
                    for _ in range(_WIDTHS[lane]):
                        Thread(target=self._serve, args=(lane,), daemon=True).start()
            job.asked |= asked
            if watcher:
                job.watchers.add(watcher)
            self._make_room(lane)
            self._changed.notify_all()
            return job

    def submit_spare(self, task: Task) -> Job | None:
        """Start work that may be wanted soon, if it is new and quick. Until its result is looked
        for, that displaces only other spare ones."""
        with self._changed:
            identity = task.identity
            if self._spare.get(identity) or identity in self._active or identity in self._ended:
                return None
            if task.lane() != "quick":
                return None
            job = self.submit(task)
            job.spare = True
            return job

    def when_done(self, job: Job, key: Hashable, then: Callable[[Any], object]) -> None:
        """Call `then` with the result, off the page's thread, even if every page has left."""
        with self._changed:
            if job.active:
                job.then[key] = then
            elif job.state == "done":
                self.afterwards.submit(then, job.result)

    def cancel(self, job: Job, watcher: Watcher) -> None:
        """Stop waiting for a job. It goes on if another tab still waits for it."""
        with self._changed:
            job.watchers.discard(watcher)
            if job.active and not job.awaited:
                job.yielding = False
                job.unwanted.set()
                if job.state == "queued":
                    self._end(job, ("cancelled", None))

    def place(self, job: Job) -> int:
        """A job's place in its lane's queue, from 1; 0 once it has started."""
        with self._changed:
            self._make_room(job.lane)
            waiting = self._in(job.lane, "queued")
            return waiting.index(job) + 1 if job in waiting else 0

    def forget(self) -> None:
        """Drop the results that may hold bags, and end each worker once it is idle."""
        with self._changed:
            self._spare.clear()
            for identity, job in list(self._ended.items()):
                if job.lane != "umap":
                    del self._ended[identity]
            self.forgotten += 1
            self._changed.notify_all()

    def close(self) -> None:
        """End the worker processes and their children, as the server stops."""
        with self._changed:
            for job in self._in("long", "queued") + self._in("umap", "queued"):
                self._end(job, ("cancelled", None))
            workers = list(self._workers)
        for worker in workers:
            worker.kill()

    def _in(self, lane: Lane, state: str) -> list[Job]:
        jobs = (job for job in self._active.values() if (job.lane, job.state) == (lane, state))
        return sorted(jobs, key=lambda job: not job.watched)

    def _make_room(self, lane: Lane) -> None:
        """A job that nobody watches yields to one that somebody does."""
        staying = [job for job in self._in(lane, "running") if not job.unwanted.is_set()]
        room = _WIDTHS[lane] - sum(job.watched for job in self._in(lane, "queued"))
        for job in staying[max(0, room) :]:
            if job.task and job.task.yields and not job.watched:
                job.yielding = True
                job.unwanted.set()

    def _serve(self, lane: Lane) -> None:
        worker, forgotten = None, self.forgotten
        while True:
            if forgotten != self.forgotten:
                forgotten = self.forgotten
                if worker and lane == "long":
                    worker.close()
            with self._changed:
                if not (queued := self._in(lane, "queued")):
                    if forgotten == self.forgotten:
                        self._changed.wait()
                    continue
                job = queued.pop(0)
                if job.watchers and not (job.asked or job.watched):  # a slider has moved on
                    self._end(job, ("cancelled", None))
                    continue
                job.state, task = "running", job.task
                sharing = len(self._in(lane, "running") + self._in(lane, "queued"))
            assert task
            try:
                if lane == "quick":
                    state, given = perform(task, job.report, job.unwanted.is_set)
                else:
                    worker = worker if worker and worker.alive else Worker()
                    with self._changed:
                        self._workers.add(worker)
                    threads = max(1, cpu_count() // min(sharing, _WIDTHS[lane]))
                    state, given = worker.run(job, threads)
                outcome = state, task.received(given) if state == "done" else given
            except Exception as error:  # the lane must outlive any one job
                logging.getLogger(__name__).exception("A job could not be run")
                cause = type(error).__name__
                outcome = "failed", DataError(f"The server could not run this ({cause}).")
                if worker:
                    worker.close()
            with self._changed:
                self._end(job, outcome)
            job = task = outcome = given = None  # type: ignore[assignment]  # free them while idle

    def _end(self, job: Job, outcome: Message) -> None:
        state, given = outcome
        if state == "cancelled" and job.yielding and (job.asked or job.watched):
            job.state, job.yielding = "queued", False
            job.report(0, "Starting")
            job.unwanted.clear()
            self._changed.notify_all()
            return
        job.result, job.error = (given, None) if state == "done" else (None, given)
        job.state, job.task = state, None  # type: ignore[assignment]
        if self._active.get(job.identity) is job:
            del self._active[job.identity]
        if state != "cancelled":
            (self._spare if job.spare else self._ended)[job.identity] = job
        for then in job.then.values() if state == "done" else ():
            self.afterwards.submit(then, given)
        job.then.clear()
        job.ended.set()


def _weight(job: Job) -> int:
    return min(KEPT_BYTES // 3, max(job.size, KEPT_BYTES // KEPT_JOBS))


QUEUE = JobQueue()
