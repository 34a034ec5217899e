"""What the queue and the pages may ask of any piece of work."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable
from hashlib import sha256
from typing import Any, ClassVar, Generic, Literal, TypeVar

from milcore.models.cost import Cost
from milcore.progress import Progress

T = TypeVar("T")

# "quick" jobs run in a thread, which spares them a process's start-up. "long" jobs run in worker
# processes. "umap" has one process, which compiles UMAP only once.
Lane = Literal["quick", "long", "umap"]
_QUICK_SECONDS = 1.5  # the longest quick job: about the time that a worker process takes to start


class Task(ABC, Generic[T]):
    """A piece of slow work. Subclasses are frozen dataclasses, which a worker process may be sent.

    Attributes:
        automatic: Work of up to so many seconds starts without a button.
        yields: Whether it is stopped, while nobody watches it, for work that somebody does.
    """

    automatic: ClassVar[float] = 15.0
    yields: ClassVar[bool] = True

    @property
    def identity(self) -> Hashable:
        """The key under which the queue shares it: equal for tasks with equal results."""
        return self

    def cost(self) -> Cost:
        """Estimate what remains to be done. By default, a task counts as quick."""
        return Cost(0, 0)

    @abstractmethod
    def run(self, progress: Progress) -> T: ...

    def lane(self) -> Lane:
        """Choose the queue to wait in."""
        return "quick" if self.cost().seconds <= _QUICK_SECONDS else "long"

    def received(self, result: T) -> T:
        """Put back, in the server, what `run` left out to keep the result small."""
        return result

    def recall(self) -> T | None:
        """Read the result from disk, if it is there."""
        return None


def json_digest(*parts: Any) -> str:
    """Hash JSON values, whatever the order of their keys. 100 and 100.0 are one number."""
    normal = json.loads(json.dumps(parts, default=str), parse_int=float)
    return sha256(json.dumps(normal, sort_keys=True).encode()).hexdigest()
