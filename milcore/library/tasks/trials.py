"""Cross-validation. Each finished trial is cached, so nothing is lost to a cancel or a restart."""

import json
import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from milcore.data.dataset import Dataset
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.cross_validation.trials import Sweep, Trial, run_trials
from milcore.evaluation.folds import Procedure, Split
from milcore.library.source import Source
from milcore.library.tasks.task import Task, json_digest
from milcore.models.cost import Cost
from milcore.paths import DASK_VARIABLE
from milcore.progress import Progress, portion
from milcore.version import VERSION


@dataclass(frozen=True, eq=False)
class Trials(Task[list[Trial]]):
    """Cross-validates each setting of each sweep, but for the trials that are cached."""

    source: Source
    procedure: Procedure
    sweeps: list[Sweep]

    @cached_property
    def prepared(self) -> tuple[Dataset, list[Split]]:
        return self.procedure.prepare(self.source.data)

    @cached_property
    def _rows(self) -> dict[Any, str]:
        """For each method or grid cell, a hash of all that its trials depend on."""
        source = self.source
        shared = VERSION, source.stored_as, source.revision, source.marks, vars(self.procedure)
        return {
            name: json_digest(
                shared, type(sweep.model), sweep.model.get_params() | {**setting}, name
            )
            for sweep in self.sweeps
            for name, setting in sweep.settings.items()
        }

    @property
    def identity(self) -> Hashable:
        return frozenset(self._rows.values())

    def so_far(self) -> list[Trial]:
        """Read the finished trials from the cache."""
        cache, trials = self.source.library.cache, []
        for name, row in self._rows.items():
            for split in range(len(self.prepared[1])):
                if not (kept := cache.get(f"{row} {split}")):
                    continue
                scores, chosen, *rest = json.loads(kept)
                trials.append(Trial(name, split, np.array(scores), np.array(chosen), *rest))
        return trials

    def recall(self) -> list[Trial] | None:
        trials = self.so_far()
        return trials if len(trials) == len(self._rows) * len(self.prepared[1]) else None

    def cost(self) -> Cost:
        (data, splits), done = self.prepared, [trial.name for trial in self.so_far()]
        seconds = memory = 0.0
        for sweep in self.sweeps:
            count = len(sweep.settings)
            if left := count * len(splits) - sum(name in sweep.settings for name in done):
                cost = fold_cost(sweep.model, data, splits[0].train, count)
                seconds, memory = seconds + cost.seconds * left / count, max(memory, cost.memory)
        return Cost(seconds, memory)

    def run(self, progress: Progress) -> list[Trial]:
        trials, cache = self.so_far(), self.source.library.cache
        done = {(trial.name, trial.split) for trial in trials}
        dask = os.environ.get(DASK_VARIABLE)
        for trial in run_trials(*self.prepared, self.sweeps, done, None, progress, dask):
            content = json.dumps(trial[2:], default=lambda array: array.tolist())
            cache.put(f"{self._rows[trial.name]} {trial.split}", content.encode())
            trials.append(trial)
        return trials

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "prepared"}


@dataclass(frozen=True, eq=False)
class MultiDatasetTrials(Task[list[list[Trial]]]):
    """The trials of several data sets, one after the other."""

    parts: tuple[Trials, ...]

    @property
    def identity(self) -> Hashable:
        return "across", tuple(part.identity for part in self.parts)

    def recall(self) -> list[list[Trial]] | None:
        found = [trials for part in self.parts if (trials := part.recall()) is not None]
        return found if len(found) == len(self.parts) else None

    def cost(self) -> Cost:
        costs = [part.cost() for part in self.parts]
        return Cost(sum(cost.seconds for cost in costs), max(cost.memory for cost in costs))

    def run(self, progress: Progress) -> list[list[Trial]]:
        count = len(self.parts)
        return [part.run(portion(progress, k, count)) for k, part in enumerate(self.parts)]
