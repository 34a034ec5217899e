"""One class against the rest: the embedding by concept members, the SVM, and its evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from milcore.bags import Bags
from milcore.matching import nearest
from milcore.models.svm import RbfSvm, squared_distances


@dataclass(frozen=True, eq=False)
class Detector:
    """Step 6. `points` are the (c, r) concept members, and `width` is s in h(B, x)."""

    points: np.ndarray
    width: float
    svm: RbfSvm

    @classmethod
    def fit(
        cls,
        points: np.ndarray,
        home: np.ndarray,
        distances: np.ndarray,
        positive: np.ndarray,
        C: float,
    ) -> "Detector":
        """`home` is each point's training bag; `distances` is (N, c), from each bag to each point.

        A point is at distance 0 from its home, as it will be from no new bag. With few bags or
        many features the SVM would learn just that, so there h is the other positive bags' mean.
        """
        width = float(distances.sum(dtype=float)) / max(distances.size, 1) or 1.0
        h = np.exp(distances / -width)
        if (others := int(positive.sum()) - 1) > 0:
            own = (home, np.arange(len(points)))
            h[own] = (h[positive].sum(axis=0) - h[own]) / others
        return cls(points, width, RbfSvm.fit(h, positive, C))

    def embed(self, bags: Bags) -> np.ndarray:
        """(N, c) h(B, x) = exp(-min |b - x|^2 / s)."""
        return np.exp(nearest(self.points, bags).distance / -self.width)

    def decision(self, bags: Bags) -> np.ndarray:
        return self.svm.decision(self.embed(bags))

    def answers(self, bag: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per point: the instance of `bag` nearest to it, h, and h once that instance is gone."""
        squared = squared_distances(self.points, bag)
        rows, position = np.arange(len(squared)), squared.argmin(axis=1)
        least = squared[rows, position]
        squared[rows, position] = np.inf
        return position, np.exp(least / -self.width), np.exp(squared.min(axis=1) / -self.width)

    def evidence(self, bags: Bags) -> list[np.ndarray]:
        """Per bag, (n_i,) fall in the decision value when each instance is removed.

        Removing an instance changes h only at the points that it answers, to the second-nearest
        instance's value, so one sparse product updates the distance to every support vector.
        """
        vectors = np.ascontiguousarray(self.svm.vectors.T, dtype=float)
        lengths = np.einsum("ij,ij->j", vectors, vectors)
        falls = []
        for bag in bags.split(bags.instances):
            position, h, without = self.answers(bag)
            moves = csc_array((without - h, position, np.arange(len(h) + 1)), (len(bag), len(h)))
            squared = lengths - 2 * (h @ vectors) + h @ h
            change = (moves @ (without + h))[:, None] - 2 * (moves @ vectors)
            falls.append(self.svm.decision_at(squared) - self.svm.decision_at(squared + change))
        return falls
