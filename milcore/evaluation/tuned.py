"""An estimator that tunes itself, so that cross-validating it is nested cross-validation."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from milcore.bags import BagsLike, check_bags, column_names
from milcore.data.dataset import Dataset
from milcore.data.features import numbered_features
from milcore.data.marks import Mark
from milcore.errors import DataError
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.tuning import TUNING_FOLDS, cells, grid_of, search, tuning_procedure
from milcore.models.base import BagClassifier
from milcore.models.cost import Cost
from milcore.models.method import Grid
from milcore.progress import Progress, silent, span


class Tuned(BagClassifier):
    """Search a grid on folds of the training bags alone, then fit the recommended cell to them all.

    Args:
        estimator: Such as an `M3I` or a `MILMPC`.
        grid: Values in order for each parameter; by default the method's own.
        seed: Fixes the inner folds.

    Attributes:
        best_params_: The chosen settings. Empty if the training bags were too few to be split,
            in which case the estimator keeps its own.
        best_estimator_: The fitted model.
    """

    def __init__(self, estimator: BagClassifier, grid: Grid | None = None, seed: int = 0) -> None:
        self.estimator = estimator
        self.grid = grid
        self.seed = seed

    @property
    def searched(self) -> Grid:
        return self.grid or grid_of(self.estimator)

    def fold_cost(self, data: Dataset, train: np.ndarray) -> Cost:
        one = fold_cost(self.estimator, data, train)
        inner = train[np.arange(len(train)) % TUNING_FOLDS > 0]
        searching = fold_cost(self.estimator, data, inner, len(cells(self.searched)))
        return Cost(TUNING_FOLDS * searching.seconds + 2 * one.seconds, one.memory)

    def refit(
        self,
        X: BagsLike,
        y: ArrayLike | None,
        memory: dict[str, Any],
        progress: Progress | None = None,
        *,
        groups: ArrayLike | None = None,
        marks: Sequence[tuple] = (),
    ) -> Self:
        """Tune and fit. The search's folds and the estimator's own keep each group together."""
        progress, given = progress or silent, list(X)
        # An ordinary fit checks the labels and parameters, and is the answer if no search can be.
        model = clone(self.estimator)
        model.fit(given, y, span(progress, 0, 0.02), groups=groups, marks=marks)
        bags = check_bags(given, feature_names=column_names(given[0]))
        names = model.classes_.astype(str).tolist()
        data = Dataset(
            bags,
            np.asarray(y) if model.multilabel_ else np.asarray(y).ravel(),
            [str(i) for i in range(len(bags))],
            names,
            numbered_features(model.n_features_in_),
            None if groups is None else np.asarray(groups),
            marks=tuple(
                Mark(str(bag), instance, kind, None if k is None else names[k])
                for bag, instance, kind, k in marks
            ),
        )
        procedure, best = tuning_procedure(data, self.seed), {}
        try:
            procedure.prepare(data)
        except DataError:
            pass
        else:
            report = span(progress, 0.02, 0.98)
            best = search(data, self.estimator, self.grid, procedure, 1, report).recommended()
        if not best.items() <= model.get_params().items():
            model.set_params(**best)
            model.fit(given, y, span(progress, 0.98, 1), groups=groups, marks=marks)
        self.best_params_, self.best_estimator_ = best, model
        self.classes_, self.multilabel_ = model.classes_, model.multilabel_
        self.n_features_in_, self.training_scores_ = model.n_features_in_, model.training_scores_
        return self

    def class_scores(self, X: BagsLike, own: ArrayLike | None = None) -> np.ndarray:
        return self._best.class_scores(X, own)

    def choose(self, scores: np.ndarray) -> np.ndarray:
        return self._best.choose(scores)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._best.probabilities(scores)

    def explain(self, X: BagsLike, own: ArrayLike | None = None) -> list[np.ndarray]:
        return self._best.explain(X, own)

    def choices(
        self, feature_names: Sequence[str] | None = None, class_names: Sequence[str] | None = None
    ) -> list[str]:
        return self._best.choices(feature_names, class_names)

    @property
    def _best(self) -> BagClassifier:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_
