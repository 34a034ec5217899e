"""A classifier from outside this package, as a fold of a comparison needs it."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from milcore.data.dataset import Dataset
from milcore.errors import DataError


class Outside:
    """A fitted copy of any scikit-learn classifier or pipeline whose X is a list of bags.

    It is handed copies of the bags, since it may write to them.
    """

    def __init__(self, estimator: Any, train: Dataset) -> None:
        labels = np.asarray(train.y)
        self.multilabel_ = train.multilabel
        self.classes_ = np.arange(labels.shape[1]) if train.multilabel else np.unique(labels)
        self.estimator = clone(estimator)
        grouped = train.groups is not None and has_fit_parameter(estimator, "groups")
        self.estimator.fit(_copies(train), labels, **({"groups": train.groups} if grouped else {}))
        self.best_params_ = getattr(self.estimator, "best_params_", {})

    def decide(self, test: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, K) scores, and as (N, K) booleans the labels that its `predict` gives.

        The scores are its `decision_function`, or else its `predict_proba`, or else those labels.
        """
        fitted = self.estimator
        labels = np.asarray(fitted.predict(_copies(test)))
        chosen = labels.astype(bool) if self.multilabel_ else labels[:, None] == self.classes_
        ranking = getattr(fitted, "decision_function", getattr(fitted, "predict_proba", None))
        scores = chosen if ranking is None else ranking(_copies(test))
        if isinstance(scores, list) and self.multilabel_:  # a table per label
            scores = np.column_stack([table[:, -1] for table in scores])
        scores = np.asarray(scores, dtype=float)
        scores = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
        if scores.shape != chosen.shape:
            raise DataError(
                f"{type(fitted).__name__} gives scores of the shape {scores.shape}. Comparing it "
                f"needs one for each bag and class: {chosen.shape}."
            )
        return scores, chosen


def _copies(data: Dataset) -> list[np.ndarray]:
    return [np.array(bag) for bag in data.bags]
