"""What a method's `_fit` is given: the training set, and a cache of earlier work on it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from milcore.bags import Bags
from milcore.models.likeness import from_distances
from milcore.models.marks import MarkEffects
from milcore.models.targets import read_groups

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training input once checked and scaled.

    Attributes:
        bags: The bags in working coordinates.
        membership: (N, K) booleans: whether each bag has each class.
        eligible: (n,) booleans: the instances that may stand for their bag's classes.
        multilabel: Whether a bag may have several classes.
        mark_effects: What was learned from the marks on instances, if there are any.
        groups: (N,) numbers from 0, if some bags belong together, as those of one patient do.
    """

    bags: Bags
    membership: np.ndarray
    eligible: np.ndarray
    multilabel: bool = False
    mark_effects: MarkEffects | None = None
    groups: np.ndarray | None = None

    def pool(self, k: int) -> np.ndarray:
        """Return the rows of the eligible instances of class k's bags: its super-bag (eq. 1)."""
        return np.flatnonzero(self.membership[self.bags.owner, k] & self.eligible)

    def subset(self, chosen: np.ndarray) -> "TrainingSet":
        """Keep the bags at the ascending positions `chosen`."""
        if len(chosen) == len(self.bags):
            return self
        rows = self.bags.rows_of(chosen)
        bags, membership = self.bags.select(rows), self.membership[chosen]
        groups = None if self.groups is None else read_groups(self.groups[chosen], len(chosen))
        eligible = self.eligible[rows]
        return replace(self, bags=bags, membership=membership, eligible=eligible, groups=groups)

    def likeness(self, rows: np.ndarray, distances: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return the (q, K) likeness of some instances, marks included, in standard deviations.

        `distances` is (len(among), q), from the instances at `rows` to the bags `among`.
        """
        position = np.full(len(self.bags), -1)
        position[among] = np.arange(len(among))
        own = position[self.bags.owner[rows]]
        values = from_distances(distances, self.membership[among], own, self.multilabel)
        values = values / np.maximum(values.std(axis=0), 1e-30)
        if self.mark_effects is None:
            return values
        return values + self.mark_effects.shift(self.bags.take(rows))


class FitCache(dict[Hashable, Any]):
    """Results that stay valid while only a parameter such as C changes.

    A key names one stage of the fit, and every parameter that the stage depends on.
    """

    def get_or_compute(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return the result stored under `key`, after computing it if there is none."""
        if key not in self:
            self[key] = compute()
        result: Result = self[key]
        return result
