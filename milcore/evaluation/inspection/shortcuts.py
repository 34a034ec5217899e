"""The shortcut check: does a bag's size, or one per-bag column, predict the label by itself?

A hospital, a date or a running number that follows the label lets a model score well without
learning anything from the instances. Each such column gets a small decision tree of its own,
which is trained and tested on the same bags as the model.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import ndtri

from milcore.evaluation.groups import split_units
from milcore.evaluation.run import Run

# "About as well" is this share of the model's lead over chance. It leaves room for the noise of
# a few dozen held-out bags: against a model at 90% of two classes, a column needs 80%.
_SHARE_OF_LEAD = 0.75
_FALSE_ALARMS = 0.01  # how often luck alone may raise a finding, over all columns together
_MOST_COLUMNS = 30  # bounds the time; further columns are less correlated with the label
_MOST_FINDINGS = 3  # bounds the text; further ones predict less well
_FOLDS = 5  # the usual number
_PRUNING = 3.0  # bags' worth of impurity that a split must remove; the best split of noise does


class Shortcut(NamedTuple):
    """One column that predicts the label about as well as the model does.

    Attributes:
        column: Its name among `Dataset.bag_columns()`, or None for the bag's size.
        used: Whether the model can see it: it is a feature, or the size.
        groupable: Whether grouping the bags by it would leave every class in several groups.
        score: Its balanced accuracy.
        text: The finding, in plain text.
        next_step: What to do about it.
    """

    column: str | None
    used: bool
    groupable: bool
    score: float
    text: str
    next_step: str


_FOUND: WeakKeyDictionary[Run, list[Shortcut]] = WeakKeyDictionary()


def shortcuts(run: Run) -> list[Shortcut]:
    """Find the run's shortcuts, those that the model can see first.

    They are scored on the held-out bags, or by cross-validation if none are held out.
    """
    if run not in _FOUND:
        _FOUND[run] = _search(run) if len(run.train) and run.data.y is not None else []
    return _FOUND[run]


def _search(run: Run) -> list[Shortcut]:
    data, unit = run.data, split_units(run.data)
    tested = run.test if len(run.test) else run.train
    every = np.union1d(run.train, run.test)
    model = _score(run, run.predicted, tested, unit)
    columns: dict[str | None, np.ndarray] = {None: data.sizes}
    columns.update(data.bag_columns().items())
    ranks = {name: _ranks(values) for name, values in columns.items()}
    ranks = {name: rank for name, rank in ranks.items() if np.ptp(rank[run.train])}
    significant = -ndtri(_FALSE_ALARMS / max(1, len(ranks)))
    found = []
    for name in sorted(ranks, key=lambda name: -_correlation(run, ranks[name]))[:_MOST_COLUMNS]:
        used = name is None or name in data.feature_names
        if not used and model.lead <= model.error:
            continue  # a model at chance has taken nothing from a column that it cannot see
        predicted = _predict_from(run, ranks[name], unit)
        alone, overall = (_score(run, predicted, bags, unit) for bags in (tested, every))
        if (
            alone.lead >= max(_SHARE_OF_LEAD * model.lead, alone.error)
            and overall.lead > significant * overall.error
        ):
            found.append(_describe(run, name, used, ranks[name], alone.accuracy, model.accuracy))
    return sorted(found, key=lambda one: (not one.used, -one.score))[:_MOST_FINDINGS]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Number the distinct values in order: as numbers if all are such, and otherwise as text."""
    if values.dtype.kind == "U":
        numbers = pd.to_numeric(values, errors="coerce")
        values = numbers if (np.isfinite(numbers) | (values == "")).all() else values
    return np.unique(values, return_inverse=True)[1]


def _correlation(run: Run, rank: np.ndarray) -> float:
    """Return the column's largest absolute covariance with a class, after standardising it."""
    values = rank[run.train]
    return float(np.abs((values - values.mean()) @ run.truth[run.train]).max() / values.std())


def _predict_from(run: Run, rank: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Predict (N, K) labels from one column: training bags out of fold, the others from them all.

    A class is predicted where it is commoner than overall, so that a rare one can be found.
    """
    from sklearn.tree import DecisionTreeRegressor

    group = np.unique_inverse(unit[run.train])[1]
    fold = np.random.default_rng(0).permutation(group.max() + 1)[group] % _FOLDS
    parts = [(run.train[fold != k], run.train[fold == k]) for k in range(_FOLDS)]
    predicted = np.zeros_like(run.truth)
    for train, test in [*parts, (run.train, run.test)]:
        if not (len(train) and len(test)):
            continue
        truth = run.truth[train]
        tree = DecisionTreeRegressor(ccp_alpha=_PRUNING / truth.size, max_leaf_nodes=64)
        shares = tree.fit(rank[train, None], truth).predict(rank[test, None])
        lift = shares.reshape(len(test), -1) / truth.mean(axis=0).clip(1 / len(train))
        best = np.arange(lift.shape[1]) == lift.argmax(axis=1)[:, None]
        predicted[test] = lift > 1 if run.data.multilabel else best
    return predicted


class _Score(NamedTuple):
    """A balanced accuracy, its lead over chance, and a bound on a guess's standard error."""

    accuracy: float
    lead: float
    error: float


def _score(run: Run, predicted: np.ndarray, bags: np.ndarray, unit: np.ndarray) -> _Score:
    """Score predictions for some bags. With several labels to a bag, average over the labels.

    In the error, the bags of one group count once.
    """
    truth, right = run.truth[bags].T, (predicted[bags] == run.truth[bags]).T
    if run.data.multilabel:
        tasks = [(np.array([has, ~has]), hit) for has, hit in zip(truth, right, strict=True)]
    else:
        tasks = [(truth, right.all(axis=0))]
    scores = []
    for classes, hit in tasks:
        if len(classes := classes[classes.any(axis=1)]) > 1:
            accuracy = np.mean([hit[has].mean() for has in classes])
            counts = np.array([len(np.unique(unit[bags[has]])) for has in classes])
            error = np.sqrt(np.sum(0.25 / counts)) / len(classes)
            scores.append((accuracy, accuracy - 1 / len(classes), error))
    return _Score(*np.mean(scores, axis=0).tolist()) if scores else _Score(np.nan, 0.0, np.inf)


def _describe(
    run: Run, column: str | None, used: bool, rank: np.ndarray, alone: float, model: float
) -> Shortcut:
    bag, instance = run.data.nouns
    subject = f"the number of {instance}s in a {bag}" if column is None else f"the column {column}"
    subject += "" if used else ", which is not a feature,"
    text = (
        f"Possible shortcut: {subject} predicts the label by itself, with a balanced accuracy of "
        f"{alone:.0%} against {run.method.title}'s {model:.0%}."
    )
    groups_per_class = [len(np.unique(rank[has])) for has in run.truth.T]
    repeats = rank.max() + 1 <= len(rank) / 2
    groupable = column is not None and bool(repeats and min(groups_per_class) > 1)
    if column is None:
        step = f"If size should not matter, compare {bag}s of similar size."
    elif used:
        step = f"Unless it is a real predictor, leave it out{' or group by it' * groupable}."
    else:
        step = "Unless it only restates the label, the features may carry traces of it: "
        step += "group by it." if groupable else f"test on {bag}s where the two are unrelated."
    return Shortcut(column, used, groupable, alone, text, step)
