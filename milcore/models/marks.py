"""What a user's marks on training instances teach: "is", "is not" and "ignore"."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from milcore.bags import Bags
from milcore.data.dataset import Dataset
from milcore.errors import DataError

# These were set with the simulated marks of benchmarks/maps.py.
_SAMPLE = 20_000  # training instances that set the units and the radius of a mark
_BACKGROUND = 200  # unmarked instances in a regression, which together weigh as much as one mark
_OTHER_CLASS = 0.1  # the weight of another class's "is" mark against a class
_C = 8.0  # of the logistic regression, on instances scaled to a total variance of 1
# Squared radii to try around an "ignore" mark, as shares of its median squared distance.
_RADII, _USUAL_RADIUS = np.geomspace(0.02, 0.7, 40), 0.2
_RIM, _CLEAR_EDGE = 1.25, 0.25  # an edge is clear if a radius this much wider adds this share


class IndexedMark(NamedTuple):
    """A mark by position: its bag among the training bags, and its class `k` unless "ignore"."""

    bag: int
    instance: int
    kind: str
    k: int | None = None


def index_marks(training: Dataset) -> list[IndexedMark]:
    """List the marks by position. Pass the training bags alone, so that no other mark is seen."""
    bags = {name: i for i, name in enumerate(training.bag_ids)}
    classes: dict[str | None, int] = {name: k for k, name in enumerate(training.class_names)}
    return [
        IndexedMark(bags[bag], instance, kind, classes.get(label))
        for bag, instance, kind, label in training.marks
        if bag in bags
    ]


@dataclass(frozen=True, eq=False)
class MarkEffects:
    """Marks, extended to every instance of the r working coordinates that they were fitted in.

    Attributes:
        weights: (r, K) of a logistic regression per class on "is" and "is not"; 0 without any.
        offsets: (K,) with which each has mean 0, as it has spread 1, on the training instances.
        centres: (m, r) the instances marked "ignore".
        radii: (m,) the squared distance within which another instance looks like each.
        ceilings: (K,) the most that `shift` may be: 0 for a class that has only "is not" marks,
            since those say nothing for any other instance. Earlier saved models lack it.
    """

    weights: np.ndarray
    offsets: np.ndarray
    centres: np.ndarray
    radii: np.ndarray
    ceilings: np.ndarray | float = np.inf

    @classmethod
    def fit(cls, bags: Bags, membership: np.ndarray, marks: Iterable[tuple]) -> "MarkEffects":
        """Fit to training bags, their (N, K) classes, and marks as `IndexedMark` gives them."""
        given = [_check_mark(IndexedMark(*mark), bags, membership.shape[1]) for mark in marks]
        count = len(bags.instances)
        rows = np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)
        sample, classes = bags.instances[rows].astype(float), membership[bags.owner[rows]]
        points = np.array([bags[mark.bag][mark.instance] for mark in given], dtype=float)
        points = points.reshape(len(given), sample.shape[1])
        centres = points[[mark.kind == "ignore" for mark in given]]
        weights = np.zeros((sample.shape[1], membership.shape[1]))
        for k in {mark.k for mark in given if mark.kind != "ignore"}:
            votes = np.array([_vote(mark, k, membership[mark.bag]) for mark in given])
            weights[:, k] = _direction(points, votes, sample, classes[:, k])
        scores = sample @ weights
        spread = np.where(scores.std(axis=0) > 0, scores.std(axis=0), 1)
        radii = np.array([_radius(_squared_norms(sample, centre)) for centre in centres])
        affirmed = [mark.k for mark in given if mark.kind == "is"]
        ceilings = np.array([np.inf if k in affirmed else 0.0 for k in range(len(spread))])
        return cls(weights / spread, -scores.mean(axis=0) / spread, centres, radii, ceilings)

    def shift(self, instances: np.ndarray) -> np.ndarray:
        """Return the (n, K) amount that the marks add to likeness, in standard deviations."""
        return np.minimum(instances @ self.weights + self.offsets, self.ceilings)

    def ignored(self, instances: np.ndarray) -> np.ndarray:
        """Mark the (n,) look-alikes of the instances marked "ignore"."""
        alike = np.zeros(len(instances), dtype=bool)
        for centre, radius in zip(self.centres.astype(instances.dtype), self.radii, strict=True):
            alike |= _squared_norms(instances, centre) <= radius
        return alike

    def kept(self, bags: Bags) -> np.ndarray:
        """Mark the (n,) instances that are not ignored, and all of a bag that has no other."""
        kept = ~self.ignored(bags.instances)
        return kept | ~np.logical_or.reduceat(kept, bags.starts)[bags.owner]

    def reordered(self, order: np.ndarray) -> "MarkEffects":
        """Make class k the one that was `order[k]`."""
        weights, offsets = self.weights[:, order], self.offsets[order]
        ceilings = np.broadcast_to(self.ceilings, len(order))[order]
        return MarkEffects(weights, offsets, self.centres, self.radii, ceilings)


def _check_mark(mark: IndexedMark, bags: Bags, n_classes: int) -> IndexedMark:
    if not (0 <= mark.bag < len(bags) and 0 <= mark.instance < bags.sizes[mark.bag]):
        raise DataError(f"A mark is on instance {mark.instance} of bag {mark.bag}: there is none.")
    if mark.kind != "ignore" and (
        mark.kind not in ("is", "is not") or mark.k not in range(n_classes)
    ):
        raise DataError('A mark is "ignore", or else "is" or "is not" with one of the classes.')
    return mark


def _vote(mark: IndexedMark, k: int | None, classes_of_bag: np.ndarray) -> float:
    """Return a mark's weight as an example of class k; negative for a counter-example."""
    if mark.kind == "ignore":
        return 0.0
    if mark.k == k:
        return 1.0 if mark.kind == "is" else -1.0
    if mark.kind == "is":
        return -_OTHER_CLASS
    return 0.0 if classes_of_bag[k] else -1.0  # what is no cow may well be a sheep, if one is there


def _direction(
    points: np.ndarray, votes: np.ndarray, sample: np.ndarray, in_class: np.ndarray
) -> np.ndarray:
    """Fit the (r,) weights of a logistic regression to the marked points.

    Instances of other classes' bags are added as negatives, and the class's own as positives if no
    mark is positive.
    """
    from sklearn.linear_model import LogisticRegression

    for side, sign in ((~in_class, -1), (in_class & (votes.max() <= 0), 1)):
        if len(unmarked := sample[side][:_BACKGROUND]):
            points = np.vstack([points, unmarked])
            votes = np.append(votes, np.full(len(unmarked), sign / len(unmarked)))
    if not (votes.min() < 0 < votes.max() and (variance := sample.var(axis=0).sum())):
        return np.zeros(sample.shape[1])
    regression = LogisticRegression(C=_C).fit(points / variance**0.5, votes > 0, np.abs(votes))
    return regression.coef_[0]


def _radius(distances: np.ndarray) -> float:
    """Find where the cluster around a mark ends, from its squared distances to a sample."""
    distances = np.sort(distances)
    usual = np.median(distances)
    inside, with_rim = distances.searchsorted(np.outer([1, _RIM], usual * _RADII), "right")
    growth = (with_rim - inside + 1) / inside.clip(1)
    if growth.min() > _CLEAR_EDGE:
        return float(usual * _USUAL_RADIUS)
    return float(usual * np.median(_RADII[growth == growth.min()]) * _RIM**0.5)


def _squared_norms(instances: np.ndarray, centre: np.ndarray) -> np.ndarray:
    offsets = instances - centre
    return np.einsum("ij,ij->i", offsets, offsets)
