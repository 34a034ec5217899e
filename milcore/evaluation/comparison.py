"""Several methods on identical folds: scores, intervals, paired differences and mistakes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from milcore.data.dataset import Dataset
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.evaluation.cross_validation.trials import Sweep, Trial, run_trials
from milcore.evaluation.folds import Procedure, Split
from milcore.evaluation.groups import judged_by_group
from milcore.evaluation.intervals import Interval, mean_of, with_interval
from milcore.evaluation.measures import (
    BY_GROUP,
    MEASURES,
    measure_title,
    measures_for,
)
from milcore.evaluation.methods import USUAL, make_method, settings_of
from milcore.evaluation.reporting import describe_marks, notebook_table
from milcore.progress import Progress, silent

_ESTIMATOR = ("fit", "predict", "get_params")
OUTCOMES = ("found", "missed", "false alarm", "rightly absent")  # of one label, if multi-label


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The trials so far of `models`.

    `data` is what `procedure` made of the `original`: it may have shuffled labels, or lack the
    bags that are marked as test.
    """

    data: Dataset
    procedure: Procedure
    splits: list[Split]
    models: Mapping[str, Any]
    trials: Sequence[Trial]
    original: Dataset | None = None
    _intervals: dict[tuple[str, str], Interval] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        measure, folds = self.measures[0], counted(len(self.splits), "fold")
        text = f"{self.data.name!r}: {counted(len(self.models), 'method')}, {folds}"
        if best := self.best(measure):
            text += f"; best {measure} {self.interval(best, measure).mean:.3f}, by {best!r}"
        return f"Comparison({text})"

    def _repr_html_(self) -> str:
        """Show each finished method's mean scores and intervals, in a notebook."""
        scores = {
            measure_title(measure, self.data.multilabel): {
                name: with_interval(self.interval(name, measure)) for name in self.finished
            }
            for measure in self.measures
        }
        caption = f"{self.data.name}: {self.description}. Means, with 95% intervals."
        return notebook_table(pd.DataFrame(scores), caption)

    @cached_property
    def measures(self) -> tuple[str, ...]:
        by_group = not self.data.multilabel and judged_by_group(self.data)
        return measures_for(self.data.multilabel) + BY_GROUP * by_group

    @property
    def description(self) -> str:
        return self.procedure.describe(self.data, self.splits)

    @cached_property
    def by_method(self) -> dict[str, list[Trial]]:
        """Each method's trials, in the order of the splits."""
        ordered = sorted(self.trials, key=lambda trial: trial.split)
        return {name: [trial for trial in ordered if trial.name == name] for name in self.models}

    @property
    def finished(self) -> list[str]:
        """The methods that have been through every fold. Only these are ranked or exported."""
        return [name for name, own in self.by_method.items() if len(own) == len(self.splits)]

    def values(self, name: str, measure: str) -> np.ndarray:
        """Return the score of each finished fold."""
        return np.array([trial.measures[measure] for trial in self.by_method[name]])

    def interval(self, name: str, measure: str) -> Interval:
        """Return the mean over folds, with an interval that is clipped to the measure's range."""
        if (name, measure) not in self._intervals:
            found = mean_of(self.values(name, measure), measure, self.data, self.splits)
            low, high = np.clip([found.low, found.high], 0, MEASURES[measure].most).tolist()
            self._intervals[name, measure] = found._replace(low=low, high=high)
        return self._intervals[name, measure]

    def difference(self, name: str, other: str, measure: str) -> Interval:
        """Subtract `other` from `name`, fold by fold. A method has no interval against itself."""
        if name == other:
            return Interval(0.0, np.nan, np.nan, np.nan)
        paired = self.values(name, measure) - self.values(other, measure)
        return mean_of(paired, measure, self.data, self.splits)

    def best(self, measure: str) -> str | None:
        """Name the finished method with the best mean, or return None if none has one."""
        means = {name: self.interval(name, measure).mean for name in self.finished}
        known = [name for name, mean in means.items() if not np.isnan(mean)]
        return max(known, key=lambda name: MEASURES[measure].sign * means[name], default=None)

    def settings(self, name: str) -> str:
        """Describe a method's formulation and settings, which every table and export gives."""
        return settings_of(self.models[name])

    def _provenance(self, name: str) -> dict[str, str]:
        marks = {"marks": describe_marks(self.data.marks)} if self.data.marks else {}
        return {"settings": self.settings(name), **marks}

    def fit_seconds(self, name: str) -> float:
        return float(np.mean([trial.seconds for trial in self.by_method[name]]))

    def table(self, measure: str | None = None) -> pd.DataFrame:
        """Tabulate each method's means with intervals, and the gap to the best in `measure`."""
        measure = measure or self.measures[0]
        best, rows = self.best(measure), []
        for name in self.finished:
            row: dict[str, object] = {"method": name}
            for each in self.measures:
                row |= _columns(each, self.interval(name, each))
            row["fit_seconds"] = self.fit_seconds(name)
            gap = self.difference(name, best or name, measure)
            row |= _columns(f"{measure}_minus_best", gap)
            rows.append(row | {"p": gap.p, **self._provenance(name)})
        return pd.DataFrame(rows)

    def fold_scores(self) -> pd.DataFrame:
        """Tabulate each method and fold, with the settings that a tuned method chose there."""
        rows = []
        for name in self.finished:
            for split, trial in zip(self.splits, self.by_method[name], strict=True):
                place = {"method": name, "repeat": split.repeat + 1, "fold": split.fold + 1}
                sizes = {"train_bags": len(split.train), "test_bags": len(split.test)}
                tuned = {f"tuned_{parameter}": v for parameter, v in trial.tuned.items()}
                measures = {measure: trial.measures[measure] for measure in self.measures}
                rest = {"fit_seconds": trial.seconds, **self._provenance(name)}
                rows.append(place | sizes | measures | rest | tuned)
        return pd.DataFrame(rows)

    def predicted(self, name: str, repeat: int = 0) -> np.ndarray:
        """Return (N, K) booleans: each bag's labels from the fold that tested it in one repeat."""
        chosen = np.zeros((len(self.data), len(self.data.class_names)), dtype=bool)
        for split, trial in zip(self.splits, self.by_method[name], strict=True):
            if split.repeat == repeat:
                chosen[split.test] = trial.chosen
        return chosen

    def confusion(self, name: str, repeat: int = 0) -> list[list[np.ndarray]]:
        """List each cell's bags. Rows are true classes; columns predicted ones, or `OUTCOMES`."""
        bags = np.unique(np.concatenate([split.test for split in self.splits]))
        truth, chosen = self.data.membership[bags].T, self.predicted(name, repeat)[bags].T
        if not self.data.multilabel:
            return [[bags[has & given] for given in chosen] for has in truth]
        return [
            [bags[cell] for cell in (has & got, has & ~got, ~has & got, ~has & ~got)]
            for has, got in zip(truth, chosen, strict=True)
        ]

    def roc(self, name: str, k: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Average the ROC curves of class k over the folds, as false and true positive rates.

        Scores of different folds' models are never pooled. None if no fold has both kinds of bag.
        """
        from sklearn.metrics import roc_curve

        rates, curves, truth = np.linspace(0, 1, 201), [], self.data.membership[:, k]
        for trial in self.by_method[name]:
            has = truth[self.splits[trial.split].test]
            if has.any() and not has.all():
                curves.append(np.interp(rates, *roc_curve(has, trial.scores[:, k])[:2]))
        return (np.append(0, rates), np.append(0, np.mean(curves, axis=0))) if curves else None


def compare(
    data: Dataset,
    methods: Iterable[Any] | Mapping[str, Any] = USUAL,
    procedure: Procedure | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
    dask: str | None = None,
) -> Comparison:
    """Cross-validate methods, given by name or as estimators under names of your own.

    An estimator is any scikit-learn classifier or pipeline whose X is a list of bags. Folds run on
    all cores if that pays, unless `n_jobs` or `joblib.parallel_config` says otherwise, or on the
    Dask cluster whose scheduler has the address `dask`.
    """
    methods = _by_name(methods)
    procedure = procedure or Procedure()
    prepared, splits = procedure.prepare(data)
    sweeps = [Sweep(model, {name: {}}) for name, model in methods.items()]
    trials = list(run_trials(prepared, splits, sweeps, (), n_jobs, progress, dask))
    return Comparison(prepared, procedure, splits, methods, trials, data)


def _by_name(methods: Any) -> dict[str, Any]:
    """Build and name the estimators. One without a name takes its class's or last step's."""
    if isinstance(methods, Mapping):
        named = dict(methods)
    else:
        named = {}
        for one in [methods] if isinstance(methods, str) or hasattr(methods, "fit") else methods:
            last = one[-1] if hasattr(one, "steps") else one
            name = stem = one if isinstance(one, str) else type(last).__name__
            while name in named and not isinstance(one, str):
                name = f"{stem} {list(named).index(name) + 2}"
            named[name] = one
    for name, one in named.items():
        if isinstance(one, str):
            named[name] = make_method(one)
        elif isinstance(one, type) or not all(hasattr(one, m) for m in _ESTIMATOR):
            raise DataError(f"{name} is neither a method's name nor a scikit-learn classifier.")
    return named


def _columns(name: str, found: Interval) -> dict[str, float]:
    return {name: found.mean, f"{name}_low": found.low, f"{name}_high": found.high}
