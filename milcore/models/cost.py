"""How long a fit will take and how much memory it needs, from the shape of the data alone.

The estimates decide only when to warn, to show progress and to use more cores, so they are rough.
"""

from typing import Any, NamedTuple

import numpy as np

from milcore.data.dataset import Dataset

MEMORY_BUDGET = 4 * 1024**3  # bytes for one fit, on top of the data: half of a modest laptop's


class Cost(NamedTuple):
    seconds: float
    memory: float  # bytes


class ProblemShape(NamedTuple):
    """Training bags without their values: (N,) `sizes` and (N, K) `membership`."""

    sizes: np.ndarray
    n_features: int
    membership: np.ndarray
    multilabel: bool
    class_names: list[str]

    @classmethod
    def of(cls, data: Dataset, train: np.ndarray) -> "ProblemShape":
        p = len(data.feature_names)
        return cls(data.sizes[train], p, data.membership[train], data.multilabel, data.class_names)

    @property
    def instances(self) -> float:
        return float(self.sizes.sum())

    @property
    def n_classifiers(self) -> int:
        """How many two-class models it takes to tell each class from the rest."""
        classes = self.membership.shape[1]
        return 1 if classes == 2 and not self.multilabel else classes


def trivial_cost(model: Any, shape: ProblemShape) -> Cost:
    # Even a model that ignores the features checks them: 4e-9 s a value, timed on a slide cohort.
    return Cost(0.002 * shape.n_classifiers + 4e-9 * shape.instances * shape.n_features, 0.0)


def scaling_cost(shape: ProblemShape) -> Cost:
    """Estimate one pass that checks and scales every instance."""
    values = shape.instances * shape.n_features
    return Cost(0.002 * shape.n_classifiers + 3e-8 * values, 8 * values)


def scaling_seconds(shape: ProblemShape) -> float:
    """Estimate the time to fit the scaling on a sample, and apply it to every instance."""
    values = shape.instances * shape.n_features
    return 0.02 + 6e-8 * min(values, 1e7) + 1e-8 * values


def matching_seconds(r: int) -> float:
    """Estimate the time to compare two instances of r coordinates."""
    return (r + 25) * 2.2e-11
