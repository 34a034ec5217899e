"""A two-class RBF SVM, kept as plain arrays so that it can be saved and taken apart."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context

_GAMMA = 0.25  # over the points' total variance; from 0.1 to 0.6 the benchmarks move by a point
_NODES = 24  # of Gauss-Legendre quadrature, which is then exact to rounding for so smooth a kernel


@dataclass(frozen=True, eq=False)
class RbfSvm:
    """f(h) = intercept + sum_v coefficients[v] exp(-gamma |h - vectors[v]|^2)."""

    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: float
    gamma: float

    @classmethod
    def fit(cls, points: np.ndarray, positive: np.ndarray, C: float) -> "RbfSvm":
        """Train on (N, c) points and (N,) booleans. Both classes weigh the same."""
        from sklearn.svm import SVC  # slow to import, and the first picture does without it

        gamma = _GAMMA / (float(points.var(axis=0, dtype=float).sum()) or 1.0)
        if positive.all() or not positive.any():
            return cls(points[:0], np.empty(0), 1.0 if positive.all() else -1.0, gamma)
        kernel = np.exp(-gamma * squared_distances(points, points))
        weight = len(positive) / (2 * np.bincount(positive))[positive.astype(int)]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc = SVC(C=C, kernel="precomputed", tol=1e-5).fit(kernel, positive, weight)
        return cls(points[svc.support_], svc.dual_coef_[0], float(svc.intercept_[0]), gamma)

    def decision(self, points: np.ndarray) -> np.ndarray:
        return self.decision_at(squared_distances(points, self.vectors))

    def decision_at(self, squared: np.ndarray) -> np.ndarray:
        """Return the decision value of points with these squared distances to `vectors`."""
        return np.exp(-self.gamma * squared) @ self.coefficients + self.intercept

    def credit(self, h: np.ndarray) -> tuple[float, np.ndarray]:
        """Split each decision value into a baseline and (N, c) parts, one for each of its inputs.

        The baseline is the decision for the mean support vector, an average bag. An input's
        part is its integrated gradient (Sundararajan, Taly and Yan, 2017) along the line from there
        to the bag. Inputs that count only together so share what they add.
        """
        if not len(self.vectors):
            return self.intercept, np.zeros(h.shape)
        start = np.average(self.vectors.astype(float), axis=0, weights=np.abs(self.coefficients))
        step, away = h - start, start - self.vectors
        first = squared_distances(start[None], self.vectors)
        cross, length = 2 * step @ away.T, np.square(step).sum(axis=1, keepdims=True)
        plain, along = np.zeros(cross.shape), np.zeros(length.shape)
        for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
            t = (node + 1) / 2
            kernel = weight / 2 * np.exp(-self.gamma * (first + t * cross + t * t * length))
            plain += kernel * self.coefficients
            along += t * kernel @ self.coefficients[:, None]
        parts = -2 * self.gamma * step * (plain @ away + along * step)
        return float(self.decision_at(first)[0]), parts


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    same = a is b
    a = a.astype(float, copy=False)
    b = a if same else b.astype(float, copy=False)
    squared = -2 * (a @ b.T)
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    return np.maximum(squared, 0, out=squared)
