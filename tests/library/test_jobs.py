import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from threading import Event

import psutil
import pytest

from milcore.errors import DataError, Remedy
from milcore.library.jobs import queue, worker
from milcore.library.jobs.queue import JobQueue
from milcore.library.tasks.task import Task
from milcore.models.cost import Cost


@dataclass(frozen=True)
class Work(Task):
    """The "umap" lane has one worker process, and the "quick" lane one thread."""

    task: object
    given: tuple = ()
    where: str = "quick"

    def cost(self):
        return Cost(0, 0)

    def lane(self):
        return self.where

    def run(self, progress):
        return self.task(*self.given, progress)


class Tab:
    looking = True

    def watches(self, identity):
        return self.looking

    awaits = watches


def add(a, b, progress):
    progress(0.5, "Adding")
    return a + b


def forever(progress):
    while True:
        progress(0.5, str(os.getpid()))
        time.sleep(0.01)


def until(event, calls, progress):
    calls.add(len(calls))
    while not event.wait(0.01):
        progress(0.5, str(os.getpid()))
    return "result"


def deaf(progress):
    progress(0.5, str(os.getpid()))
    time.sleep(600)


def refuse(progress):
    raise DataError("Row 3 is empty.", Remedy("missing", {"Drop": "drop"}))


class Calls(set):
    __hash__ = object.__hash__


def ended(job):
    assert job.ended.wait(120)
    return job


def started(job):
    while not job.message.isdigit() and job.active:
        time.sleep(0.01)
    return job


@pytest.fixture(scope="module")
def jobs():
    return JobQueue()


@pytest.mark.slow
@pytest.mark.parametrize("lane", ["quick", "umap"])
def test_results_failures_and_cancelling(jobs, lane):
    a, b, c = Tab(), Tab(), Tab()
    assert ended(jobs.submit(Work(add, (1, 2), lane), a)).result == 3
    failed = ended(jobs.submit(Work(refuse, (), lane), a))
    assert (failed.state, str(failed.error)) == ("failed", "Row 3 is empty.")
    assert failed.error.remedies[0].option == "missing"
    assert "TypeError" in str(ended(jobs.submit(Work(add, (1, ""), lane), a)).error)

    running = started(jobs.submit(Work(forever, (), lane), a))
    waiting, dropped = (
        jobs.submit(Work(add, (2, 2), lane), b),
        jobs.submit(Work(add, (2, 3), lane), c),
    )
    assert [jobs.place(job) for job in (running, waiting, dropped)] == [0, 1, 2]
    jobs.cancel(dropped, c)
    jobs.cancel(running, a)
    assert (ended(running).state, dropped.state, ended(waiting).result) == (
        "cancelled",
        "cancelled",
        4,
    )


def test_equal_work_is_done_once_and_goes_on_while_anyone_waits(jobs):
    work, a, b, kept = Work(until, (finish := Event(), calls := Calls())), Tab(), Tab(), []
    first = jobs.submit(work, a)
    assert jobs.submit(work, b) is first
    jobs.when_done(first, "key", kept.append)
    jobs.cancel(started(first), a)
    finish.set()
    assert ended(first).result == jobs.submit(work, Tab()).result == "result"
    jobs.afterwards.submit(int).result()
    assert (len(calls), kept) == (1, ["result"])


@pytest.mark.parametrize("asked", [True, False])
def test_a_job_that_nobody_watches_yields_and_is_finished_later_if_it_was_asked_for(jobs, asked):
    gone, here = Tab(), Tab()
    left = started(jobs.submit(Work(until, (finish := Event(), calls := Calls())), gone, asked))
    gone.looking = False
    assert ended(jobs.submit(Work(add, (5, int(asked))), here)).result == 5 + asked
    finish.set()
    assert (ended(left).result, len(calls)) == (("result", 2) if asked else (None, 1))


def test_a_killed_worker_gives_a_message_and_the_next_job_runs(jobs):
    a = Tab()
    job = started(jobs.submit(Work(forever, (), "umap"), a))
    following = jobs.submit(Work(add, (1, 1), "umap"), a)
    os.kill(int(job.message), signal.SIGTERM)
    assert (ended(job).state, str(job.error)) == ("failed", worker.STOPPED)
    assert ended(following).result == 2


def test_a_job_that_ignores_cancel_is_ended(jobs, monkeypatch):
    monkeypatch.setattr(worker, "_GRACE", 0.1)
    time.sleep(2 * worker._QUIET)  # a report so soon after the last one would be left out
    job = started(jobs.submit(Work(deaf, (), "umap"), a := Tab()))
    jobs.cancel(job, a)
    assert ended(job).state == "cancelled"


def process_id(number, progress):
    return os.getpid()


@pytest.mark.slow
def test_jobs_in_turn_share_one_worker_until_its_files_must_close(jobs):
    def worker_of(number):
        return ended(jobs.submit(Work(process_id, (number,), "long"))).result

    (only,) = {worker_of(number) for number in range(6)}
    jobs.forget()
    assert not psutil.pid_exists(only)


def with_a_child(progress):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    time.sleep(2 * worker._QUIET)
    progress(0.5, f"{os.getpid()} {child.pid}")
    time.sleep(100)


def serve_one_job(ending):
    jobs = JobQueue()
    job = jobs.submit(Work(with_a_child, (), "long"))
    while job.message == "Starting":
        time.sleep(0.01)
    print(job.message, flush=True)
    sys.stdin.readline()
    if ending == "closed":
        jobs.close()
        sys.stdin.readline()
    os._exit(0)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_a_busy_worker_and_its_children_end_with_the_server(ending):
    code = f"from tests.library.test_jobs import serve_one_job; serve_one_job({ending!r})"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as server:
        family = [psutil.Process(int(pid)) for pid in server.stdout.readline().split()]
        print(file=server.stdin, flush=True)
        deadline = time.monotonic() + 30
        while any(map(is_running, family)) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert len(family) == 2 and not any(map(is_running, family))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_kept_results_are_bounded(jobs):
    calls = []

    def note(n, progress):
        calls.append(n)

    for n in [*range(queue.KEPT_JOBS + 10), 0, queue.KEPT_JOBS]:
        ended(jobs.submit(Work(note, (n,))))
    assert (calls.count(0), calls.count(queue.KEPT_JOBS)) == (2, 1)


def test_spare_results_displace_only_each_other_until_they_are_looked_for(jobs):
    wanted, found, unseen = (Work(add, (-1, n)) for n in range(3))
    ended(jobs.submit(wanted))
    assert jobs.submit_spare(wanted) is jobs.submit_spare(Work(add, (1, 1), "long")) is None
    ended(jobs.submit_spare(found))
    ended(jobs.submit_spare(unseen))
    assert jobs.submit_spare(unseen) is None and jobs.find(found).result == 0
    for n in range(queue.KEPT_JOBS + 10):
        ended(jobs.submit_spare(Work(add, (n, n))))
    assert jobs.find(wanted).result == -1 and jobs.find(found).result == 0
    assert jobs.find(unseen) is None
