"""Every bag of a run, measured against one class's concepts."""

from collections.abc import Hashable
from dataclasses import dataclass

from milcore.evaluation.run import Run
from milcore.library.source import Source
from milcore.library.tasks.task import Task
from milcore.models.cost import Cost
from milcore.models.milmpc.concepts import Survey, survey
from milcore.progress import Progress


@dataclass(frozen=True, eq=False)
class Surveying(Task[Survey]):
    """Of the run `trained`, whose key is `key`. It runs in the server, which has the bags."""

    source: Source
    key: str
    trained: Run
    k: int

    @property
    def identity(self) -> Hashable:
        return "survey", self.source.identity_of(self.key), self.k

    def cost(self) -> Cost:
        return Cost(0, 0)

    def run(self, progress: Progress) -> Survey:
        progress(0, "Measuring every bag")
        return survey(self.trained, self.k)
