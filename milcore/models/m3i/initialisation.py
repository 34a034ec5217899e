"""The informed start of balanced training: a weight per instance, and one per feature."""

import numpy as np

from milcore.matching import nearest
from milcore.models.m3i.matrices import scatter_diagonals
from milcore.models.targets import bags_of_each_class
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress, portion

# How sharply a weight bends up, per standard deviation of likeness. With 2, significance found
# small targets in pictures less often, and the benchmarks were half a point lower.
_SHARPNESS = 4.0
_FLOOR = 0.2  # the least starting weight, since context also tells classes apart; a judgement
# The constants of `_step`, chosen on the classic benchmarks and on planted features.
_GENTLE, _STEEP = 0.1, 0.4  # the log weight per unit of z: of every feature, and of an outlier
_OUTLYING_Z = 2.5  # from which the steep part applies
_SPARSE = (0.7, 0.85)  # the concentration over which the steep part goes from none to all
_MOST_WEIGHT = 30.0  # of any one feature, before the mean is made 1
# The gradient is estimated on about so many instances, of at least so many bags, with so many s_j.
_INSTANCES, _LEAST_BAGS, _MEMBERS = 6000, 60, 3000


def likeness_weights(
    training: TrainingSet, k: int, pool: np.ndarray, distances: np.ndarray, among: np.ndarray
) -> np.ndarray:
    """Return (m,) weights with mean 1 that rise with likeness to class k.

    `distances` is (len(among), m), from the instances at the rows `pool` to the bags `among`.
    """
    if not len(pool):
        return np.empty(0)
    likeness = training.likeness(pool, distances, among)[:, k].astype(float)
    weights = np.logaddexp(0, _SHARPNESS * (likeness - likeness.mean())) + 1e-12
    return _FLOOR + (1 - _FLOOR) * weights / weights.mean()


def feature_weights(training: TrainingSet, progress: Progress) -> np.ndarray:
    """Learn an (r,) diagonal metric with mean 1, by one multiplicative step on the gaps of eq. 6.

    One regularisation strength for all of M either underfits the informative features or overfits
    the others, so the diagonal is learned first.
    """
    bags, n_classes = training.bags, training.membership.shape[1]
    count = max(_LEAST_BAGS, 10 * n_classes, int(_INSTANCES / bags.sizes.mean()))
    among = bags_of_each_class(training.membership, count)
    searched, has = training.subset(among).bags, training.membership[among]
    parts = np.zeros((n_classes, len(among), bags.instances.shape[1]))
    known = np.zeros(has.shape, dtype=bool)
    for k in range(n_classes):
        pool = training.pool(k)
        pool = np.random.default_rng(0).permutation(pool)[: max(_MEMBERS // n_classes, 300)]
        if len(pool):
            points = bags.take(pool)
            found = nearest(points, searched, portion(progress, k, n_classes))
            weights = likeness_weights(training, k, pool, found.distance, among)
            others = (bags.owner[pool] != among[:, None]) @ weights  # own ones add nothing
            known[:, k] = others > 1e-9
            parts[k] = scatter_diagonals(points, weights, searched, found.position)
            parts[k] /= np.maximum(others, 1e-9)[:, None]
    gradient, variance = _mean_gaps(parts, has & known, ~has & known)
    # A feature that makes up much of the distance has a large gradient for that reason alone.
    size = np.maximum(parts.mean(axis=(0, 1)), parts.mean()) + 1e-100
    return _step(gradient / size, variance / size**2)


def _step(gradient: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Turn each feature's estimated gradient, with that estimate's variance, into its weight.

        log weight = _GENTLE * z + steepness * max(0, z - _OUTLYING_Z)

    z is the robust z-score of the gradient, once shrunk by its uncertainty. The steepness is 0
    unless a few features hold most of the gradient's squared length.
    """
    mad = np.median(np.abs(gradient - np.median(gradient)))
    if not (spread := max(1.48 * mad, variance.mean() ** 0.5)) > 0:  # 1.48 MAD is a normal's sd
        return np.ones(len(gradient))
    shrunk = gradient * np.maximum(1 - variance / np.maximum(gradient**2, 1e-300), 0)
    z = (shrunk - np.median(shrunk)) / spread
    leading = np.sort(np.square(gradient.clip(0)))[::-1][: np.clip(len(z) // 8, 2, 10)].sum()
    concentration = leading / max(np.square(gradient).sum() - variance.sum(), leading, 1e-300)
    steepness = np.interp(concentration, _SPARSE, (0, _STEEP))
    logs = _GENTLE * z.clip(-3, 3) + steepness * np.maximum(z - _OUTLYING_Z, 0)
    weights = np.exp(logs.clip(-1) / max(1, logs.max() / np.log(_MOST_WEIGHT)))
    return weights / weights.mean()


def _mean_gaps(parts: np.ndarray, has: np.ndarray, lacks: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each feature's mean part in D_b - D_a, summed over classes, and its variance."""
    rivals = np.einsum("knr,nk->nr", parts, lacks) / lacks.sum(axis=1).clip(1)[:, None]
    total, variance = np.zeros((2, parts.shape[2]))
    for part, chosen in zip(parts, has.T & lacks.any(axis=1), strict=True):
        if len(gaps := (rivals - part)[chosen]) > 1:
            total += gaps.mean(axis=0)
            variance += gaps.var(axis=0, ddof=1) / len(gaps)
    return total, variance
