"""Cross-validation over a grid of two settings, and the rule that picks a cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from milcore.data.dataset import Dataset
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.evaluation.cross_validation.trials import Sweep, Trial, run_trials
from milcore.evaluation.folds import Procedure, Split, default_folds
from milcore.evaluation.holdout import holdout
from milcore.evaluation.intervals import Interval, mean_of
from milcore.evaluation.measures import measure_title, measures_for
from milcore.evaluation.reporting import describe_marks, notebook_table
from milcore.models.base import BagClassifier
from milcore.models.method import Grid, format_setting
from milcore.models.registry import method_of
from milcore.progress import Progress, silent

Cell = tuple[Any, ...]  # one value for each of the grid's parameters

TUNING_FOLDS = 5  # of a search: a convention, at half the cost of ten
_SMOOTHING = 0.8  # the Gaussian's width in cells: an adjacent cell gets about half the weight


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """The trials of a grid so far, each named by its cell."""

    data: Dataset
    splits: list[Split]
    grid: Grid
    trials: Sequence[Trial]
    model: BagClassifier

    def __repr__(self) -> str:
        state = f"recommended {self.recommended()}" if self.complete else "unfinished"
        return f"Search({self.data.name!r}: {counted(len(cells(self.grid)), 'cell')}; {state})"

    def _repr_html_(self) -> str:
        """Show the grid's mean scores and the advice, in a notebook."""
        measure = measures_for(self.data.multilabel)[0]
        index = pd.MultiIndex.from_product(list(self.grid.values()), names=list(self.grid))
        means = pd.Series(self.means(measure).ravel(), index, name=measure)
        table = means.unstack(sort=False) if len(self.grid) > 1 else means.to_frame()
        caption = f"{measure_title(measure, self.data.multilabel)}, as a mean over folds."
        caption += f" {self.advice}" if self.complete else ""
        return notebook_table(table, caption)

    @property
    def complete(self) -> bool:
        return len(self.trials) == len(self.splits) * len(cells(self.grid))

    def fold_scores(self) -> pd.DataFrame:
        """Tabulate each cell and fold."""
        rows = [
            dict(zip(self.grid, trial.name, strict=True))
            | {"repeat": self.splits[trial.split].repeat + 1}
            | {"fold": self.splits[trial.split].fold + 1}
            | trial.measures
            | {"settings": method_of(self.model).settings(self.model, without=self.grid)}
            | ({"marks": describe_marks(self.data.marks)} if self.data.marks else {})
            for trial in sorted(self.trials, key=lambda trial: (trial.name, trial.split))
        ]
        return pd.DataFrame(rows)

    def means(self, measure: str) -> np.ndarray:
        """Average over folds, with one axis per parameter. NaN where nothing is known yet."""
        return np.ma.masked_invalid(self._table(measure)).mean(axis=-1).filled(np.nan)

    def recommended(self) -> dict[str, Any]:
        """Choose the defaults, unless the best neighbourhood is significantly better."""
        best, usual, lead = self._candidates
        return dict(zip(self.grid, best if lead is None or lead.low > 0 else usual, strict=True))

    @property
    def advice(self) -> str:
        """`recommended`, and why, in plain text."""
        best, usual, lead = self._candidates
        there, here = (
            ", ".join(
                f"{name} {format_setting(v)}" for name, v in zip(self.grid, cell, strict=True)
            )
            for cell in (best, usual)
        )
        if lead is None or best == usual:
            return f"{there} lies in the best part of the grid."
        gain = f"by {lead.mean:+.3f} [{lead.low:+.3f}, {lead.high:+.3f}]".replace("-", "−")
        if lead.low > 0:
            return f"{there} is clearly better than the defaults, {here}: it leads {gain}."
        return (
            f"No cell is clearly better than the method's defaults, {here}. The best part of the "
            f"grid, at {there}, leads {gain}, which may be luck."
        )

    @cached_property
    def _candidates(self) -> tuple[Cell, Cell, Interval | None]:
        """The best cell, the defaults' if the grid has it, and the lead of the one over the other.

        Merit is the mean of a score of decisions and a score of ranking. On a few hundred bags the
        single highest cell is mostly luck. Ranking scores vary less than decisions do, and
        averaging over neighbours takes out more of the noise.
        """
        if not self.complete:
            raise DataError("The search has not finished, so no cell can be recommended.")
        from scipy.ndimage import gaussian_filter

        many, every = self.data.multilabel, cells(self.grid)
        names = ("micro_f1", "average_precision") if many else ("balanced_accuracy", "auc")
        merit = np.mean([self._table(name) for name in names], axis=0)
        if np.isnan(merit).all(axis=-1).any():  # folds of one bag
            merit = self._table("accuracy")
        best = int(gaussian_filter(np.nanmean(merit, -1), _SMOOTHING, mode="nearest").argmax())
        defaults = method_of(self.model).defaults
        usual = tuple(defaults.get(name) for name in self.grid)
        if usual not in every or len(self.splits) < 2:
            return every[best], every[best], None
        by_cell = merit.reshape(len(every), -1)
        gains = by_cell[best] - by_cell[every.index(usual)]
        return every[best], usual, mean_of(gains, "auc", self.data, self.splits)

    def _table(self, measure: str) -> np.ndarray:
        """Arrange the scores with one axis per parameter, and a last one for the folds."""
        row = {cell: i for i, cell in enumerate(cells(self.grid))}
        table = np.full((len(row), len(self.splits)), np.nan)
        for trial in self.trials:
            table[row[trial.name], trial.split] = trial.measures.get(measure, np.nan)
        return table.reshape(*map(len, self.grid.values()), -1)


def grid_of(model: BagClassifier) -> Grid:
    if (grid := method_of(model).grid) is None:
        raise DataError(f"{type(model).__name__} has no grid of its own. Pass one as grid=.")
    return grid


def cells(grid: Grid) -> list[Cell]:
    return list(product(*grid.values()))


def grid_sweep(model: BagClassifier, grid: Grid, localise: bool = False) -> Sweep:
    settings = {cell: dict(zip(grid, cell, strict=True)) for cell in cells(grid)}
    return Sweep(model, settings, localise)


def tuning_procedure(data: Dataset, seed: int = 0) -> Procedure:
    folds = default_folds(data.subset(holdout(data, 0)[0]), TUNING_FOLDS)
    return Procedure(folds, repeats=1, seed=seed, tuning=True)


def search(
    data: Dataset,
    model: BagClassifier,
    grid: Grid | None = None,
    procedure: Procedure | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
    dask: str | None = None,
) -> Search:
    """Cross-validate every cell of `grid`, by default the method's own, on equal folds.

    List each parameter's values in order, since neighbours are averaged. The best cell's score is
    optimistic: for a score to report, compare a `Tuned` model. Bags marked as test are left out.
    """
    grid = grid or grid_of(model)
    data, splits = replace(procedure or tuning_procedure(data), tuning=True).prepare(data)
    sweep = grid_sweep(model, grid, localise=data.instance_truth is not None)
    trials = run_trials(data, splits, [sweep], (), n_jobs, progress, dask)
    return Search(data, splits, grid, list(trials), model)
