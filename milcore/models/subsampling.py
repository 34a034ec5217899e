"""Bounded work: a fixed number of instances stands for each class, however large the data.

Every bag is still searched whole, so the cost is linear in the data. A witness may be rare and no
more unusual than the background, so the subsample goes by likeness, which uses the labels.
"""

from dataclasses import replace
from typing import NamedTuple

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
_MEMBERS, _LEAST_MEMBERS = (1000, 4000), 200  # instances in all, and at least for each class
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
    """Estimate how many pairs of instances `draw_subsample` compares."""
    screened = min(sizes.sum(), max(_SCREENED, _LEAST_SCREENED * n_classes))
    return float(screened * min(_reference_count(sizes, n_classes), len(sizes)) * sizes.mean())


def _reference_count(sizes: np.ndarray, n_classes: int) -> int:
    affordable = _REFERENCE_INSTANCES / np.median(sizes) / n_classes
    return n_classes * int(np.clip(affordable, *_REFERENCE_BAGS))


class Subsample(NamedTuple):
    """What a fit learns from."""

    used: TrainingSet
    sources: np.ndarray  # the positions of its bags among the training bags
    bounded: bool  # whether any instance was left out


def draw_subsample(training: TrainingSet, most_bags: int, progress: Progress) -> Subsample:
    """Keep `MOST_BAGS` bags, and leave a few instances eligible in `most_bags` of each class."""
    sources = bags_of_each_class(training.membership, MOST_BAGS)
    used = training.subset(sources)
    sizes, n_classes = used.bags.sizes, used.membership.shape[1]
    count = members_per_class(sizes, n_classes)
    wanted = min(most_bags, int(count / min(float(np.median(sizes)), _PER_BAG)))
    eligible = np.zeros_like(used.eligible)
    for k, has in enumerate(used.membership.T):
        pool = used.pool(k)
        if len(pool) > count or has.sum() > most_bags:
            report = portion(progress, k, n_classes, "Choosing instances")
            pool = _rank_rows(used, k, wanted, report)[:count]
        eligible[pool] = True
    bounded = bool(eligible.sum() < training.eligible.sum())
    return Subsample(replace(used, eligible=eligible), sources, bounded)


def _rank_rows(training: TrainingSet, k: int, n_bags: int, progress: Progress) -> np.ndarray:
    """Rank rows of `n_bags` bags of class k: in turn by likeness, and at random for context."""
    bags, membership, rng = training.bags, training.membership, np.random.default_rng(0)
    sources = np.sort(rng.permutation(np.flatnonzero(membership[:, k]))[:n_bags])
    compared = bags_of_each_class(membership, _reference_count(bags.sizes, membership.shape[1]))
    reference = training.subset(compared).bags
    share = -(-max(_SCREENED // membership.shape[1], _LEAST_SCREENED) // len(sources))
    rows = rng.permutation(np.concatenate([_drawn(training, i, share, rng) for i in sources]))
    progress(0, "")
    distances = nearest(bags.take(rows), reference).distance
    # The draw misses a rare witness in most bags. The best that it found lead to the rest.
    seeds = rows[np.argsort(-training.likeness(rows, distances, compared)[:, k])[:_SEEDS]]
    position = nearest(bags.take(seeds), training.subset(sources).bags).position
    found = np.setdiff1d(bags.starts[sources, None] + position, rows)
    found = found[training.eligible[found]]
    progress(0.5, "")
    rows = np.append(rows, found)
    distances = np.hstack([distances, nearest(bags.take(found), reference).distance])
    owner, likeness = bags.owner[rows], training.likeness(rows, distances, compared)[:, k]
    turn = np.minimum(2 * _rank_in_bag(owner, -likeness), 2 * _rank_in_bag(owner) + 1)
    return rows[np.argsort(turn, kind="stable")]


def _drawn(training: TrainingSet, i: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw rows of bag i at random, and add the one that lies furthest from the centre."""
    bags = training.bags
    eligible = np.flatnonzero(training.eligible[bags.starts[i] :][: bags.sizes[i]])
    furthest = eligible[np.einsum("ij,ij->i", bags[i], bags[i])[eligible].argmax()]
    release(bags.instances)
    return bags.starts[i] + np.union1d(rng.permutation(eligible)[:count], furthest)


def _rank_in_bag(owner: np.ndarray, key: np.ndarray | None = None) -> np.ndarray:
    """Rank each instance within its bag, by rising `key` or else as given."""
    order = np.argsort(owner, kind="stable") if key is None else np.lexsort((key, owner))
    ranks = np.empty(len(owner), dtype=int)
    ranks[order] = np.arange(len(owner)) - owner[order].searchsorted(owner[order])
    return ranks
