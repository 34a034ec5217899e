"""What a trained M3I keeps of one class, and how it measures a bag against it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from milcore.bags import Bags
from milcore.matching import Neighbours, closeness, nearest
from milcore.models.m3i.matrices import metric_root


class Matches(NamedTuple):
    """One bag against the m instances s_j of a super-bag; every member is (m,).

    An s_j that is left out, as the bag's own, has the position -1 and the weight 0.
    """

    position: np.ndarray  # the instance of the bag that s_j is matched to
    distance: np.ndarray  # d_k(s_j, X)
    evidence: np.ndarray  # w_j (ref_j - d_k(s_j, X)), scaled as D_k is
    weights: np.ndarray  # w_j, scaled as D_k is


@dataclass(frozen=True, eq=False)
class SuperBag:
    """The m training instances of one class (eq. 1), with what was learned about them.

    Attributes:
        points: (m, r) the instances, in working coordinates.
        bag: (m,) the training bag of each.
        instance: (m,) its position in that bag.
        weights: (m,) significance coefficients.
        reference: (m,) mean distance from each to the training bags outside the class.
        metric: (r, r) M_k, in working coordinates.
        scale: What the weighted sum is multiplied by; 1 in the paper formulation.
    """

    points: np.ndarray
    bag: np.ndarray
    instance: np.ndarray
    weights: np.ndarray
    reference: np.ndarray
    metric: np.ndarray
    scale: float

    def left_out(self, own: int) -> np.ndarray:
        """Mark the (m,) instances of training bag `own`, unless there would be no others."""
        mine = self.bag == own
        return mine & ~mine.all()

    def shares(self, own: int) -> np.ndarray:
        """Return the (m,) factor on each match's distance, in a mean over those not left out."""
        kept = ~self.left_out(own)
        return self.scale * len(kept) / max(kept.sum(), 1) * self.weights * kept

    def distances(self, bags: Bags) -> np.ndarray:
        """Compute the (N,) D_k of eq. 5; infinite if the class had no training bags."""
        return self.summed(self._nearest(bags).distance, bags.own_or_new)

    def summed(self, matched: np.ndarray, own: list[int]) -> np.ndarray:
        """Compute `distances` from the (N, m) distances of the matches."""
        if not len(self.points):
            return np.full(len(matched), np.inf)
        return np.array([row @ self.shares(i) for row, i in zip(matched, own, strict=True)])

    def matches(self, bag: Bags) -> Matches:
        """Match every s_j in a single bag."""
        ((position,), (distance,)), (own,) = self._nearest(bag), bag.own_or_new
        position = np.where(self.left_out(own), -1, bag.given_positions(position.astype(int)))
        shares = self.shares(own)
        return Matches(position, distance, shares * (self.reference - distance), shares)

    def evidence(self, bags: Bags) -> np.ndarray:
        """Sum, for each of the n instances, the evidence of the matches that it received."""
        found = zip(*self._nearest(bags), bags.own_or_new, bags.sizes, strict=True)
        return np.concatenate(
            [
                np.bincount(position, self.shares(own) * (self.reference - distance), size)
                for position, distance, own, size in found
            ]
        )

    def activation(self, points: np.ndarray, own: int) -> np.ndarray:
        """Return the (q,) evidence that each point x would earn as the match of every s_j:

        sum_j w_kj max(0, ref_j - d_k(s_j, x))
        """
        gains = closeness(points @ self._root, self._mapped_points, self.reference)
        return gains @ self.shares(own).astype(gains.dtype)

    @cached_property
    def _mapped_points(self) -> np.ndarray:
        return self.points @ self._root

    @cached_property
    def _root(self) -> np.ndarray:
        return metric_root(self.metric).astype(self.points.dtype)

    def _nearest(self, bags: Bags) -> Neighbours:
        return nearest(self._mapped_points, bags.mapped(self._root))
