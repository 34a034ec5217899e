"""One piece of background work, and how its outcome is put into words."""

import logging
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Literal, Protocol
from weakref import WeakSet

from milcore.errors import Cancelled, DataError
from milcore.library.tasks.task import Lane, Task

State = Literal["queued", "running", "done", "failed", "cancelled"]
Message = tuple[str, Any]  # ("progress", (fraction, text)), or the last state and what it gave


class Watcher(Protocol):
    """A browser session that waits for jobs."""

    def watches(self, identity: Hashable) -> bool:
        """Tell whether it is open, and shows this work's progress."""

    def awaits(self, identity: Hashable) -> bool:
        """Tell whether it watches the work, or is open and asked for it on another page."""


@dataclass(eq=False)
class Job:
    """A task in the queue, with its progress. One thread writes it, and any page may read it.

    Attributes:
        task: Dropped at the end, since it may hold an upload.
        asked: Somebody pressed a button for it, so it is finished even if nobody watches.
        spare: It was started in case it is wanted, and nobody has looked for it yet.
        preempted: It is being stopped to make room, and not because it was cancelled.
        callbacks: Called with the result, after the pages have been given it.
        size: Bytes received from a worker process.
    """

    identity: Hashable
    task: Task | None
    lane: Lane = "quick"
    state: State = "queued"
    fraction: float = 0.0
    message: str = "Starting"
    result: Any = None
    error: DataError | None = None
    asked: bool = False
    spare: bool = False
    preempted: bool = False
    size: int = 0
    watchers: WeakSet[Watcher] = field(default_factory=WeakSet)
    callbacks: dict[Hashable, Callable[[Any], object]] = field(default_factory=dict)
    unwanted: Event = field(default_factory=Event)
    ended: Event = field(default_factory=Event)

    @property
    def active(self) -> bool:
        return not self.ended.is_set()

    @property
    def watched(self) -> bool:
        return any(watcher.watches(self.identity) for watcher in list(self.watchers))

    @property
    def awaited(self) -> bool:
        return any(watcher.awaits(self.identity) for watcher in list(self.watchers))

    def report(self, fraction: float, message: str) -> None:
        self.fraction, self.message = min(1.0, max(0.0, float(fraction))), message


def run_and_report(
    task: Task, report: Callable[[float, str], None], unwanted: Callable[[], bool]
) -> Message:
    """Do the work, and say how it ended."""

    def progress(fraction: float, message: str) -> None:
        if unwanted():
            raise Cancelled
        report(fraction, message)

    try:
        return "done", task.run(progress)
    except Cancelled:
        return "cancelled", None
    except DataError as error:  # a copy, without the traceback that holds the work's memory
        return "failed", copy(error)
    except MemoryError:
        return "failed", DataError("The server ran out of memory. Reduce the data under Advanced.")
    except Exception as error:
        logging.getLogger(__name__).exception("A job failed")
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        return "failed", DataError(f"This did not work ({cause}).")
