"""How long a fit or a fold will take, for any method that can be compared."""

from typing import Any

import numpy as np

from milcore.data.dataset import Dataset
from milcore.models.base import BagClassifier
from milcore.models.cost import Cost, ProblemShape
from milcore.models.registry import method_of


def fit_cost(model: Any, data: Dataset, train: np.ndarray) -> Cost:
    """Estimate the cost of fitting the bags `train`, and scoring them once."""
    if isinstance(model, BagClassifier):
        model._check_parameters()
    return method_of(model).cost(model, ProblemShape.of(data, train))


def fold_cost(model: Any, data: Dataset, train: np.ndarray, settings: int = 1) -> Cost:
    """Estimate the cost of fitting `train` under so many settings, and testing on the rest."""
    if hasattr(model, "fold_cost"):  # one that runs folds of its own
        return model.fold_cost(data, train)
    one, fits = fit_cost(model, data, train), 1 + (settings - 1) * method_of(model).refit_cost
    scoring = 0.004 + 0.004 * len(data.class_names)
    return Cost(fits * one.seconds + settings * scoring, one.memory)
