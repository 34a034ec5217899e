"""Likeness: how much an instance looks like what a class's bags share and other bags lack.

It is MIL Explorer's own, and needs only training bags and their labels. Let s(x, B) be minus the
squared distance from x to its nearest instance in bag B, and a_k(x) the mean of s over the best
third of class k's bags. Then likeness_k(x) = a_k(x) - max over l != k of a_l(x). With several
labels to a bag, the same mean over the bags that lack k is subtracted instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from milcore.bags import Bags, BagsLike, check_bags
from milcore.data.dataset import Dataset
from milcore.errors import DataError
from milcore.matching import farthest_points, nearest, threads_for
from milcore.models.marks import MarkEffects, index_marks
from milcore.models.scaling import BagScaler
from milcore.models.targets import bags_of_each_class

# Judgements that limit time and memory:
REFERENCE_INSTANCES = 12_000  # with more training instances, only about this many are searched
_LEAST_BAGS, _LEAST_INSTANCES = 24, 16  # of a class and of a bag, that a bounded reference keeps
_DISTANCES = 4_000_000  # in memory at once
_PROBES = 1000  # instances from which the spread of likeness is taken
_WITNESS_PROBES = 4000  # instances on which the witness class is judged


def from_distances(
    distances: np.ndarray, membership: np.ndarray, own: np.ndarray, multilabel: bool
) -> np.ndarray:
    """Compute the (q, K) likeness; 0 where no bag is left to speak for or against a class.

    Args:
        distances: (N, q) squared distance from each instance to its nearest in each of N bags.
        membership: (N, K) booleans: whether each bag has each class.
        own: (q,) the bag that each instance came from, which is left out, or -1.
    """
    near = np.column_stack([_best_third(distances, bags, own) for bags in membership.T])
    if multilabel:
        rival = np.column_stack([_best_third(distances, ~bags, own) for bags in membership.T])
    else:
        least = np.partition(near, 1, axis=1)
        rival = np.where(near == least[:, :1], least[:, 1:2], least[:, :1])
    known = np.isfinite(near) & np.isfinite(rival)
    return np.subtract(rival, near, out=np.zeros_like(near), where=known)


def _best_third(distances: np.ndarray, bags: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Average the distances to the nearest third of the chosen bags; infinite without any."""
    rows = np.flatnonzero(bags)
    if not len(rows):
        return np.full(distances.shape[1], np.inf)
    is_own = own[:, None] == rows
    counts = np.ceil((len(rows) - is_own.any(axis=1)) / 3).clip(1).astype(int)
    ordered = np.sort(np.where(is_own, np.inf, distances[rows].T), axis=1)[:, : counts.max()]
    return ordered.sum(axis=1, where=np.arange(counts.max()) < counts[:, None]) / counts


