"""A process that runs one job after another, and is replaced if it dies."""

import os
import pickle
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic

from joblib.externals.loky.backend.context import get_context

from milcore.ui.jobs.job import Job, Message, perform

_GRACE = 3.0  # seconds for a cancelled job to stop by itself, before its process is ended
_QUIET = 0.1  # seconds between reports of progress
STOPPED = (
    "The process that did this work stopped unexpectedly, perhaps for lack of memory. "
    "Nothing else was lost. Try again, or reduce the data under Advanced."
)


class Worker:
    """Only this package's own objects cross the pipe: users' files travel as plain bytes."""

    def __init__(self, threads: int) -> None:
        # Unlike multiprocessing's spawn, loky does not run the app's script again in the child.
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        # Workers that each took every core would spin against one another, many times slower.
        env = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)
        )
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True, env=env)
        self._process.start()
        theirs.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def run(self, job: Job) -> None:
        deadline = None
        try:
            self._pipe.send(job.task)
            while job.active:
                if job.unwanted.is_set() and deadline is None:
                    deadline = monotonic() + _GRACE
                    self._pipe.send(None)
                if deadline and monotonic() > deadline:
                    raise TimeoutError
                if self._pipe.poll(_QUIET):
                    content = self._pipe.recv_bytes()
                    job.size += len(content)
                    job.receive(pickle.loads(content))
        except (EOFError, OSError):
            self.close()
            job.end(*(("cancelled", "") if deadline else ("failed", STOPPED)))

    def close(self) -> None:
        self._pipe.close()
        self._process.terminate()
        self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    if hasattr(os, "nice"):
        os.nice(5)  # pages come first
    reported = 0.0

    def send(message: Message) -> None:
        nonlocal reported
        if message[0] != "progress" or monotonic() > reported + _QUIET:
            reported = monotonic()
            pipe.send(message)

    with suppress(EOFError, OSError):  # the server has gone
        while True:
            # None asks to cancel, and may come just after the job that it was meant for.
            if task := pipe.recv():
                perform(task, send, pipe.poll)
            del task
