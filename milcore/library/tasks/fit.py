"""Training one model, and the work that is done with a trained one."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from milcore.evaluation.cross_validation.cost import fit_cost
from milcore.evaluation.holdout import has_own_split, holdout
from milcore.evaluation.run import Run, train_run
from milcore.evaluation.trust import MOST_BAGS, REFITS, Trust, check_trust
from milcore.library.source import Source
from milcore.library.tasks.task import Task, json_digest
from milcore.models.cost import Cost
from milcore.models.registry import METHODS
from milcore.progress import Progress
from milcore.version import VERSION

# For the estimate of trust checks: one bag's removal curve takes about as long as training on so
# many bags. It is a rough figure.
_BAGS_PER_REMOVAL = 6
# Per method, the intermediate results of this process's last fit, for `BagClassifier.refit`.
_MEMORIES: dict[str, dict[str, Any]] = {}
# They are dropped after a fit whose estimated memory is above this. A cohort of 400 slides of
# 10,000 tiles is estimated at about 0.5 GB.
_MOST_REMEMBERED = 1536 * 1024**2


@dataclass(frozen=True, eq=False)
class Fit(Task[Run]):
    """One model, trained on one split of a data set with its present marks.

    Attributes:
        split: The arguments of `holdout`, or else the bags' indices as `train` and `test`.
        inherits: Whether it continues a loaded model, with settings that no control offers.
    """

    source: Source
    method: str
    parameters: dict[str, Any]
    split: dict[str, Any]
    inherits: bool = False
    automatic = 5.0

    @cached_property
    def model(self) -> Any:
        return METHODS[self.method].build(**self.parameters)

    @cached_property
    def key(self) -> str:
        """Its name among the data's runs. Renaming the data or its classes leaves it as it is.

        It includes the release, so that settings never open a run that an earlier engine trained.
        """
        source, parameters = self.source, self.settings["parameters"]
        split = None if has_own_split(source.data) and "test" not in self.split else self.split
        marks = source.marks_as_stored
        return json_digest(VERSION, source.stored_as, self.method, parameters, split, marks)[:16]

    @property
    def identity(self) -> Hashable:
        return self.source.identity_of(self.key)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that are stored in its run's `entry.json`."""
        parameters, marks = self.model.get_params(), len(self.source.data.marks)
        if parameters.get(positive := METHODS[self.method].positive_parameter):
            parameters[positive] = self.source.original_class_name(parameters[positive])
        return {
            "method": self.method,
            "parameters": parameters,
            "split": self.split,
            "marks": marks,
            "marks_key": self.source.marks_key,
            "inherits": self.inherits,
            "release": VERSION,
        }

    @cached_property
    def _train_and_test(self) -> tuple[Any, Any]:
        if "test" in self.split:
            return np.array(self.split["train"], int), np.array(self.split["test"], int)
        return holdout(self.source.data, **self.split)

    def cost(self) -> Cost:
        return fit_cost(self.model, self.source.data, self._train_and_test[0])

    def run(self, progress: Progress) -> Run:
        memory = _MEMORIES.pop(self.method, {})  # taken out, so no other thread has it meanwhile
        progress(0, "Opening the data")
        try:
            train, test = self._train_and_test
            run = train_run(self.source.data, self.model, train, test, progress, memory=memory)
        finally:  # a fit is often cancelled because its slider has moved on
            if self.cost().memory <= _MOST_REMEMBERED:
                _MEMORIES[self.method] = memory
        return replace(run, data=run.data.subset([]))  # the server has the bags

    def received(self, result: Run) -> Run:
        return replace(result, data=self.source.data)


@dataclass(frozen=True)
class TrustChecks(Task[Trust]):
    """Runs the trust checks of the run `trained`, whose key is `key`."""

    source: Source
    key: str
    trained: Run = field(compare=False)

    @property
    def identity(self) -> Hashable:
        return "trust", self.source.identity_of(self.key)

    def cost(self) -> Cost:
        run = self.trained
        fit = fit_cost(run.model, run.data, run.train)
        removals = _BAGS_PER_REMOVAL * min(len(run.test), MOST_BAGS) / len(run.train)
        return fit._replace(seconds=fit.seconds * (REFITS + removals))

    def run(self, progress: Progress) -> Trust:
        data = self.source.data.with_marks(self.trained.data.marks)
        return check_trust(replace(self.trained, data=data), progress)

    def __getstate__(self) -> dict[str, Any]:
        """Send a worker only the marks, since it maps the bags from disk."""
        without_bags = self.trained.data.subset([])
        without_bags.marks = self.trained.data.marks
        return vars(self) | {"trained": replace(self.trained, data=without_bags)}


def forget_shared_work() -> None:
    """Drop what fits keep for the next one, which refers to their bags."""
    _MEMORIES.clear()
