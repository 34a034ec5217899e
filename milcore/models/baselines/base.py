"""What the baselines share: plain scaling, and one-against-the-rest training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from milcore.bags import Bags
from milcore.matching import farthest_points
from milcore.models.base import BagClassifier, Scaler
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, portion, silent


class PlainScaler(Scaler):
    """scikit-learn's `StandardScaler` and, if asked for, its `PCA`, fitted on the instances."""

    def __init__(
        self, bags: Sequence[np.ndarray], standardize: bool, n_components: int | str | None
    ) -> None:
        from sklearn.decomposition import PCA
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        instances, steps = Bags.stack(bags).instances, [StandardScaler(with_std=standardize)]
        if n_components is not None and n_components != "auto":
            steps.append(PCA(min(int(n_components), *instances.shape), random_state=0))
        self.pipeline = make_pipeline(*steps).fit(instances)

    def transform(
        self, X: Sequence[np.ndarray], own: np.ndarray | None = None, progress: Progress = silent
    ) -> Bags:
        stacked = Bags.stack(X)
        return Bags(self.pipeline.transform(stacked.instances), stacked.sizes)


class Baseline(BagClassifier):
    """Standardises the instances if `standardize`, and applies PCA if `n_components` is a number.

    Nothing is clipped, and the labels play no part in either step.
    """

    max_instances = None

    def _fit_scaler(
        self, bags: list[np.ndarray], membership: np.ndarray, groups: np.ndarray | None
    ) -> Scaler:
        return PlainScaler(bags, self.standardize, self.n_components)


class OneAgainstRest(Baseline):
    """Subclasses give `_prepare`, `_fit_class`, `_describe` and `_decide`.

    Attributes:
        classifiers_: Per class a model, or the constant score of a label that all bags or none had.
            Two classes have one model.
    """

    C: float
    classifiers_: list[Any]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("C", 1e-12)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        prepared = self._prepare(training)
        targets = [self._positive()] if self._is_pair else range(len(self.classes_))
        self.classifiers_ = []
        for done, k in enumerate(targets):
            has, report = training.membership[:, k], portion(progress, done, len(targets))
            report(0, "Training an SVM")
            constant = has.all() or not has.any()
            classifier = 2.0 * has[0] - 1 if constant else self._fit_class(prepared, has, report)
            self.classifiers_.append(classifier)

    def _class_scores(self, bags: Bags) -> np.ndarray:
        described = self._describe(bags)
        columns = [
            np.full(len(bags), one) if isinstance(one, float) else self._decide(one, described)
            for one in self.classifiers_
        ]
        if self._is_pair:
            return np.outer(columns[0], [-1, 1] if self._positive() else [1, -1])
        return np.column_stack(columns)

    @property
    def _is_pair(self) -> bool:
        return len(self.classes_) == 2 and not self.multilabel_

    def _positive(self) -> int:
        """Say which of two classes the one model is for."""
        return 1

    def _prepare(self, training: TrainingSet) -> Any:
        """Do the work that all classes share; by default, `_describe` the training bags."""
        return self._describe(training.bags)

    def _describe(self, bags: Bags) -> Any:
        raise NotImplementedError

    def _fit_class(self, prepared: Any, has: np.ndarray, progress: Progress) -> Any:
        raise NotImplementedError

    def _decide(self, classifier: Any, described: Any) -> np.ndarray:
        return classifier.decision_function(described)


def within_budget(bags: Bags, budget: int) -> Bags:
    """Subsample the largest bags until `budget` instances are left, or one in each bag."""
    caps = np.arange(1, min(bags.sizes.max(), budget) + 1)
    totals = np.cumsum(len(bags) - np.searchsorted(np.sort(bags.sizes), caps))
    return bags.select(np.flatnonzero(farthest_points(bags, max(1, int((totals <= budget).sum())))))
