"""A process that runs one job after another, and is replaced if it dies."""

import multiprocessing
import os
import pickle
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Thread
from time import monotonic, sleep

import psutil
from joblib.externals.loky.backend.context import get_context
from threadpoolctl import threadpool_limits

from milcore.errors import DataError
from milcore.library.jobs.job import Job, Message, run_and_report

_GRACE = 3.0  # seconds for a cancelled job to stop by itself, before its process is ended
_QUIET = 0.1  # seconds between reports of progress
_WATCH = 0.5  # seconds between a worker's checks that the server is still there
STOPPED = (
    "The process that did this work stopped unexpectedly, perhaps for lack of memory. "
    "Nothing else was lost. Try again, or reduce the data under Advanced."
)


class Worker:
    """A worker process. Only this package's objects are pickled: users' files travel as bytes."""

    def __init__(self) -> None:
        # Unlike multiprocessing's spawn, loky does not run the app's script again in the child.
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True)
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def run(self, job: Job, threads: int) -> Message:
        """Run a job on at most so many threads, and pass on its progress.

        Workers that each took every core would compete, and be many times slower.
        """
        deadline = None
        try:
            self._pipe.send((job.task, threads))
            while True:
                if job.unwanted.is_set() and deadline is None:
                    deadline = monotonic() + _GRACE
                    self._pipe.send(None)
                if deadline and monotonic() > deadline:
                    raise TimeoutError
                if self._pipe.poll(_QUIET):
                    content = self._pipe.recv_bytes()
                    kind, given = pickle.loads(content)
                    if kind != "progress":
                        job.size = len(content)
                        return kind, given
                    job.report(*given)
        except (EOFError, OSError):
            self.close()
            return ("cancelled", None) if deadline else ("failed", DataError(STOPPED))

    def kill(self) -> None:
        if self.alive:
            _kill_with_children(self._process.pid)

    def close(self) -> None:
        self.kill()
        self._pipe.close()
        self._process.join()


def _kill_with_children(pid: int) -> None:
    """Kill a worker, after the processes that run its folds."""
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(pid)
        for child in worker.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.terminate()  # a resource tracker ignores this, and cleans up before it ends
        worker.kill()


def _end_with(server: psutil.Process) -> None:
    """Wait until the server has gone, however it ended, and then end this worker."""
    with suppress(psutil.NoSuchProcess):
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            sleep(_WATCH)
    _kill_with_children(os.getpid())


def _serve(pipe: Connection, server: int) -> None:
    Thread(target=_end_with, args=(psutil.Process(server),), daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    multiprocessing.current_process().daemon = False  # or joblib would not spread its folds
    if hasattr(os, "nice"):
        os.nice(5)  # pages come first
    reported = 0.0

    def report(fraction: float, message: str) -> None:
        nonlocal reported
        if monotonic() > reported + _QUIET:
            reported = monotonic()
            pipe.send(("progress", (fraction, message)))

    with suppress(EOFError, OSError):  # the server has gone
        while True:
            # None asks to cancel, and may come just after the job that it was meant for.
            if order := pipe.recv():
                os.environ["LOKY_MAX_CPU_COUNT"] = str(order[1])
                with threadpool_limits(order[1]):
                    pipe.send(run_and_report(order[0], report, pipe.poll))
            del order
    _kill_with_children(os.getpid())
