"""Super-bags, their matches in the training bags, and the C2B distances that follow."""

from dataclasses import dataclass

import numpy as np

from milcore.matching import Neighbours, nearest
from milcore.models.base import TrainingSet
from milcore.models.m3i.margins import Margins
from milcore.models.m3i.scatter import scatter_matrices
from milcore.models.m3i.symmetric import root
from milcore.progress import Progress, portion


@dataclass(frozen=True, eq=False)
class State:
    """Where training stands: per class a metric, the super-bag's weights and their matches."""

    metrics: list[np.ndarray]
    weights: list[np.ndarray]
    matches: list[Neighbours]


class Problem:
    """All that training needs and that does not depend on C or the margin.

    Attributes:
        pools: Per class, the rows of its super-bag (eq. 1).
        start: Euclidean metrics, weights of 1 and their matches.
        defined: (N, K) booleans: false where no instance is left in the super-bag to compare.
        factors: (N, K) what turns a weighted sum of squared distances into D_k.
        unit: The mean Euclidean C2B distance, or 1 in the paper formulation.
    """

    def __init__(self, training: TrainingSet, balanced: bool, progress: Progress) -> None:
        self.bags, self.balanced = training.bags, balanced
        membership = training.membership
        self.pools = [training.pool(k) for k in range(membership.shape[1])]
        identity = [np.eye(self.bags.instances.shape[1])] * len(self.pools)
        ones = [np.ones(len(pool)) for pool in self.pools]
        self._first_scatters: list[np.ndarray] = []
        self.start = State(identity, ones, self.match(identity, progress))

        counts = np.tile([len(pool) for pool in self.pools], (len(self.bags), 1))
        if balanced:
            # A bag's own instances match themselves at distance 0, so leaving them out of the
            # mean changes only its denominator.
            own = np.bincount(self.bags.owner[training.eligible])
            counts = counts - membership * own[:, None]
        self.defined = counts > 0
        self.margins = Margins.between(membership, self.defined, balanced)
        self.factors = self.defined / (counts.clip(1) if balanced else 1.0)
        self.unit = 1.0
        if balanced:
            self.unit = float(self.distances(self.start)[self.defined].mean()) or 1.0
            self.factors /= self.unit

    def match(self, metrics: list[np.ndarray], progress: Progress) -> list[Neighbours]:
        matches = []
        for k, (pool, metric) in enumerate(zip(self.pools, metrics, strict=True)):
            mapped = self.bags.mapped(root(metric))
            found = nearest(mapped.instances[pool], mapped, portion(progress, k, len(metrics)))
            found.distance[self.bags.owner[pool], np.arange(len(pool))] = 0  # not just nearly
            matches.append(found)
        return matches

    def distances(self, state: State) -> np.ndarray:
        """(N, K) C2B distances of the training bags (eq. 5)."""
        pairs = zip(state.matches, state.weights, strict=True)
        sums = [found.distance @ w.astype(found.distance.dtype) for found, w in pairs]
        return self.factors * np.column_stack(sums)

    def scatters(
        self, state: State, progress: Progress, basis: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Per class, each bag's packed scatter matrix, optionally after a change of basis."""
        first = state is self.start and basis is None
        if first and self._first_scatters:
            return self._first_scatters
        bags = self.bags if basis is None else self.bags.mapped(basis)
        scatters = [
            scatter_matrices(
                bags.instances[pool],
                state.weights[k],
                bags,
                state.matches[k].position,
                portion(progress, k, len(self.pools)),
            )
            for k, pool in enumerate(self.pools)
        ]
        if first:  # every setting of a sweep starts from these
            self._first_scatters = scatters
        return scatters
