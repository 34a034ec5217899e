"""Platt scaling of class scores, and the inner folds that give it held-out scores."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit, softmax

NO_BAGS = -1e6  # the score of a class that had no training bags
# The weight of the class shares' logarithms. It is 1 for scores that treat all classes alike, and
# less for scores that already favour the large classes. The bound keeps chance from moving the
# threshold of nearly even classes far from a half.
_PRIOR_WEIGHT = (0, 3)
_ENOUGH_BAGS = 150  # held out, after which no more inner folds are run; a judgement
_LOG_SHARPNESS = (-6, 5)  # bounds on log(a * median score): from a flat curve to a step


def probabilities(logits: np.ndarray, multilabel: bool) -> np.ndarray:
    """Turn (N, K) logits into probabilities. A bag's sum to 1, unless it has several labels."""
    return expit(logits) if multilabel else softmax(logits, axis=1)


def prior_logits(membership: np.ndarray, multilabel: bool) -> np.ndarray:
    """Return the (K,) logits that give each class its share of the training bags."""
    shares = membership.sum(axis=0).clip(0.5, len(membership) - 0.5) / len(membership)
    return logit(shares) if multilabel else np.log(shares / shares.max())


def fit_calibration(
    scores: np.ndarray, scored: np.ndarray, membership: np.ndarray, multilabel: bool
) -> tuple[float, np.ndarray]:
    """Find a and the (K,) b for which the logits a * scores + b make the labels likeliest.

    b is a multiple of `prior_logits`, so it is 0 for classes of equal size. As in Platt scaling,
    each label is smoothed by a few parts in N, which keeps a finite when no bag is misjudged.

    Args:
        scores: (n, K) held-out scores of some training bags.
        scored: (n,) the positions of those bags. They need not follow the classes' shares.
        membership: (N, K) booleans: the classes of all training bags.
    """
    prior, known = prior_logits(membership, multilabel), np.abs(scores) < -NO_BAGS / 10
    sizes = np.abs(scores[known & (scores != 0)])
    unit = float(np.median(sizes)) if sizes.size else 1.0
    scores = np.where(known, scores / unit, 0)
    label_sets = np.unique(membership, axis=0, return_inverse=True)[1].ravel()
    drawn = label_sets[scored]
    weights = np.bincount(label_sets)[drawn] / np.bincount(drawn)[drawn]
    weights = known * (weights / weights.sum())[:, None]
    smoothing = 4 / (len(scores) + 4)
    targets = (1 - smoothing) * membership[scored] + smoothing * membership.mean(axis=0)

    def log_loss(parameters: np.ndarray) -> float:
        logits = np.exp(parameters[0]) * scores + parameters[1] * prior
        if multilabel:
            return -float(np.vdot(weights, log_expit(logits) - (1 - targets) * logits))
        logits = np.where(known, logits, NO_BAGS)
        return -float(np.vdot(weights * targets, log_softmax(logits, axis=1)))

    bounds, options = [_LOG_SHARPNESS, _PRIOR_WEIGHT], {"ftol": 1e-12, "gtol": 1e-7}
    log_sharpness, prior_weight = minimize(log_loss, [0, 1], bounds=bounds, options=options).x
    return float(np.exp(log_sharpness) / unit), prior_weight * prior


def validation_sets(membership: np.ndarray, folds: np.ndarray) -> Iterator[np.ndarray]:
    """Yield (N,) booleans for each fold in turn, until enough bags of every class were held out."""
    wanted = np.minimum(_ENOUGH_BAGS / membership.shape[1], membership.sum(axis=0))
    for fold in np.unique(folds):
        yield folds == fold
        if (membership[folds <= fold].sum(axis=0) >= wanted).all():
            return


def inner_folds(
    membership: np.ndarray, key: np.ndarray, count: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """Assign each bag one of `count` stratified folds, keeping each of the (N,) `groups` whole.

    The (N,) `key`, a number taken from each bag's values, stands in for shuffling. So the folds
    depend neither on the order of the bags, nor on the names of groups or of two classes.
    """
    if groups is not None:
        sizes = np.bincount(groups)
        shares = np.column_stack([np.bincount(groups, has) / sizes for has in membership.T])
        return inner_folds(shares > 0.5, np.bincount(groups, key), count)[groups]
    label_sets = np.unique(membership, axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((key, label_sets))
    folds = np.empty(len(key), dtype=int)
    folds[order] = (np.arange(len(key)) - label_sets[order].searchsorted(label_sets[order])) % count
    return folds
