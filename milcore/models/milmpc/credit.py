"""The SVM's decision value, shared out exactly among the concept members."""

import numpy as np

from milcore.models.svm import RbfSvm, squared_distances

_NODES = 24  # of Gauss-Legendre quadrature, which is then exact to rounding for so smooth a kernel


def credit(svm: RbfSvm, h: np.ndarray) -> tuple[float, np.ndarray]:
    """Split each decision value into a baseline and (N, c) parts, one for each of its inputs.

    The baseline is the decision for the mean support vector, an average bag. A member's
    part is its integrated gradient (Sundararajan, Taly and Yan, 2017) along the line from there
    to the bag. Members that count only together so share what they add.
    """
    if not len(svm.vectors):
        return svm.intercept, np.zeros(h.shape)
    start = np.average(svm.vectors.astype(float), axis=0, weights=np.abs(svm.coefficients))
    step, away = h - start, start - svm.vectors
    first = squared_distances(start[None], svm.vectors)
    cross, length = 2 * step @ away.T, np.square(step).sum(axis=1, keepdims=True)
    plain, along = np.zeros(cross.shape), np.zeros(length.shape)
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        t = (node + 1) / 2
        kernel = weight / 2 * np.exp(-svm.gamma * (first + t * cross + t * t * length))
        plain += kernel * svm.coefficients
        along += t * kernel @ svm.coefficients[:, None]
    return float(svm.decision_at(first)[0]), -2 * svm.gamma * step * (plain @ away + along * step)
