"""What each rule of the engine earns: the figures with it, and their change when it is off."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.accuracy import BINARY
from benchmarks.common import has_public_data, header, public, row
from milcore import M3I, MILMPC, Dataset, load_sample
from milcore.models.m3i import balanced, initialisation
from milcore.models.m3i.balanced import BalancedFormulation
from milcore.models.m3i.paper import PaperFormulation
from milcore.models.milmpc import detector
from milcore.models.scaling import BagScaler, extremes, moments, projection
from milcore.models.targets import bags_of_each_class
from tests.models.test_defaults import KINDS, WIDE, large_vocabulary, two_of_many_features

_MOST_BAGS, _FOLDS = 300, 2  # of a public set, so that the whole table takes minutes
_SOLVED = 0.85  # the accuracy from which a planted case counts as solved
_PLANTED = [
    *(make for make, _ in KINDS.values()),
    *WIDE.values(),
    large_vocabulary,
    two_of_many_features,
    partial(two_of_many_features, classes=3, p=60),
]


def _as_in_paper(*names: str) -> Any:
    return patch.multiple(
        BalancedFormulation, **{name: vars(PaperFormulation)[name] for name in names}
    )


def _never(module: Any, name: str, value: float = np.inf) -> Any:
    return patch.object(module, name, value)


def _one_normaliser(problem: BalancedFormulation, counts: np.ndarray) -> np.ndarray:
    """Keep the paper's sums, in units in which C and the margin still mean the same."""
    size = np.mean([len(rows) for rows in problem.super_bags])
    return np.full(counts.shape, size * problem._typical_distance)


# Each rule, and a context in which it is switched off.
SCALING = {
    "Outliers left out of the spread": _never(moments, "_INFLATED", 1e30),
    "Codes read as missing": patch.object(extremes, "missing_codes", lambda c, *_: c * np.nan),
    "Logarithms": _never(moments, "_SKEWED"),
    "Narrower spread: many witnesses": _never(extremes, "_DECISIVE_AUC"),
    "Narrower spread: bounded background": _never(extremes, "_SOME_AUC"),
    "Unclipped tails": patch.object(extremes, "_gains", lambda _, kept, *__: 0.0 * kept.T[[0, 0]]),
    "Sums of tails": _never(extremes, "_SUM_Z"),
    "Fewer components for small data": _never(projection, "_PER_CLASS", 48),
    "Only confirmed components": patch.object(
        projection.AxisValidation, "confirmed_count", lambda self: len(self.signal)
    ),
    "Training scores shrunk": _never(projection, "_NEGLIGIBLE", 0),
    "Sums cross-fitted": patch.object(
        BagScaler, "transform", lambda self, X, *_, scale=BagScaler.transform: scale(self, X)
    ),
}
M3I_RULES = {
    "1. Mean distances": patch.object(BalancedFormulation, "normaliser", _one_normaliser),
    "2. Own instances left out": _as_in_paper("compared_counts"),
    "3. Slacks weighted by class": patch.object(
        BalancedFormulation,
        "slack_weights",
        lambda self: np.full(len(self.margins), 1 / max(len(self.margins), 1)),
    ),
    "3. C grows with the classes": _as_in_paper("cost_factor"),
    "4. Weights start from likeness": _as_in_paper("initial_weights"),
    "5. Feature weights: gentle": _never(initialisation, "_GENTLE", 0),
    "5. Feature weights: steep": _never(initialisation, "_STEEP", 0),
    "5. First term dropped": patch.object(
        BalancedFormulation,
        "own_class_term",
        lambda self: self.margins.own / self.margins.own.sum(),
    ),
    "6. A tenth of C for the metric": _never(balanced, "_METRIC_SHARE", 1),
    "6. A floor under the eigenvalues": _never(balanced, "_LEAST_EIGENVALUE", 0),
    "7. Pooled metrics": _never(balanced, "_POOLED_SHARE", 0),
    "8. A smooth hinge": _as_in_paper("hinge_rounding"),
    "9. Fitted thresholds": _as_in_paper("thresholds"),
}
MILMPC_RULES = {
    "Wider kernels for far members": patch.object(
        detector, "_widths", lambda d, _: np.full(d.shape[1], detector._WIDTH * d.mean())
    ),
    "Own bag left out": patch.object(detector, "_without_own", lambda h, *_: h),
    "Standardised embedding": patch.object(detector, "_spread", lambda h: 1),
    "Emphasis on separating members": _never(detector, "_MOST_SEPARATION", 1),
    "Threshold moved for a small class": patch.object(detector, "_threshold_shift", lambda *_: 0),
}

