"""Step 5, for one class against the rest: the embedding by concept members, and the SVM on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from milcore.bags import Bags
from milcore.matching import closeness, nearest
from milcore.models.calibration import validation_sets
from milcore.models.svm import RbfSvm, squared_distances

_WIDTH = 0.7  # s over a typical squared distance; from 0.4 to 1.5 the benchmarks move by a point
_LEAST_NEARNESS = 1e-30  # keeps the logarithm of h finite
_LEAST_SPREAD = 0.01  # added to a column's standard deviation, so that a flat one stays small
# A member counts more once the classes' means of its h differ by this many standard deviations,
# and no more from three times that. Without it, the benchmarks' sparse text falls to near chance.
SEPARATING, _MOST_SEPARATION = 0.7, 3.0


class MemberMatches(NamedTuple):
    """One bag against the c concept members; every member is (c,)."""

    position: np.ndarray  # the bag's nearest instance; -1 for a member from the bag itself
    h: np.ndarray
    without: np.ndarray  # h once that instance is gone


@dataclass(frozen=True, eq=False)
class Detector:
    """The concept members of one class, and the SVM that classifies a bag by its nearness to them.

    Attributes:
        points: (c, r) the concept members.
        home: (c,) the training bag of each.
        typical: (c,) what replaces h between each member and its home.
        emphasis: (c,) what h is multiplied by for the SVM.
        widths: (c,) s in h(B, x).
    """

    points: np.ndarray
    home: np.ndarray
    typical: np.ndarray
    emphasis: np.ndarray
    widths: np.ndarray
    svm: RbfSvm

    def embed(self, bags: Bags) -> np.ndarray:
        """Compute the (N, c) h(B, x) = exp(-min |b - x|^2 / s)."""
        return self.embedded(nearest(self.points, bags).distance, bags.own_or_new)

    def embedded(self, distances: np.ndarray, own: list[int]) -> np.ndarray:
        """Compute `embed` from the (N, c) squared distances."""
        mine = np.equal.outer(own, self.home)
        return np.where(mine, self.typical, np.exp(distances / -self.widths))

    def decision(self, bags: Bags) -> np.ndarray:
        return self.svm.decision(self.embed(bags) * self.emphasis)

    def decision_at(self, distances: np.ndarray, own: list[int]) -> np.ndarray:
        """Compute `decision` from the (N, c) squared distances."""
        return self.svm.decision(self.embedded(distances, own) * self.emphasis)

    def answers(self, bag: np.ndarray, own: int = -1) -> MemberMatches:
        """Find the instance that answers each member, which is the bag's nearest to it."""
        squared = squared_distances(self.points, bag)
        rows, position = np.arange(len(squared)), squared.argmin(axis=1)
        least = squared[rows, position]
        squared[rows, position] = np.inf
        h, without = self.embedded(np.array([least, squared.min(axis=1)]), [own, own])
        return MemberMatches(np.where(self.home == own, -1, position), h, without)

    def evidence(self, bags: Bags) -> list[np.ndarray]:
        """Return, per bag, the (n_i,) fall in the decision value when each instance is removed.

        Removing an instance changes h only at the points that it answers, to the second-nearest
        instance's value, so one sparse product updates the distance to every support vector.
        """
        vectors = np.ascontiguousarray(self.svm.vectors.T, dtype=float)
        lengths = np.einsum("ij,ij->j", vectors, vectors)
        falls = []
        for bag, own in zip(bags.split(bags.instances), bags.own_or_new, strict=True):
            position, h, without = self.answers(bag, own)
            h, without = h * self.emphasis, without * self.emphasis
            # Only an instance that answers a point matters. Where h cannot move, any will do.
            used, position = np.unique(position.clip(0), return_inverse=True)
            moves = csc_array((without - h, position, np.arange(len(h) + 1)), (len(used), len(h)))
            squared = lengths - 2 * (h @ vectors) + h @ h
            change = (moves @ (without + h))[:, None] - 2 * (moves @ vectors)
            falls.append(np.zeros(len(bag)))
            falls[-1][used] = self.svm.decision_at(squared) - self.svm.decision_at(squared + change)
        return falls

    def activation(self, points: np.ndarray, own: int) -> np.ndarray:
        """Return how near each of (q, r) points x is to the members that the SVM relies on:

            sum_c v_c max(0, log h_c(x) - log ref_c)

        ref_c is the mean nearness of member c in the support vectors without the class, and v_c
        its weight in the SVM's linear part, if that is positive.
        """
        used, weights, limits = self._linear_part
        gains = closeness(points, self.points[used], limits)
        return gains @ (weights * (self.home[used] != own)).astype(gains.dtype)

    @cached_property
    def _linear_part(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The members with v_c > 0, their v_c / s, and the squared distance at which h is ref_c."""
        vectors, coefficients = self.svm.vectors, self.svm.coefficients
        against = -coefficients.clip(max=0)
        total = against.sum() or 1.0  # there are no support vectors if all bags have one label
        weights = coefficients @ vectors * self.emphasis / total / self.widths
        reference = against @ vectors / total / self.emphasis
        used = np.flatnonzero(weights > 0)
        return used, weights[used], -(self.widths * np.log(reference.clip(_LEAST_NEARNESS)))[used]


class Embedding:
    """The training bags' h, from which the SVM learns.

    A member is at distance 0 from its own bag, as it will be from no new bag. With few bags or many
    features the SVM would learn just that. So in the member's own bag, and in the rest of that
    bag's group, h is replaced by its mean over the other bags of the same class.

    Args:
        points: (c, r) the members.
        home: (c,) the bag of each.
        distances: (N, c) from each bag to each member.
        positive: (N,) booleans: the bags of the class.
        groups: (N,) the group of each bag, if there are groups.
    """

    def __init__(
        self,
        points: np.ndarray,
        home: np.ndarray,
        distances: np.ndarray,
        positive: np.ndarray,
        groups: np.ndarray | None = None,
    ) -> None:
        self.points, self.home, self.distances, self.positive = points, home, distances, positive
        self.groups = np.arange(len(positive)) if groups is None else groups
        self.widths = _widths(distances, positive)
        h = _without_own(np.exp(distances / -self.widths), self.groups, home, positive)
        self.typical = h[home, np.arange(len(home))]
        self.emphasis = _emphasis(h, positive) / _spread(h)
        self.inputs = h * self.emphasis

    def detector(self, C: float) -> Detector:
        svm = RbfSvm.fit(self.inputs, self.positive, C)
        return Detector(self.points, self.home, self.typical, self.emphasis, self.widths, svm)

    def cross_validated(
        self, C: float, folds: np.ndarray, rivals: int
    ) -> tuple[Detector, np.ndarray]:
        """Return the detector, and the (N,) decision values of the bags that were held out, or NaN.

        An inner fit does without the held-out bags' members too. Class weights do nothing for a
        small class once the SVM separates the training bags, so the held-out values also move the
        detector's threshold. `rivals` is the number of classes that the other bags stand for.
        """
        values = np.full(len(folds), np.nan)
        for held in validation_sets(np.column_stack([self.positive, ~self.positive]), folds):
            members, positive = ~held[self.home], self.positive[~held]
            if members.any() and not positive.all():
                home = (np.cumsum(~held) - 1)[self.home[members]]
                seen, unseen = (self.distances[np.ix_(bags, members)] for bags in (~held, held))
                inner = Embedding(self.points[members], home, seen, positive, self.groups[~held])
                values[held] = inner.detector(C).decision_at(unseen, [-1] * len(unseen))
        detector, shift = self.detector(C), _threshold_shift(values, self.positive, rivals)
        svm = replace(detector.svm, intercept=detector.svm.intercept - shift)
        return replace(detector, svm=svm), values - shift


def _widths(distances: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Choose (c,) s: one for most members, and more for those far from the positive bags too.

    Witnesses can be much further apart than the background is, and h must not be 0 among them.
    """
    if not distances.size:
        return np.ones(0)
    usual = float(distances.mean(dtype=float)) or 1.0
    widths: np.ndarray = _WIDTH * np.maximum(usual, np.median(distances[positive], axis=0))
    return widths


def _without_own(
    h: np.ndarray, groups: np.ndarray, home: np.ndarray, positive: np.ndarray
) -> np.ndarray:
    """Replace each member's h in its own group by the mean of the same class's other bags."""
    own = groups[:, None] == groups[home]
    for side in (positive[:, None], ~positive[:, None]):
        if (replaced := own & side).any():
            count = (others := side & ~own).sum(axis=0)
            h = np.where(replaced & (count > 0), (h * others).sum(axis=0) / count.clip(1), h)
    return h


def _spread(h: np.ndarray) -> np.ndarray:
    """Return what standardises each column, so that every member counts alike at first."""
    spread: np.ndarray = h.std(axis=0) + _LEAST_SPREAD
    return spread


def _emphasis(h: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Weight each member by 1, or by more if its nearness alone separates the classes.

    Relevance never sees negative bags, so most members can be background, whose noise would drown
    a few witnesses.
    """
    if min(positive.sum(), (~positive).sum()) < 3:
        return np.ones(h.shape[1])
    return np.clip(separation(h, positive) / SEPARATING, 1, _MOST_SEPARATION) ** 2


def separation(h: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Return each member's (c,) effect size, Cohen's d, between the positive and other bags' h."""
    inside, outside = h[positive].astype(float), h[~positive].astype(float)
    spread = np.sqrt((inside.var(axis=0) + outside.var(axis=0)) / 2 + 1e-6)
    return (inside.mean(axis=0) - outside.mean(axis=0)) / spread


def _threshold_shift(values: np.ndarray, positive: np.ndarray, rivals: int) -> float:
    """Move towards the midpoint of the classes' values, by as much as their sizes differ."""
    sides = [values[side & np.isfinite(values)] for side in (positive, ~positive)]
    if min(map(len, sides)) < 2:
        return 0.0
    (high, low), size, rival_size = map(np.mean, sides), positive.sum(), (~positive).sum() / rivals
    uneven = abs(size - rival_size) / (size + rival_size)
    return float(uneven * (high + low) / 2) if high > low else 0.0
