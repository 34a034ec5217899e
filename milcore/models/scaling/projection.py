"""Principal components of wide data that hold for new bags.

With few instances for its features, PCA fits their noise: the training instances lie far out along
the components, and new ones do not. So the automatic reduction keeps only the components that
held-out bags confirm, and the training instances' scores are shrunk to the size of new ones.
"""

import numpy as np

WIDE = 256  # features, above which n_components="auto" reduces: M3I's work grows with their square
AUTO_COMPONENTS = 48  # the most that it keeps; 96 lowered M3I's accuracy on sentence embeddings
# Both methods overfit more components than these, unless there are many instances. Set on pictures
# with small targets (two classes, best at 16 to 18) and on sentences (four, best from 32).
_PER_CLASS, _INSTANCES_EACH = 8, 200
_LEAST_COMPONENTS = 2  # so that instances can still be plotted
# A component is confirmed if held-out instances vary this many times more along it than along an
# average remaining direction. A component of noise gives 1, give or take a tenth.
_ABOVE_NOISE = 1.5
_NEGLIGIBLE = 0.9  # no shrinkage is applied unless some component needs more than this


def working_features(p: int, standardize: bool, n_components: int | str | None) -> int:
    """Return the most coordinates that p features are reduced to; p if they are not reduced."""
    if n_components == "auto":
        return AUTO_COMPONENTS if standardize and p > WIDE else p
    return p if n_components is None else min(int(n_components), p)


def supported_count(n_classes: int, n_instances: int) -> int:
    """Return how many components so much training data can support, before any upper limit."""
    return max(_PER_CLASS * n_classes, n_instances // _INSTANCES_EACH)


def principal_axes(instances: np.ndarray, count: int) -> np.ndarray:
    """Return the (q, count) leading principal axes, or as many as there are instances."""
    from sklearn.decomposition import PCA

    n, q = instances.shape
    solver = "covariance_eigh" if q <= min(n, 1024) else "auto"
    with np.errstate(divide="ignore", invalid="ignore"):  # the variance of a single instance
        pca = PCA(min(count, n, q), svd_solver=solver, random_state=0).fit(instances)
    axes: np.ndarray = pca.components_.T
    return axes


def score_shrinkage(instances: np.ndarray, axes: np.ndarray) -> np.ndarray | None:
    """Estimate each axis's ratio of new instances' scores to those of the fitted instances.

    In the spiked covariance model, with unit noise and g features per instance, a component of
    strength s has the sample variance (1 + s)(1 + g / s), and the ratio is s / (s + g).
    """
    (n, q), variance = instances.shape, (instances @ axes).var(axis=0, dtype=float)
    remaining = instances.var(axis=0, dtype=float).sum() - variance.sum()
    if len(variance) >= min(n - 1, q) or remaining <= 0:
        return None
    g = (q - len(variance)) / n
    half = np.maximum((variance * (q - len(variance)) / remaining - 1 - g) / 2, np.sqrt(g))
    strength = half + np.sqrt((half**2 - g).clip(0))
    ratio: np.ndarray = strength / (strength + g)
    return ratio if ratio.min() < _NEGLIGIBLE else None


def confirmed_count(instances: np.ndarray, held_out: np.ndarray, most: int) -> int:
    """Count the leading components of the other instances that those marked `held_out` confirm."""
    if min(held_out.sum(), (~held_out).sum()) < 2:
        return most
    fitted = instances[~held_out]
    new, axes = instances[held_out] - fitted.mean(axis=0), principal_axes(fitted, most)
    variance = np.square(new @ axes).mean(axis=0)
    features = np.square(new).mean(axis=0)
    remaining = (features.sum() - variance.sum()) / (len(axes) - len(variance))
    # Clipping leaves rare words far less variance than common ones, and noise follows the common.
    noise = remaining * (features @ np.square(axes)) / (features.mean() or 1)
    lead = np.cumsum(np.log(variance.clip(1e-12) / (_ABOVE_NOISE * noise).clip(1e-12)))
    return max(int(lead.argmax()) + 1, _LEAST_COMPONENTS)