Task = tuple[list[np.ndarray], np.ndarray, Callable[[Any], float]]  # training bags, labels, score


def _folds(data: Dataset, score: Callable[[Dataset, Any], float]) -> Iterator[Task]:
    data = data.subset(bags_of_each_class(data.membership, _MOST_BAGS))
    first = data.membership.argmax(axis=1)
    for train, test in StratifiedKFold(_FOLDS, shuffle=True, random_state=7).split(first, first):
        training = data.subset(train)
        yield training.bags, np.asarray(training.y), partial(score, data.subset(test))


def _balanced_accuracy(data: Dataset, model: Any) -> float:
    return float(balanced_accuracy_score(data.y, model.predict(data.bags)))


def _micro_f1(data: Dataset, model: Any) -> float:
    return float(f1_score(data.membership, model.predict(data.bags), average="micro"))


def _top_is_witness(data: Dataset, model: Any) -> float:
    """Return how often the instance with the most evidence for a bag's class is a true one."""
    assert data.instance_truth is not None
    bags = zip(
        model.explain(data.bags), data.instance_truth, data.membership.argmax(1), strict=True
    )
    return float(np.mean([t[e[:, k].argmax(), k] for e, t, k in bags if np.nansum(t[:, k])]))


def _planted(make: Callable[..., Any]) -> Task:
    rng = np.random.default_rng(3)
    (bags, y), new = make(rng), make(rng)
    return list(bags.astype(float)), y, lambda model: model.score(*new) >= _SOLVED


@cache
def _columns() -> dict[str, list[Task]]:
    return {
        "Ten binary sets": [t for name in BINARY for t in _folds(public(name), _balanced_accuracy)],
        "corel1000": list(_folds(public("corel1000"), _balanced_accuracy)),
        "scene_miml, micro-F1": list(_folds(public("scene_miml"), _micro_f1)),
        "Top evidence is a witness": [
            task
            for name in ("platelets", "terms")
            for task in _folds(load_sample(name), _top_is_witness)
        ],
        f"Planted cases solved, of {len(_PLANTED)}": [_planted(make) for make in _PLANTED],
    }


_scores: dict[tuple, float] = {}


def _score(method: Any, rule: str, task: Task) -> float:
    """Fit and score, unless the same rule has met the same scaled bags before."""
    bags, y, score = task
    scaled = BagScaler().fit_transform(bags, y).instances if rule in ("", *SCALING) else y
    key = method, id(task), "" if rule in SCALING else rule, hashlib.md5(scaled.tobytes()).digest()
    if key not in _scores:
        _scores[key] = score(method().fit(bags, y))
    return _scores[key]


def figures(method: Any, rule: str = "") -> np.ndarray:
    """Measure each column, with the named rule off."""
    columns = _columns().values()
    with (SCALING | M3I_RULES | MILMPC_RULES).get(rule, nullcontext()):
        *shares, solved = ([_score(method, rule, task) for task in tasks] for tasks in columns)
    return np.array([*(100 * np.mean(column) for column in shares), sum(solved)])


def report(method: Any, rules: Iterable[str]) -> None:
    usual = figures(method)
    row(method.__name__, "None", *(f"{value:.1f}" for value in usual[:-1]), int(usual[-1]))
    for rule in rules:
        change = figures(method, rule) - usual
        row("", rule, *(f"{value:+z.1f}" for value in change[:-1]), f"{change[-1]:+z.0f}")


def run() -> None:
    if not has_public_data():
        return
    header("Method", "Rule switched off", *_columns())
    report(M3I, SCALING | M3I_RULES)
    report(MILMPC, SCALING | MILMPC_RULES)
