import os
import signal
import time
from functools import partial
from threading import Event

import pytest

from milcore.errors import DataError
from milcore.ui.jobs import queue, worker
from milcore.ui.jobs.queue import JobQueue


def add(a, b, progress):
    progress(0.5, "Adding")
    return a + b


def count_then_wait(progress):
    yield os.getpid()
    while True:
        progress(0.5, "Waiting")
        time.sleep(0.01)


def deaf(progress):
    yield os.getpid()
    time.sleep(600)


def refuse(progress):
    raise DataError("Row 3 is empty.")


def ended(job):
    assert job.ended.wait(120)
    return job


def started(job):
    while not job.parts and job.active:
        time.sleep(0.01)
    return job


@pytest.fixture(scope="module")
def jobs():
    return JobQueue()


@pytest.mark.parametrize("lane", ["quick", "umap"])
def test_results_failures_and_cancelling(jobs, lane):
    assert ended(jobs.submit((lane, 1), partial(add, 1, 2), "a", lane, then=str)).result == "3"
    failed = ended(jobs.submit((lane, 2), refuse, "a", lane))
    assert (failed.state, failed.error) == ("failed", "Row 3 is empty.")
    assert "TypeError" in ended(jobs.submit((lane, 3), partial(add, 1, ""), "a", lane)).error

    running = started(jobs.submit((lane, 4), count_then_wait, "a", lane))
    waiting = jobs.submit((lane, 5), partial(add, 2, 2), "b", lane)
    dropped = jobs.submit((lane, 6), partial(add, 2, 3), "c", lane)
    assert [jobs.place(job) for job in (running, waiting, dropped)] == [0, 1, 2]
    jobs.release(dropped, "c")
    jobs.release(running, "a")
    assert (ended(running).state, len(running.parts), dropped.state) == (
        "cancelled",
        1,
        "cancelled",
    )
    assert ended(waiting).result == 4


def test_equal_work_is_done_once_and_goes_on_while_anyone_waits(jobs):
    calls, finish = [], Event()

    def task(progress):
        calls.append(1)
        finish.wait()
        progress(1, "Done")
        return "result"

    first = jobs.submit(("same",), task, "a", "quick", keep=True)
    assert jobs.submit(("same",), task, "b", "quick") is first
    jobs.release(first, "a")
    finish.set()
    assert ended(first).result == "result"
    assert jobs.submit(("same",), task, "c", "quick").result == "result"
    assert calls == [1]


def test_a_killed_worker_gives_a_message_and_the_next_job_runs(jobs):
    job = started(jobs.submit(("killed",), count_then_wait, "a", "umap"))
    following = jobs.submit(("next",), partial(add, 1, 1), "b", "umap")
    os.kill(job.parts[0], signal.SIGTERM)
    assert (ended(job).state, job.error) == ("failed", worker.STOPPED)
    assert ended(following).result == 2


def test_a_job_that_ignores_cancel_is_ended(jobs, monkeypatch):
    monkeypatch.setattr(worker, "_GRACE", 0.1)
    job = started(jobs.submit(("deaf",), deaf, "a", "umap"))
    jobs.release(job, "a")
    assert ended(job).state == "cancelled"


def test_kept_results_are_bounded(jobs):
    calls = []

    def ask(n):
        ended(jobs.submit(("kept", n), lambda progress: calls.append(n), "a", "quick", keep=True))

    for n in [*range(queue.KEPT_JOBS + 10), 0, queue.KEPT_JOBS]:
        ask(n)
    assert (calls.count(0), calls.count(queue.KEPT_JOBS)) == (2, 1)
