"""The baselines' preprocessing, which owes nothing to the scaling that M3I and MILMPC use.

Both classes take the arguments of `BagScaler.transform`, but treat training bags as new ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from milcore.bags import Bags
from milcore.data.files.disk_bags import streamed
from milcore.progress import Progress, silent

_STATISTICS: dict[str, Callable[[np.ndarray], ArrayLike]] = {
    "min": lambda bag: bag.min(axis=0),
    "max": lambda bag: bag.max(axis=0),
    "mean": lambda bag: bag.mean(axis=0, dtype=float),
    "size": len,
}


@dataclass(frozen=True, eq=False)
class PlainScaler:
    """scikit-learn's `StandardScaler` and, if asked for, its `PCA`, fitted on the instances."""

    steps: list[Any]

    @classmethod
    def fit(
        cls, bags: Sequence[np.ndarray], standardize: bool, n_components: int | str | None
    ) -> "PlainScaler":
        from sklearn.decomposition import PCA
        from sklearn.preprocessing import StandardScaler

        instances = _stacked(bags).instances
        steps = [StandardScaler(with_std=standardize).fit(instances)]
        if n_components is not None and n_components != "auto":
            count = min(int(n_components), *instances.shape)
            steps.append(PCA(count, random_state=0).fit(steps[0].transform(instances)))
        return cls(steps)

    def transform(
        self, bags: Sequence[np.ndarray], own: np.ndarray | None = None, progress: Progress = silent
    ) -> Bags:
        stacked = _stacked(bags)
        instances = stacked.instances
        for step in self.steps:
            instances = step.transform(instances)
        return Bags(instances, stacked.sizes)

    def choices(self, feature_names: Sequence[str]) -> list[str]:
        return []


@dataclass(frozen=True)
class Summariser:
    """Replaces each bag by one row of statistics, reading one bag at a time."""

    statistics: tuple[str, ...]

    def transform(
        self, bags: Sequence[np.ndarray], own: np.ndarray | None = None, progress: Progress = silent
    ) -> Bags:
        rows = [
            np.hstack([_STATISTICS[name](bag) for name in self.statistics], dtype=float)
            for bag in streamed(bags)
        ]
        return Bags(np.array(rows), np.ones(len(rows), dtype=int))

    def choices(self, feature_names: Sequence[str]) -> list[str]:
        return []


def _stacked(bags: Sequence[np.ndarray]) -> Bags:
    """Stack the bags in at least single precision."""
    dtype = np.result_type(np.float32, *{bag.dtype for bag in bags})
    return Bags(np.concatenate(bags, dtype=dtype), np.array([len(bag) for bag in bags]))
