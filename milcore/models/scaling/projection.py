"""Principal components of wide data that hold for new bags.

With few independent instances for its features, PCA fits their noise: the training instances lie
far out along the components, and new ones do not. So the automatic reduction keeps only the
components that held-out bags confirm, and training scores are shrunk to the size of new ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

FOLDS = 4  # of the training bags, on which the scaler checks its choices; a convention
WIDE = 256  # features, above which n_components="auto" reduces: M3I's work grows with their square
AUTO_COMPONENTS = 48  # the most that it keeps; 96 lowered M3I's accuracy on sentence embeddings
# Both methods overfit more components than these, unless there are many instances. Set on pictures
# with small targets (two classes, best at 16 to 18) and on sentences (four, best from 32).
_PER_CLASS, _INSTANCES_EACH = 8, 200
_LEAST_COMPONENTS = 2  # so that instances can still be plotted
# A component is confirmed if held-out instances vary this many times more along it than along an
# average remaining direction. A component of noise gives 1, give or take a tenth.
_ABOVE_NOISE = 1.5
_NEGLIGIBLE = 0.97  # no shrinkage unless a ratio is below this; 0.9 left false alarms on text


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


class AxisValidation(NamedTuple):
    """What held-out bags say of the principal axes of the other bags. Both members are (axes,).

    Attributes:
        signal: The held-out variance along each axis, over that along an axis of mere noise.
        inflation: The log ratio of the fitted instances' spread to the held-out ones'. It is
            taken within bags, since an offset of a whole bag does not inflate its witnesses.
    """

    signal: np.ndarray
    inflation: np.ndarray

    @classmethod
    def of(
        cls, instances: np.ndarray, bag: np.ndarray, held_out: np.ndarray, count: int
    ) -> "AxisValidation":
        """Fit `count` axes to (n, q) instances. `bag` and `held_out` are (n,)."""
        centred = instances - instances[~held_out].mean(axis=0)
        axes = principal_axes(centred[~held_out], count)
        scores, features = centred @ axes, np.square(centred[held_out]).mean(axis=0)
        variance = np.square(scores[held_out]).mean(axis=0)
        remaining = (features.sum() - variance.sum()) / (len(axes) - len(variance))
        # Clipping leaves rare words far less variance than common ones, and noise follows those.
        noise = remaining * (features @ np.square(axes)) / (features.mean() or 1)
        sizes = np.bincount(bag)[bag, None]
        sums = np.column_stack([np.bincount(bag, column)[bag] for column in scores.T])
        within = np.square(scores - sums / sizes * (sizes > 1)).clip(1e-12)
        ratio = within[~held_out].mean(axis=0) / within[held_out].mean(axis=0)
        return cls(variance.clip(1e-12) / noise.clip(1e-12), np.log(ratio) / 2)

    def confirmed_count(self) -> int:
        """Count the leading axes along which held-out instances vary clearly more than noise."""
        lead = np.cumsum(np.log(self.signal / _ABOVE_NOISE))
        return max(int(lead.argmax()) + 1, _LEAST_COMPONENTS)

    def shrinkage(self, count: int) -> np.ndarray | None:
        """Estimate the (count,) ratios of new instances' scores to the fitted instances'.

        Weaker axes overfit more, so the inflation is smoothed to rise. It is also inversely
        proportional to the number of instances, and the final axes are fitted to every fold.
        """
        smoothed = isotonic_regression(self.inflation).x.take(np.arange(count), mode="clip")
        ratios: np.ndarray = 1 / (1 + np.expm1(smoothed).clip(0) * (FOLDS - 1) / FOLDS)
        return ratios if ratios.min() < _NEGLIGIBLE else None
