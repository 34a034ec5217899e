"""A model's scores for bags that it was not made from."""

from collections.abc import Hashable
from dataclasses import dataclass

from milcore.data.dataset import Dataset
from milcore.evaluation.predicting import conform, predict_run
from milcore.evaluation.run import Run
from milcore.library.tasks.task import Lane, Task
from milcore.models.cost import Cost
from milcore.models.saving import Saved
from milcore.progress import Progress


@dataclass(frozen=True, eq=False)
class Prediction(Task[Run]):
    """`names` identify the model and the bags. `trained` is the model's own run, if it has one."""

    names: Hashable
    saved: Saved
    trained: Run | None
    data: Dataset

    @property
    def identity(self) -> Hashable:
        return "prediction", self.names

    def cost(self) -> Cost:
        return Cost(0, 0)

    def lane(self) -> Lane:
        """In the server's own process, since its bags are mapped there already."""
        return "quick"

    def run(self, progress: Progress) -> Run:
        progress(0, "Scoring the bags")
        return predict_run(self.saved.model, conform(self.data, self.saved), self.trained)
