"""A two-class RBF SVM, kept as plain arrays so that it can be saved and taken apart."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context


@dataclass(frozen=True, eq=False)
class RbfSvm:
    """f(h) = intercept + sum_v coefficients[v] exp(-gamma |h - vectors[v]|^2)."""

    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: float
    gamma: float

    @classmethod
    def fit(cls, points: np.ndarray, positive: np.ndarray, C: float) -> "RbfSvm":
        """Both classes weigh the same in all, and gamma is a quarter of scikit-learn's "scale"."""
        from sklearn.svm import SVC  # slow to import, and the first picture does without it

        if positive.all() or not positive.any():
            return cls(points[:0], np.empty(0), 1.0 if positive.all() else -1.0, 1.0)
        gamma = 0.25 / (points.shape[1] * float(points.var(dtype=float)) or 1.0)
        kernel = np.exp(-gamma * squared_distances(points, points))
        weight = len(points) / (2 * np.bincount(positive))[positive.astype(int)]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc = SVC(C=C, kernel="precomputed", tol=1e-5).fit(kernel, positive, weight)
        return cls(points[svc.support_], svc.dual_coef_[0], float(svc.intercept_[0]), gamma)

    def decision(self, points: np.ndarray) -> np.ndarray:
        return self.decision_at(squared_distances(points, self.vectors))

    def decision_at(self, squared: np.ndarray) -> np.ndarray:
        """The decision value of points with these squared distances to `vectors`."""
        return np.exp(-self.gamma * squared) @ self.coefficients + self.intercept


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    same = a is b
    a = a.astype(float, copy=False)
    b = a if same else b.astype(float, copy=False)
    squared = -2 * (a @ b.T)
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.maximum(squared, 0, out=squared)
