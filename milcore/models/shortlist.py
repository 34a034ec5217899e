"""Bounded work: a fixed number of instances stands for each class, however large the data.

Every bag is still searched whole, so the cost is linear in the data. A witness may be rare and no
more unusual than the background, so the shortlist goes by likeness, which uses the labels.
"""

from dataclasses import replace

import numpy as np

from milcore.bags import release
from milcore.matching import nearest
from milcore.models.targets import bags_of_each_class
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress, portion

# Limits on time and memory. benchmarks/scale.py checks that planted witnesses are still found.
EXACT_INSTANCES = 12_000  # up to here, every instance is matched with every other
MOST_BAGS = 2500  # that give constraints, or train an SVM
_PAIRS = 2.5e8  # of instances, compared in one matching
_MEMBERS, _LEAST_MEMBERS = (1000, 4000), 200  # shortlisted in all, and at least for each class
_PER_BAG = 4  # members from one bag, if there are bags enough
_SCREENED, _LEAST_SCREENED = 16_000, 2000  # instances whose likeness is taken: in all, of a class
_REFERENCE_BAGS = (8, 40)  # of each class, that likeness is measured against
_REFERENCE_INSTANCES = 20_000  # in those bags, if those bounds allow
_SEEDS = 12  # the instances of highest likeness, whose nearest in every bag is screened too


def members_per_class(sizes: np.ndarray, n_classes: int) -> int:
    """Count the instances that stand for each class in a bounded fit on bags of these sizes."""
    n_instances = min(len(sizes), MOST_BAGS) * sizes.mean()
    return max(int(np.clip(_PAIRS / n_instances, *_MEMBERS)) // n_classes, _LEAST_MEMBERS)


def screening_pairs(sizes: np.ndarray, n_classes: int) -> float:
    """Estimate how many pairs of instances `shortlisted` compares."""
    screened = min(sizes.sum(), max(_SCREENED, _LEAST_SCREENED * n_classes))
    return float(screened * min(_reference_count(sizes, n_classes), len(sizes)) * sizes.mean())


def _reference_count(sizes: np.ndarray, n_classes: int) -> int:
    affordable = _REFERENCE_INSTANCES / np.median(sizes) / n_classes
    return n_classes * int(np.clip(affordable, *_REFERENCE_BAGS))


def shortlisted(training: TrainingSet, most_bags: int, progress: Progress) -> TrainingSet:
    """Leave only a few instances eligible, from at most `most_bags` bags of a class."""
    bags, membership = training.bags, training.membership
    n_classes, usual = membership.shape[1], float(np.median(bags.sizes))
    count = members_per_class(bags.sizes, n_classes)
    compared = bags_of_each_class(membership, _reference_count(bags.sizes, n_classes))
    eligible = np.zeros_like(training.eligible)
    for k, has in enumerate(membership.T):
        report, pool = portion(progress, k, n_classes, "Choosing instances"), training.pool(k)
        if len(pool) > count or has.sum() > most_bags:
            rng = np.random.default_rng(0)
            wanted = min(most_bags, int(count / min(usual, _PER_BAG)))
            sources = np.sort(rng.permutation(np.flatnonzero(has))[:wanted])
            pool = _Screen(training, k, compared, report).members(sources, count, rng)
        eligible[pool] = True
    return replace(training, eligible=eligible)


class _Screen:
    """Chooses among the instances of class k by their likeness, measured against a few bags."""

    def __init__(self, training: TrainingSet, k: int, compared: np.ndarray, progress: Progress):
        self.training, self.k, self.compared, self.progress = training, k, compared, progress
        self.reference = training.subset(compared).bags

    def members(self, sources: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Pick rows from each bag in `sources`: half by likeness, half at random for context."""
        bags, eligible = self.training.bags, self.training.eligible
        screened = max(_SCREENED // self.training.membership.shape[1], _LEAST_SCREENED)
        share = -(-screened // len(sources))
        rows = rng.permutation(np.concatenate([self._drawn(i, share, rng) for i in sources]))
        distances = self._distances(rows)
        # The draw misses a rare witness in most bags. The best that it found lead to the rest.
        seeds = rows[np.argsort(-self._likeness(rows, distances))[:_SEEDS]]
        position = nearest(bags.take(seeds), self.training.subset(sources).bags).position
        found = np.setdiff1d(bags.starts[sources, None] + position, rows)
        found = found[eligible[found]]
        rows, distances = np.append(rows, found), np.hstack([distances, self._distances(found)])
        owner = bags.owner[rows]
        by_likeness = _rank_in_bag(owner, -self._likeness(rows, distances))
        order = np.lexsort(
            (np.arange(len(rows)), np.minimum(2 * by_likeness, 2 * _rank_in_bag(owner) + 1))
        )
        return rows[order[:count]]

    def _drawn(self, i: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw rows of bag i at random, and add the one that lies furthest from the centre."""
        bags = self.training.bags
        eligible = np.flatnonzero(self.training.eligible[bags.starts[i] :][: bags.sizes[i]])
        furthest = eligible[np.einsum("ij,ij->i", bags[i], bags[i])[eligible].argmax()]
        release(bags.instances)
        rows: np.ndarray = bags.starts[i] + np.union1d(rng.permutation(eligible)[:count], furthest)
        return rows

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        self.progress(0.5, "")
        return nearest(self.training.bags.take(rows), self.reference).distance

    def _likeness(self, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        bags = self.training.bags
        own = np.full(len(bags), -1)
        own[self.compared] = np.arange(len(self.compared))
        points, owners = bags.take(rows), own[bags.owner[rows]]
        return self.training.likeness(points, distances, owners, self.compared)[:, self.k]


def _rank_in_bag(owner: np.ndarray, key: np.ndarray | None = None) -> np.ndarray:
    """Rank each instance within its bag, by rising `key` or else as given."""
    order = np.argsort(owner, kind="stable") if key is None else np.lexsort((key, owner))
    ranks = np.empty(len(owner), dtype=int)
    ranks[order] = np.arange(len(owner)) - owner[order].searchsorted(owner[order])
    return ranks
