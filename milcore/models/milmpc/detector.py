"""One class against the rest: the embedding by concept members, the SVM, and its evidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from milcore.bags import Bags
from milcore.matching import nearest
from milcore.models.calibration import inner_folds
from milcore.models.svm import RbfSvm, SvmProblem, squared_distances

_FOLDS = 5
_TELLING, _MOST_LEAD = 0.7, 3.0  # differences of the classes' means, in standard deviations
_WIDTH = 0.7  # s, as a share of a typical squared distance


class Answers(NamedTuple):
    """One bag against the c concept members; every member is (c,)."""

    position: np.ndarray  # the bag's nearest instance; -1 for a member from the bag itself
    h: np.ndarray
    without: np.ndarray  # h once that instance is gone


@dataclass(frozen=True, eq=False)
class Detector:
    """Step 6.

    Attributes:
        points: (c, r) the concept members.
        home: (c,) the training bag of each.
        typical: (c,) what stands for h between each and its home.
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
        """(N, c) h(B, x) = exp(-min |b - x|^2 / s)."""
        return self.embedded(nearest(self.points, bags).distance, bags.homes)

    def embedded(self, distances: np.ndarray, homes: list[int]) -> np.ndarray:
        """As `embed`, from the (N, c) squared distances."""
        mine = np.equal.outer(homes, self.home)
        return np.where(mine, self.typical, np.exp(distances / -self.widths))

    def decision(self, bags: Bags) -> np.ndarray:
        return self.svm.decision(self.embed(bags) * self.emphasis)

    def answers(self, bag: np.ndarray, own: int = -1) -> Answers:
        squared = squared_distances(self.points, bag)
        rows, position = np.arange(len(squared)), squared.argmin(axis=1)
        least = squared[rows, position]
        squared[rows, position] = np.inf
        h, without = self.embedded(np.array([least, squared.min(axis=1)]), [own, own])
        return Answers(np.where(self.home == own, -1, position), h, without)

    def evidence(self, bags: Bags) -> list[np.ndarray]:
        """Per bag, (n_i,) fall in the decision value when each instance is removed.

        Removing an instance changes h only at the points that it answers, to the second-nearest
        instance's value, so one sparse product updates the distance to every support vector.
        """
        vectors = np.ascontiguousarray(self.svm.vectors.T, dtype=float)
        lengths = np.einsum("ij,ij->j", vectors, vectors)
        falls = []
        for bag, own in zip(bags.split(bags.instances), bags.homes, strict=True):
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


class Embedding:
    """Training bags by their nearness to concept members: what detectors of every C start from.

    A point is at distance 0 from its home, as it will be from no new bag. With few bags or many
    features the SVM would learn just that, so there h is the other positive bags' mean.
    """

    def __init__(
        self, points: np.ndarray, home: np.ndarray, distances: np.ndarray, positive: np.ndarray
    ) -> None:
        """`home` is each point's bag; `distances` is (N, c), from each bag to each point."""
        self.points, self.home, self.positive = points, home, positive
        self.widths = _widths(distances, positive)
        h = np.exp(distances / -self.widths)
        own = (home, np.arange(len(points)))
        if (others := int(positive.sum()) - 1) > 0:
            h[own] = (h[positive].sum(axis=0) - h[own]) / others
        self.typical, self.emphasis = h[own], _emphasis(h, positive)
        self.svm = SvmProblem(h * self.emphasis, positive)

    def detector(
        self, C: float, key: np.ndarray, groups: np.ndarray | None
    ) -> tuple[Detector, np.ndarray]:
        """Also (N,) each bag's decision value while it was held out, or NaN.

        `key` deals the bags into folds. Class weights do nothing for a small class once the SVM
        separates the training bags, so its threshold is moved as the held-out values suggest.
        """
        held_out = self.svm.held_out(inner_folds(self.positive[:, None], key, _FOLDS, groups), C)
        svm, shift = self.svm.fit(C), _shift(held_out, self.positive)
        svm = replace(svm, intercept=svm.intercept - shift)
        detector = Detector(self.points, self.home, self.typical, self.emphasis, self.widths, svm)
        return detector, held_out - shift


def _widths(distances: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """(c,) alike for most members, and wider for one that lies far from the positive bags too.

    Witnesses can be much further apart than the background is, and h must not be 0 among them.
    """
    if not distances.size:
        return np.ones(0)
    usual = float(distances.mean(dtype=float)) or 1.0
    return _WIDTH * np.maximum(usual, np.median(distances[positive], axis=0))


def _emphasis(h: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """(c,) 1, or more for a member whose nearness alone sets the positive bags well apart.

    Relevance never sees negative bags, so most members can be background, whose noise would drown
    a few witnesses.
    """
    if min(positive.sum(), (~positive).sum()) < 3:
        return np.ones(h.shape[1])
    inside, outside = h[positive].astype(float), h[~positive].astype(float)
    spread = np.sqrt((inside.var(axis=0) + outside.var(axis=0)) / 2 + 1e-6)
    lead = (inside.mean(axis=0) - outside.mean(axis=0)) / spread
    return np.clip(lead / _TELLING, 1, _MOST_LEAD) ** 2


def _shift(values: np.ndarray, positive: np.ndarray) -> float:
    """Towards the point between the classes' values, as far as the classes' sizes differ."""
    sides = [values[side & np.isfinite(values)] for side in (positive, ~positive)]
    if min(map(len, sides)) < 2:
        return 0.0
    (high, low), uneven = map(np.mean, sides), abs(2 * positive.mean() - 1)
    return float(uneven * (high + low) / 2) if high > low else 0.0
