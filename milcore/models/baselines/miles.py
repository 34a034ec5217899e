"""MILES (Chen, Bi and Wang, 2006): every training instance is a single-point concept."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from milcore.bags import Bags
from milcore.matching import nearest
from milcore.models.baselines.base import OneAgainstRest, within_budget
from milcore.models.cost import Cost, ProblemShape, scaling_cost
from milcore.models.method import Method
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress


class MILES(OneAgainstRest):
    """Embed a bag as exp(-min |b - x|^2 / r) for each training instance x, and fit an L1 SVM.

    r is the number of working features. The embedding is centred, which spares the solver most
    of its work. Beyond `budget` training instances, the larger bags offer only a well-spread
    choice of theirs as concepts. `standardize` and `n_components` are as for `Baseline`.
    """

    def __init__(
        self,
        C: float = 1.0,
        budget: int = 8000,
        standardize: bool = True,
        n_components: int | str | None = None,
    ) -> None:
        self.C = C
        self.budget = budget
        self.standardize = standardize
        self.n_components = n_components

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("budget", 1, whole=True)

    def _prepare(self, training: TrainingSet) -> np.ndarray:
        self.points_ = within_budget(training.bags, self.budget).instances
        embedded = self._embed(training.bags)
        self.centre_ = embedded.mean(axis=0)
        return embedded - self.centre_

    def _embed(self, bags: Bags) -> np.ndarray:
        return np.exp(nearest(self.points_, bags).distance / -self.points_.shape[1], dtype=float)

    def _describe(self, bags: Bags) -> np.ndarray:
        return self._embed(bags) - self.centre_

    def _fit_class(self, prepared: np.ndarray, has: np.ndarray, progress: Progress) -> Any:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(penalty="l1", C=self.C, class_weight="balanced", tol=1e-3, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return svm.fit(prepared, has)


def _cost(model: MILES, shape: ProblemShape) -> Cost:
    (seconds, memory), n, n_bags = scaling_cost(shape), shape.instances, len(shape.sizes)
    points = min(n, max(model.budget, n_bags))
    seconds += points * (
        n * (shape.n_features + 25) * 3e-11 + shape.n_classifiers * n_bags * 2.5e-7
    )
    return Cost(seconds, memory + 40 * points * n_bags)


METHOD: Method = Method(
    "miles",
    "MILES",
    "A sparse linear SVM on each bag's nearness to every training instance.",
    MILES,
    stated=("C",),
    cost=_cost,
)
