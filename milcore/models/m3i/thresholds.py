"""Multi-label prediction: a bag has each class whose distance is below that class's threshold."""

import numpy as np

_CLEAR = 0.02  # the lead in F1 that distances as they are must have, as a smaller one is chance


def relative(distances: np.ndarray) -> np.ndarray:
    """D_k(X) / mean_l D_l(X), which discounts a bag that is far from every class."""
    mean = np.mean(distances, axis=1, keepdims=True, where=np.isfinite(distances))
    return distances / np.where(mean > 0, mean, 1)


def f1_thresholds(values: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Per class, the cut between two training bags' values that gives the best F1."""
    thresholds = np.zeros(values.shape[1])
    for k, (column, has) in enumerate(zip(values.T, membership.T, strict=True)):
        order = np.argsort(column)[: np.isfinite(column).sum()]
        if has[order].any():
            f1 = np.cumsum(has[order]) / (np.arange(1, len(order) + 1) + has[order].sum())
            ranked = np.append(column[order], 2 * column[order[-1]] + 1)
            best = np.argmax(f1 * (np.diff(ranked) > 0))
            thresholds[k] = (ranked[best] + ranked[best + 1]) / 2
    return thresholds


def better_as_they_are(distances: np.ndarray, membership: np.ndarray) -> bool:
    """Say whether they beat `relative` ones, which cannot tell every label from none."""

    def f1(values: np.ndarray) -> float:
        given = values < f1_thresholds(values, membership)
        return float(2 * (given & membership).sum() / max(given.sum() + membership.sum(), 1))

    return f1(distances) > f1(relative(distances)) + _CLEAR
