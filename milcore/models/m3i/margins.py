"""The margin constraints of eq. 6, one for each bag, class that it has and class that it lacks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Margins:
    """T constraints on an (N, K) table of class-to-bag distances.

    Attributes:
        near: (T,) flat index in the table of the distance that should be small.
        far: (T,) flat index of the distance that should exceed it by the margin.
        own: (N, K) booleans: the distances of bags to their own classes.
    """

    near: np.ndarray
    far: np.ndarray
    own: np.ndarray

    @classmethod
    def between(cls, membership: np.ndarray, constrained: np.ndarray) -> "Margins":
        """Pair each bag's own and other classes, among the (N, K) distances `constrained`."""
        has, lacks = membership & constrained, ~membership & constrained
        bag, a, b = np.nonzero(has[:, :, None] & lacks[:, None, :])
        n_classes = membership.shape[1]
        return cls(bag * n_classes + a, bag * n_classes + b, has)

    def __len__(self) -> int:
        return len(self.near)

    @property
    def own_class(self) -> np.ndarray:
        """(T,) the class a of each constraint."""
        return self.near % self.own.shape[1]

    def gaps(self, distances: np.ndarray) -> np.ndarray:
        """Return the (T,) D_b(X_i) - D_a(X_i)."""
        return distances.take(self.far) - distances.take(self.near)

    def slacks(self, distances: np.ndarray, margin: float) -> np.ndarray:
        """Return by how much each gap falls short of the margin."""
        return np.maximum(margin - self.gaps(distances), 0)

    def gradient(self, values: np.ndarray) -> np.ndarray:
        """Return the (N, K) gradient of `values @ gaps(distances)` in the distances."""
        size = self.own.size
        flat = np.bincount(self.far, values, size) - np.bincount(self.near, values, size)
        return flat.reshape(self.own.shape)

    def bags_of(self, chosen: np.ndarray) -> np.ndarray:
        """Return the bags that the chosen constraints are about."""
        return np.unique(self.near[chosen] // self.own.shape[1])
