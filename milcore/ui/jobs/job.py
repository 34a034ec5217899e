"""One piece of background work, and how its outcome is put into words."""

import logging
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Literal

from milcore.errors import Cancelled, DataError

# Called as task(progress=...). A task that returns an iterator delivers its results one by one.
# It may run in another process, so it is a module-level function or a `partial` of one.
Task = Callable[..., Any]
State = Literal["queued", "running", "done", "failed", "cancelled"]
Message = tuple[str, Any]


@dataclass(eq=False)
class Job:
    """Written by the thread that runs it and read by any number of pages.

    Attributes:
        key: Names the work: equal keys mean equal results.
        then: Applied to each result as it arrives, in the server's process.
        parts: The results so far. They are kept if the job then fails or is cancelled.
        owners: The browsers that wait for it. It is cancelled when the last one lets go.
        size: Bytes received from a worker process.
    """

    key: tuple[Hashable, ...]
    task: Task | None
    then: Callable[[Any], Any] | None = None
    state: State = "queued"
    fraction: float = 0.0
    message: str = "Starting"
    error: str = ""
    parts: list[Any] = field(default_factory=list)
    owners: set[str] = field(default_factory=set)
    size: int = 0
    unwanted: Event = field(default_factory=Event)
    ended: Event = field(default_factory=Event)

    @property
    def active(self) -> bool:
        return not self.ended.is_set()

    @property
    def result(self) -> Any:
        """The last result of a job that is done, else None."""
        return self.parts[-1] if self.state == "done" and self.parts else None

    def receive(self, message: Message) -> None:
        kind, content = message
        if kind == "progress":
            self.fraction, self.message = min(1.0, max(0.0, float(content[0]))), content[1]
        elif kind == "part":
            self.parts.append(self.then(content) if self.then else content)
        else:
            self.end(kind, content)  # type: ignore[arg-type]

    def end(self, state: State, error: str = "") -> None:
        self.state, self.error, self.task, self.then = state, error, None, None
        self.ended.set()


def perform(task: Task, send: Callable[[Message], None], unwanted: Callable[[], bool]) -> None:
    """Run a task, sending its progress, its results and at last how it ended."""

    def progress(fraction: float, message: str) -> None:
        if unwanted():
            raise Cancelled
        send(("progress", (fraction, message)))

    try:
        result = task(progress=progress)
        for part in result if isinstance(result, Iterator) else [result]:
            send(("part", part))
    except Cancelled:
        send(("cancelled", ""))
    except DataError as error:
        send(("failed", str(error)))
    except MemoryError:
        send(("failed", "The server ran out of memory. Reduce the data under Advanced."))
    except Exception as error:
        logging.getLogger(__name__).exception("A job failed")
        send(("failed", f"This did not work ({type(error).__name__}: {str(error)[:200]})."))
    else:
        send(("done", ""))
