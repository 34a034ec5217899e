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
from milcore.library.jobs.job import Job, Message, Watcher, run_and_report
from milcore.library.jobs.worker import Worker
from milcore.library.tasks.task import Lane, Task

# Jobs that run at once in each lane. Two long ones let a fit pass a comparison that takes minutes.
_WIDTHS: dict[Lane, int] = {"quick": 1, "long": min(4, max(2, cpu_count() // 2)), "umap": 1}
# Bounds on the results held in memory, by judgement: enough for a class of 30 on one laptop.
KEPT_BYTES, KEPT_JOBS = 1024**3, 128
SPARE_JOBS = 24  # prefetched results: about every value of two methods' sliders


class JobQueue:
    """Equal work is done once. In each lane, watched jobs go first, and in their order."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._active: dict[Hashable, Job] = {}  # in the order of arrival
        self._ended: LRUCache[Hashable, Job] = LRUCache(KEPT_BYTES, _weight)
        self._spare: LRUCache[Hashable, Job] = LRUCache(SPARE_JOBS)
        self._lanes: set[Lane] = set()
        self._workers: WeakSet[Worker] = WeakSet()
        self._idle: dict[Lane, list[Worker]] = {lane: [] for lane in _WIDTHS}  # the latest last
        self.forgotten = 0  # counts the calls of `forget`
        self.afterwards = ThreadPoolExecutor(1)  # runs each job's `callbacks`

    def find(self, identity: Hashable) -> Job | None:
        """Return the job that is under way or has ended, which then no longer counts as spare."""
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
        """Return the job for this task, and start it unless it is done or under way."""
        lane = task.lane()
        with self._changed:
            job = self.find(task.identity)
            dying = job is not None and job.unwanted.is_set() and not job.preempted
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
        """Start a task that may be wanted soon, if it is new and quick.

        Until somebody looks for its result, that can evict only other spare results.
        """
        with self._changed:
            identity = task.identity
            if self._spare.get(identity) or identity in self._active or identity in self._ended:
                return None
            if task.lane() != "quick":
                return None
            job = self.submit(task)
            job.spare = True
            return job

    def when_done(self, job: Job, key: Hashable, callback: Callable[[Any], object]) -> None:
        """Call `callback` with the result, off the page's thread, even if every page has left."""
        with self._changed:
            if job.active:
                job.callbacks[key] = callback
            elif job.state == "done":
                self.afterwards.submit(callback, job.result)

    def cancel(self, job: Job, watcher: Watcher) -> None:
        """Stop waiting for a job. It goes on if another tab still waits for it."""
        with self._changed:
            job.watchers.discard(watcher)
            if job.active and not job.awaited:
                job.preempted = False
                job.unwanted.set()
                if job.state == "queued":
                    self._end(job, ("cancelled", None))

    def place(self, job: Job) -> int:
        """Return a job's place in its lane's queue, from 1, or 0 once it has started."""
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
            while self._idle["long"]:
                self._idle["long"].pop().close()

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
        """Stop running jobs that nobody watches, if a watched job waits for their place."""
        staying = [job for job in self._in(lane, "running") if not job.unwanted.is_set()]
        room = _WIDTHS[lane] - sum(job.watched for job in self._in(lane, "queued"))
        for job in staying[max(0, room) :]:
            if job.task and job.task.yields and not job.watched:
                job.preempted = True
                job.unwanted.set()

    def _serve(self, lane: Lane) -> None:
        while True:
            self._run(self._next(lane))

    def _next(self, lane: Lane) -> Job:
        """Wait for a job that is still wanted, and mark it as running."""
        with self._changed:
            while True:
                job = self._changed.wait_for(lambda: self._in(lane, "queued"))[0]
                if job.asked or job.watched or not job.watchers:
                    job.state = "running"
                    return job
                self._end(job, ("cancelled", None))  # its slider has moved on

    def _run(self, job: Job) -> None:
        assert job.task
        try:
            if job.lane == "quick":
                state, given = run_and_report(job.task, job.report, job.unwanted.is_set)
            else:
                state, given = self._run_in_worker(job)
            outcome = state, job.task.received(given) if state == "done" else given
        except Exception as error:  # the lane must outlive any one job
            logging.getLogger(__name__).exception("A job could not be run")
            cause = type(error).__name__
            outcome = "failed", DataError(f"The server could not run this ({cause}).")
        with self._changed:
            self._end(job, outcome)

    def _run_in_worker(self, job: Job) -> Message:
        """Use the worker that was last in use, which has the last fit's intermediate results."""
        with self._changed:
            idle, forgotten = self._idle[job.lane], self.forgotten
            sharing = len(self._in(job.lane, "running") + self._in(job.lane, "queued"))
            worker = idle.pop() if idle else None
        worker = worker if worker and worker.alive else Worker()
        with self._changed:
            self._workers.add(worker)
        try:
            outcome = worker.run(job, max(1, cpu_count() // min(sharing, _WIDTHS[job.lane])))
        except Exception:
            worker.close()
            raise
        with self._changed:
            if job.lane == "long" and forgotten != self.forgotten:
                worker.close()
            elif worker.alive:
                idle.append(worker)
        return outcome

    def _end(self, job: Job, outcome: Message) -> None:
        state, given = outcome
        if state == "cancelled" and job.preempted and (job.asked or job.watched):
            job.state, job.preempted = "queued", False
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
        for callback in job.callbacks.values() if state == "done" else ():
            self.afterwards.submit(callback, given)
        job.callbacks.clear()
        job.ended.set()


def _weight(job: Job) -> int:
    """Weigh a result so that the cache holds at most `KEPT_JOBS`, and always three."""
    return min(KEPT_BYTES // 3, max(job.size, KEPT_BYTES // KEPT_JOBS))


QUEUE = JobQueue()
