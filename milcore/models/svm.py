"""A two-class RBF SVM, kept as plain arrays so that it can be saved and taken apart."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context

_GAMMA = 0.25  # over the points' total variance; from 0.1 to 0.6 the benchmarks move by a point


@dataclass(frozen=True, eq=False)
class RbfSvm:
    """f(h) = intercept + sum_v coefficients[v] exp(-gamma |h - vectors[v]|^2)."""

    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: float
    gamma: float

    def decision(self, points: np.ndarray) -> np.ndarray:
        return self.decision_at(squared_distances(points, self.vectors))

    def decision_at(self, squared: np.ndarray) -> np.ndarray:
        """Return the decision value of points with these squared distances to `vectors`."""
        return np.exp(-self.gamma * squared) @ self.coefficients + self.intercept


class SvmProblem:
    """Labelled points and their kernel, which every C shares. Both classes weigh the same."""

    def __init__(self, points: np.ndarray, positive: np.ndarray) -> None:
        self.points, self.positive = points, positive
        self.gamma = _GAMMA / (float(points.var(axis=0, dtype=float).sum()) or 1.0)
        self.kernel = np.exp(-self.gamma * squared_distances(points, points))

    def fit(self, C: float) -> RbfSvm:
        from sklearn.svm import SVC  # slow to import, and the first picture does without it

        positive = self.positive
        if positive.all() or not positive.any():
            return RbfSvm(self.points[:0], np.empty(0), 1.0 if positive.all() else -1.0, self.gamma)
        weight = len(positive) / (2 * np.bincount(positive))[positive.astype(int)]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc = SVC(C=C, kernel="precomputed", tol=1e-5).fit(self.kernel, positive, weight)
        vectors, intercept = self.points[svc.support_], float(svc.intercept_[0])
        return RbfSvm(vectors, svc.dual_coef_[0], intercept, self.gamma)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    same = a is b
    a = a.astype(float, copy=False)
    b = a if same else b.astype(float, copy=False)
    squared = -2 * (a @ b.T)
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.maximum(squared, 0, out=squared)