@dataclass(frozen=True, eq=False)
class Likeness:
    """Likeness to the classes of some training bags.

    Attributes:
        scaler: Gives the coordinates in which instances are compared.
        reference: The training instances that are searched, in those coordinates.
        sources: The position among the training bags of each bag of `reference`.
        membership: Whether each bag of `reference` has each class.
        bounded: Whether `reference` is only a part of the training instances.
        mark_effects: What the marks on the training bags say, if there are any.
        spread: (K,) the standard deviation of likeness, which is the unit of `mark_effects.shift`.
    """

    scaler: BagScaler
    reference: Bags
    sources: np.ndarray
    membership: np.ndarray
    multilabel: bool
    bounded: bool
    mark_effects: MarkEffects | None = None
    spread: np.ndarray | float = 1.0

    @classmethod
    def fit(cls, training: Dataset) -> "Likeness":
        """Fit to labelled bags and their marks."""
        if training.y is None or len(training.class_names) < 2:
            raise DataError("Likeness needs labelled bags of two classes or more.")
        marks, total = index_marks(training), int(training.sizes.sum())
        bounded = total > REFERENCE_INSTANCES
        sources = _reference_bags(training) if bounded else np.arange(len(training))
        sources = np.union1d(sources, [mark.bag for mark in marks]).astype(int)
        membership = training.membership[sources]
        bags = check_bags(training.bags[i] for i in sources)
        with threads_for(total):
            scaler = BagScaler().fit(bags, membership)
            reference, mark_effects = scaler.transform(bags), None
        if marks:
            marks = [mark._replace(bag=int(sources.searchsorted(mark.bag))) for mark in marks]
            mark_effects = MarkEffects.fit(reference, membership, marks)
            reference = reference.select(np.flatnonzero(mark_effects.kept(reference)))
        if bounded:
            limit = max(_LEAST_INSTANCES, REFERENCE_INSTANCES // len(sources))
            reference = reference.select(np.flatnonzero(farthest_points(reference, limit)))
        likeness = cls(scaler, reference, sources, membership, training.multilabel, bounded)
        if mark_effects is None:
            return likeness
        probes = slice(None, None, max(1, len(reference.instances) // _PROBES))
        values = likeness.at(reference.instances[probes], sources[reference.owner[probes]])
        return replace(likeness, mark_effects=mark_effects, spread=values.std(axis=0))

    def values(
        self, bags: BagsLike, own: Sequence[int] | np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Return (n_i, K) per bag. `own` is each one's position among the training bags, or -1."""
        if not len(bags := list(bags)):
            return []
        scaled = self.scaler.transform(check_bags(bags, len(self.scaler.kept)))
        owners = np.full(len(scaled), -1) if own is None else np.asarray(own)
        return scaled.split(self.at(scaled.instances, owners[scaled.owner]))

    @cached_property
    def variance(self) -> float:
        """The training instances' total variance, with which likeness grows in proportion."""
        return float(self.reference.instances.var(axis=0).sum()) or 1.0

    @cached_property
    def witness_class(self) -> int:
        """Which of two classes has the witnesses.

        A witness is nearer to the other bags of its class than to the bags of the other class, on
        average. The other class has only background, which is as near to both.
        """
        reference, membership = self.reference, self.membership
        chosen = bags_of_each_class(membership, int(_WITNESS_PROBES / reference.sizes.mean()))
        bags, classes = reference.select(reference.rows_of(chosen)), membership[chosen].argmax(1)
        distances = nearest(bags.instances, bags).distance  # 0 to an instance's own bag
        alike = classes[:, None] == classes[bags.owner]
        within = distances.sum(axis=0, where=alike) / (alike.sum(axis=0) - 1).clip(1)
        peaks = np.maximum.reduceat(distances.mean(axis=0, where=~alike) - within, bags.starts)
        return int(peaks[classes == 1].mean() > peaks[classes == 0].mean())

    def at(self, points: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Return (q, K) for (q, r) scaled points, each from the training bag `own`, or -1."""
        position = self.sources.searchsorted(own).clip(max=len(self.sources) - 1)
        position = np.where(self.sources[position] == own, position, -1)
        values = np.empty((len(points), self.membership.shape[1]))
        step = max(1, _DISTANCES // len(self.sources))
        with threads_for(len(points)):
            for part in (slice(first, first + step) for first in range(0, len(points), step)):
                distances = nearest(points[part], self.reference).distance
                values[part] = from_distances(
                    distances, self.membership, position[part], self.multilabel
                )
        if self.mark_effects is not None:
            values += self.spread * self.mark_effects.shift(points)
            ignored = self.mark_effects.ignored(points)
            values[ignored] = np.minimum(values[ignored], 0)  # they speak for no class
        return values


def _reference_bags(training: Dataset) -> np.ndarray:
    """Draw as many bags with each class, and without it, as fit the bound."""
    membership = training.membership
    sides = np.hstack([membership, ~membership]) if training.multilabel else membership
    count = REFERENCE_INSTANCES / training.sizes.mean() / sides.shape[1]
    order = np.random.default_rng(0).permutation(len(training))
    chosen = [order[side[order]][: max(_LEAST_BAGS, int(count))] for side in sides.T]
    return np.unique(np.concatenate(chosen))
