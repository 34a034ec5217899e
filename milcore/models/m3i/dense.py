"""M3I's activation: the evidence that a point would earn as the match of each training instance.

    activation_k(x) = sum_j w_kj max(0, ref_j - d_k(s_j, x))

ref_j is the mean distance from s_j to the training bags without class k. The learned weights w
and the metric in d_k make it follow C and the margin.
"""

import numpy as np

from milcore.models.m3i.estimator import M3I
from milcore.models.m3i.symmetric import root
from milcore.models.method import Activation


def activation(model: M3I) -> Activation:
    """Make the function above for a fitted model."""
    classes = []
    for pooled in model.super_bags_:
        mapping = root(pooled.metric).astype(np.float32)
        members = pooled.points @ mapping
        # With two more columns, one product gives ref - |s|^2 + 2 s.x - |x|^2.
        lead = pooled.reference - np.square(members).sum(axis=1)
        right = np.column_stack([2 * members, lead, -np.ones(len(members))]).astype(np.float32)
        classes.append((pooled, mapping, right))

    def at(points: np.ndarray, own: int) -> np.ndarray:
        columns = []
        for pooled, mapping, right in classes:
            x = points @ mapping
            left = np.column_stack([x, np.ones(len(x)), np.square(x).sum(axis=1)])
            gains = left.astype(np.float32) @ right.T
            columns.append(np.maximum(gains, 0, out=gains) @ pooled.shares(own).astype(np.float32))
        return np.column_stack(columns)

    return at
