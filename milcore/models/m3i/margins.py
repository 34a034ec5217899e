"""The margin constraints of eq. 6, one for each bag, class that it has and class that it lacks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Margins:
    """T constraints on an (N, K) table of class-to-bag distances.

    Attributes:
        near: (T,) flat index in the table of the distance that should be small.
        far: (T,) flat index of the distance that should exceed it by the margin.
        share: (T,) weight of each slack in the objective.
        pull: (N, K) weight of each distance in the first term of eq. 7.
    """

    near: np.ndarray
    far: np.ndarray
    share: np.ndarray
    pull: np.ndarray

    @classmethod
    def between(cls, membership: np.ndarray, defined: np.ndarray, balanced: bool) -> "Margins":
        """`defined` marks the distances that exist: those to a super-bag that is not empty."""
        has, lacks = membership & defined, ~membership & defined
        bag, a, b = np.nonzero(has[:, :, None] & lacks[:, None, :])
        share, pull = np.ones(len(bag)), has.astype(float)
        if balanced and len(bag):
            share /= np.sqrt(np.bincount(a)[a])  # halfway from equal bags to equal classes
            share, pull = share / share.sum(), pull / pull.sum()
        n_classes = membership.shape[1]
        return cls(bag * n_classes + a, bag * n_classes + b, share, pull)

    def __len__(self) -> int:
        return len(self.near)

    def gaps(self, distances: np.ndarray) -> np.ndarray:
        """(T,) D_b(X_i) - D_a(X_i)."""
        return distances.take(self.far) - distances.take(self.near)

    def slacks(self, distances: np.ndarray, margin: float) -> np.ndarray:
        """(T,) by how much each gap falls short of the margin."""
        return np.maximum(margin - self.gaps(distances), 0)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(N, K) gradient of `values @ gaps(distances)` in the distances."""
        size = self.pull.size
        flat = np.bincount(self.far, values, size) - np.bincount(self.near, values, size)
        return flat.reshape(self.pull.shape)

    def bags_of(self, chosen: np.ndarray) -> np.ndarray:
        """The bags that the chosen constraints are about."""
        return np.unique(self.near[chosen] // self.pull.shape[1])
