"""Fits and tests models fold by fold, here or on whatever joblib is configured to use."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from milcore.data.dataset import Dataset
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.cross_validation.workers import jobs_for, on_cluster, on_cores
from milcore.evaluation.folds import Split
from milcore.evaluation.groups import scores_by_group
from milcore.evaluation.measures import auc, score, score_groups
from milcore.evaluation.run import Run, fit_copy
from milcore.models.base import BagClassifier
from milcore.models.calibration import NO_BAGS
from milcore.models.registry import method_of
from milcore.progress import Progress, portion, silent, span


class Sweep(NamedTuple):
    """A model and, by name, the settings of it that can share work within a fold."""

    model: Any
    settings: Mapping[Any, Mapping[str, Any]]
    localise: bool = False


class Trial(NamedTuple):
    """What one model did on one fold.

    Attributes:
        split: The fold's position among all splits.
        scores: (n_test, K) class scores, in the order of the data's `class_names`.
        chosen: (n_test, K) booleans: the predicted labels.
        seconds: How long the fit took.
        tuned: The settings that a tuned model chose within this fold.
    """

    name: Any
    split: int
    scores: np.ndarray
    chosen: np.ndarray
    measures: dict[str, float]
    seconds: float
    tuned: dict[str, Any]


def run_trials(
    data: Dataset,
    splits: Sequence[Split],
    sweeps: Sequence[Sweep],
    done: Container[tuple[Hashable, int]] = (),
    n_jobs: int | None = None,
    progress: Progress = silent,
    dask: str | None = None,
) -> Iterator[Trial]:
    """Yield each trial as it finishes, except those whose (name, split) is in `done`.

    Without `n_jobs`, all cores are used if that pays. `dask` is a scheduler's address.
    """
    tasks = []
    for sweep in sweeps:
        for number, split in enumerate(splits):
            if left := {n: s for n, s in sweep.settings.items() if (n, number) not in done}:
                tasks.append((sweep._replace(settings=left), number, split))
    costs = [fold_cost(one.model, data, split.train, len(one.settings)) for one, _, split in tasks]
    jobs = jobs_for(data, costs, n_jobs)
    if not dask and jobs == 1:  # in this process, a fit can report and be cancelled midway
        elapsed = np.cumsum([0, *(cost.seconds for cost in costs)])
        for count, task in enumerate(tasks):
            part = span(progress, elapsed[count] / elapsed[-1], elapsed[count + 1] / elapsed[-1])
            yield from _trials(data, *task, portion(part, 0, 1, _to_go(len(tasks) - count)))
        return
    progress(0, _to_go(len(tasks)))
    finished = (
        on_cluster(_all_trials, data, tasks, dask)
        if dask
        else on_cores(_all_trials, data, tasks, jobs)
    )
    with closing(finished):
        for count, trials in enumerate(finished, 1):
            yield from trials
            progress(count / len(tasks), _to_go(len(tasks) - count))


def _to_go(count: int) -> str:
    return f"{counted(count, 'fold')} to go"


def _all_trials(data: Dataset, sweep: Sweep, number: int, split: Split) -> list[Trial]:
    return list(_trials(data, sweep, number, split, silent))


def _trials(
    data: Dataset, sweep: Sweep, number: int, split: Split, progress: Progress
) -> Iterator[Trial]:
    train, test = data.subset(split.train), data.subset(split.test)
    labels = np.asarray(train.y)
    if data.multilabel:
        classes = columns = np.arange(labels.shape[1])
    else:  # the training bags may lack a class
        classes = np.unique(labels)
        columns = np.array([data.class_names.index(label) for label in classes.astype(str)])
    memory: dict[str, Any] = {}
    for count, (name, setting) in enumerate(sweep.settings.items()):
        report = portion(progress, count, len(sweep.settings))
        report(0, "Training")
        started, model = perf_counter(), clone(sweep.model).set_params(**setting)
        if isinstance(model, BagClassifier):
            model = fit_copy(model, train, report, memory)
        else:
            grouped = train.groups is not None and has_fit_parameter(model, "groups")
            model.fit(_copies(train), labels, **({"groups": train.groups} if grouped else {}))
        seconds = perf_counter() - started
        scores = np.full(test.membership.shape, NO_BAGS)
        chosen = np.zeros(scores.shape, dtype=bool)
        scores[:, columns], chosen[:, columns] = _predict(model, test, classes)
        measures = score(test.membership, scores, chosen, data.multilabel)
        if data.groups is not None and not data.multilabel:
            measures |= score_groups(scores_by_group(data, split.test, scores))
        if sweep.localise:
            measures["localisation"] = _localisation(model, data, split, columns)
        tuned = getattr(model, "best_params_", {})
        yield Trial(name, number, scores, chosen, measures, seconds, tuned)


def _copies(data: Dataset) -> list[np.ndarray]:
    """Copy the bags for an estimator that is not ours, since it may write to them."""
    return [np.array(bag) for bag in data.bags]


def _predict(model: Any, test: Dataset, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, K) scores, and the predicted labels as (N, K) booleans.

    The scores of any other scikit-learn classifier are its `decision_function`, or else its
    `predict_proba`, or else those labels.
    """
    if isinstance(model, BagClassifier):
        scores = model.class_scores(test.bags)
        return scores, model.choose(scores)
    labels = np.asarray(model.predict(_copies(test)))
    chosen = labels.astype(bool) if test.multilabel else labels[:, None] == classes
    ranking = getattr(model, "decision_function", getattr(model, "predict_proba", None))
    given = chosen if ranking is None else ranking(_copies(test))
    if isinstance(given, list) and test.multilabel:  # a table per label
        given = np.column_stack([table[:, -1] for table in given])
    scores = np.asarray(given, dtype=float)
    scores = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
    if scores.shape != chosen.shape:
        raise DataError(
            f"{type(model).__name__} gives scores of the shape {scores.shape}. Comparing it "
            f"needs one for each bag and class: {chosen.shape}."
        )
    return scores, chosen


def _localisation(model: Any, data: Dataset, split: Split, columns: np.ndarray) -> float:
    """Score by AUC how a map tells witnesses from the other instances of a class's bags."""
    run = Run(data, model, split.train, split.test, np.empty(0))  # only its maps are read
    quantity = method_of(model).localised_by(model)
    if data.instance_truth is None or quantity not in run.quantities:
        return np.nan
    bags = run.bags_with(quantity)
    values = np.concatenate(run.values(quantity, bags))
    truth = np.concatenate([data.instance_truth[i] for i in bags])[:, columns]
    has = np.repeat(data.membership[bags][:, columns], data.sizes[bags], axis=0)
    known = has & ~np.isnan(values + truth)
    aucs = [auc(truth[rows, k, None] == 1, values[rows, k, None]) for k, rows in enumerate(known.T)]
    return np.nan if np.isnan(aucs).all() else float(np.nanmean(aucs))
