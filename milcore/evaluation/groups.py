"""Groups of bags, such as a patient's slides: kept together in splits, and judged together."""

from typing import NamedTuple

import numpy as np

from milcore.data.dataset import Dataset, Indices


def split_units(data: Dataset) -> np.ndarray:
    """Number each bag's group, or without groups each bag: the units that a split assigns."""
    return np.arange(len(data)) if data.groups is None else np.unique_inverse(data.groups)[1]


def unit_counts(data: Dataset, unit: np.ndarray | None = None) -> np.ndarray:
    """Count each unit's bags by class. If multi-label, a last column counts those with none."""
    unit, member = split_units(data) if unit is None else unit, data.membership
    if data.multilabel:
        member = np.column_stack([member, ~member.any(axis=1)])
    counts = np.zeros((unit.max() + 1, member.shape[1]), dtype=int)
    np.add.at(counts, unit, member)
    return counts


def divides_a_group(data: Dataset, train: np.ndarray, test: np.ndarray) -> bool:
    unit = split_units(data)
    return bool(np.isin(unit[test], unit[train]).any())


class GroupScores(NamedTuple):
    """G groups, each with the mean of its bags' scores.

    Attributes:
        names: (G,) as the data has them.
        sizes: (G,) how many bags were pooled.
        scores: (G, K)
        truth: (G, K) booleans: the classes that any of its bags has.
        uniform: (G,) whether its bags all have the same labels. Only then is it right or wrong.
    """

    names: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray
    truth: np.ndarray
    uniform: np.ndarray

    @property
    def mostly_uniform(self) -> bool:
        """Whether at least half of the groups have one label.

        Only those can be scored, and a score on fewer would not represent the data.
        """
        return bool(self.uniform.mean() >= 0.5)


def scores_by_group(data: Dataset, bags: Indices, scores: np.ndarray) -> GroupScores:
    """Average these bags' (len(bags), K) scores by group."""
    assert data.groups is not None
    names, group, sizes = np.unique(data.groups[bags], return_inverse=True, return_counts=True)
    sums, counts = np.zeros((2, len(names), scores.shape[1]))
    np.add.at(sums, group, scores)
    np.add.at(counts, group, data.membership[bags])
    uniform = ((counts == 0) | (counts == sizes[:, None])).all(axis=1)
    return GroupScores(names, sizes, sums / sizes[:, None], counts > 0, uniform)


def judged_by_group(data: Dataset) -> bool:
    """Tell whether at least half of the groups have one label, and one of those several bags."""
    if data.groups is None or data.y is None:
        return False
    found = scores_by_group(data, np.arange(len(data)), data.membership)
    return found.mostly_uniform and bool((found.uniform & (found.sizes > 1)).any())
