"""MILMPC's activation: how near a point is to the concept members that the SVM relies on.

    activation_k(x) = sum_c v_c max(0, h_c(x) - ref_c)

h_c is the nearness to member c, and ref_c its mean over the support vectors without class k. v_c is
the member's weight in the SVM's linear part, if that is positive. The members make it follow nc,
and the support vectors C. Of two classes only the positive one has concepts, and so a map.
"""

import numpy as np

from milcore.models.method import Activation
from milcore.models.milmpc.detector import Detector
from milcore.models.milmpc.estimator import MILMPC

_TELLING = 0.7  # standard deviations between the classes' mean nearness: an AUC of about 0.7
_LEADING = (0.02, 0.25)  # the least and most of the members; the most fill an object in msrc8


def member_weights(detector: Detector) -> tuple[np.ndarray, np.ndarray]:
    """Return (c,) v and (c,) ref."""
    vectors, coefficients = detector.svm.vectors, detector.svm.coefficients
    if not (against := coefficients.clip(max=0)).any():  # every bag has the class, or none has
        return np.zeros(len(detector.points)), np.zeros(len(detector.points))
    linear = coefficients @ vectors * detector.emphasis / -against.sum()
    return linear.clip(0), against @ vectors / against.sum() / detector.emphasis


def leading_members(h: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Return the members whose nearness alone tells the class, from the bags' (N, c) nearness.

    At the default nc nearly every instance of a positive bag is in some concept, background too.
    """
    if positive.all() or not positive.any():
        return np.arange(h.shape[1])
    inside, outside = h[positive], h[~positive]
    spread = np.sqrt((inside.var(axis=0) + outside.var(axis=0)) / 2 + 1e-6)
    separation = (inside.mean(axis=0) - outside.mean(axis=0)) / spread
    count = np.clip(np.sum(separation > _TELLING), *np.ceil(np.multiply(_LEADING, h.shape[1])))
    return np.argsort(-separation, kind="stable")[: int(count)]


def activation(model: MILMPC) -> Activation:
    """Make the function above for a fitted model."""
    labels, classes = model.classes_.tolist(), {}
    for label, detector in model.detectors_.items():
        weights, reference = member_weights(detector)
        used = weights > 0
        members = detector.points[used]
        # With two more columns, one product gives -|c - x|^2 / s.
        right = np.column_stack(
            [2 * members, -np.square(members).sum(axis=1), -np.ones(used.sum())]
        )
        arrays = right / detector.widths[used, None], weights[used], reference[used]
        classes[labels.index(label)] = detector.home[used], *(a.astype(np.float32) for a in arrays)

    def at(points: np.ndarray, own: int) -> np.ndarray:
        scores = np.zeros((len(points), len(labels)))
        left = np.column_stack([points, np.ones(len(points)), np.square(points).sum(axis=1)])
        for k, (home, right, weights, reference) in classes.items():
            gains = np.exp(left.astype(np.float32) @ right.T) - reference
            scores[:, k] = np.maximum(gains, 0, out=gains) @ (weights * (home != own))
        return scores

    return at
