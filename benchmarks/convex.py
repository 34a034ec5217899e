"""Eq. 7 and eq. 10 with Euclidean matches, handed to cvxpy as they are printed."""

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist


def optimum(step: str, bags: list[np.ndarray], y: np.ndarray, C: float, margin: float) -> float:
    """The least objective of the "metric" or "weight" step, for labels 0 and 1."""
    p, columns, moved = bags[0].shape[1], [], 0
    for k in (0, 1):
        pooled = np.vstack([bag for bag, label in zip(bags, y, strict=True) if label == k])
        gaps = np.array([pooled - bag[cdist(pooled, bag).argmin(axis=1)] for bag in bags])
        if step == "metric":
            scatters = (gaps.mT @ gaps).reshape(len(bags), -1)
            columns.append(scatters @ cp.vec(cp.Variable((p, p), PSD=True), order="C"))
        else:
            weights = cp.Variable(len(pooled), nonneg=True)
            columns.append(np.square(gaps).sum(axis=2) @ weights)
            moved += cp.sum_squares(weights - 1) / 2
    own = (1 - y) @ columns[0] + y @ columns[1]
    slack = cp.sum(cp.pos(margin - cp.multiply(2 * y - 1, columns[0] - columns[1])))
    return cp.Problem(cp.Minimize((own if step == "metric" else moved) + C * slack)).solve()
