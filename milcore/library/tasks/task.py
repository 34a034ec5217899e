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
_QUICK_SECONDS = 1.5


class Task(ABC, Generic[T]):
    """Subclasses are frozen dataclasses, which may be sent to a worker process.

    Attributes:
        automatic: Work of up to so many seconds starts without a button.
        yields: Whether it is stopped, while nobody watches it, for work that somebody does.
    """

    automatic: ClassVar[float] = 15.0
    yields: ClassVar[bool] = True

    @property
    def identity(self) -> Hashable:
        """Equal for equal results."""
        return self

    @abstractmethod
    def cost(self) -> Cost:
        """Of what remains to be done."""

    @abstractmethod
    def run(self, progress: Progress) -> T: ...

    def lane(self) -> Lane:
        return "quick" if self.cost().seconds <= _QUICK_SECONDS else "long"

    def received(self, result: T) -> T:
        """The result, given back what `run` left out to keep it small."""
        return result

    def recall(self) -> T | None:
        """The result, if it is on disk."""
        return None


def json_digest(*parts: Any) -> str:
    """A name on disk for JSON values. 100 and 100.0 are one number."""
    normal = json.loads(json.dumps(parts, default=str), parse_int=float)
    return sha256(json.dumps(normal, sort_keys=True).encode()).hexdigest()
