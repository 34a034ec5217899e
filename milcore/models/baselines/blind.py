"""Baselines that never see a feature."""

from typing import Any

import numpy as np

from milcore.bags import Bags
from milcore.models.baselines.base import OneAgainstRest, OnSummaries
from milcore.models.cache import FitCache
from milcore.models.method import Method
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress


class _Blind(OnSummaries):
    """Sees only each bag's size."""

    standardize, n_components = False, None
    _statistics = ("size",)


class Majority(_Blind):
    """Always the commonest class; if multi-label, also every label that most bags have."""

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        self.shares_ = training.membership.mean(axis=0)

    def _class_scores(self, bags: Bags) -> np.ndarray:
        return np.tile(self.shares_ - 0.5, (len(bags), 1))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores + 0.5


class BagSize(_Blind, OneAgainstRest):
    """Logistic regression on log size and its square. A good score means that size leaks labels."""

    def __init__(self, C: float = 10.0) -> None:
        self.C = C

    def _describe(self, bags: Bags) -> np.ndarray:
        return np.log(self._summaries(bags))

    def _fit_class(self, prepared: np.ndarray, has: np.ndarray, progress: Progress) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import PolynomialFeatures, StandardScaler

        squares = PolynomialFeatures(include_bias=False)
        model = make_pipeline(StandardScaler(), squares, LogisticRegression(C=self.C))
        return model.fit(prepared, has)


METHODS: tuple[Method, ...] = (
    Method(
        "bag-size", "Bag size", "Logistic regression on the bag's size alone.", BagSize, usual=True
    ),
    Method("majority", "Majority", "Always the commonest answer.", Majority, usual=True),
)
