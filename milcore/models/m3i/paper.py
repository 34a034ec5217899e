"""M3I as the paper states it, in the order of its equations.

There are N training bags X_i, K classes and r coordinates. Every choice that `balanced` changes is
a method of its own here, however short.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from milcore.matching import Neighbours, nearest
from milcore.models.m3i.matrices import metric_root, nearest_psd, pack, scatter_matrices, unpack
from milcore.models.m3i.solver import ConvexProblem, MarginConstraints, Tolerance
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress, portion, span


class Hyperparameters(NamedTuple):
    """The hyperparameters of eq. 7 and eq. 10."""

    C: float
    margin: float
    shrinkage: float | None = None  # not in the paper


@dataclass(frozen=True, eq=False)
class TrainingState:
    """Where training stands: per class a metric M_k, the weights w_k, and the matches under M_k."""

    metrics: list[np.ndarray]
    weights: list[np.ndarray]
    matches: list[Neighbours]
    multipliers: dict[str, np.ndarray] = field(default_factory=dict)  # each step's warm start


class PaperFormulation:
    """The training problem: all that does not depend on C or the margin, and the two steps.

    Attributes:
        super_bags: Per class, the rows of its instances in `bags`.
        start: The state in which training starts.
        defined: (N, K) booleans: false where a super-bag has no instance to compare with a bag.
        factors: (N, K) what turns a weighted sum of squared distances into D_k.
        margins: The constraints of eq. 6.
    """

    weight_tolerance = Tolerance(gap=1e-3, iterations=5000)

    def __init__(self, training: TrainingSet, progress: Progress) -> None:
        self.training, self.bags = training, training.bags
        # Eq. 1: the super-bag of class k pools the instances s_j of its training bags.
        self.super_bags = [training.pool(k) for k in range(training.membership.shape[1])]
        metrics = [self.initial_metric(span(progress, 0, 0.3))] * len(self.super_bags)
        matches = self.match(metrics, span(progress, 0.3, 1))
        self.initialise(metrics, matches, np.arange(len(self.bags)))

    def initialise(
        self, metrics: list[np.ndarray], matches: list[Neighbours], used: np.ndarray
    ) -> None:
        """Set the starting state. Only the bags at the positions `used` give constraints."""
        weights = [self.initial_weights(k, found, used) for k, found in enumerate(matches)]
        self.start = TrainingState(metrics, weights, matches)
        counts = self.compared_counts()
        self.defined = counts > 0
        self.factors = self.defined / self.normaliser(counts.clip(1))
        # Eq. 6: D_b(X_i) - D_a(X_i) >= margin - slack, for a class a of X_i and b that it lacks.
        constrained = self.defined & np.isin(np.arange(len(counts)), used)[:, None]
        self.margins = MarginConstraints.between(self.training.membership, constrained)

    def initial_metric(self, progress: Progress) -> np.ndarray:
        """Start every M_k Euclidean."""
        return np.eye(self.bags.instances.shape[1])

    def initial_weights(self, k: int, matches: Neighbours, used: np.ndarray) -> np.ndarray:
        """Start every w_kj at 1."""
        return np.ones(len(self.super_bags[k]))

    # Eq. 5, the class-to-bag distance. With x the instance of X that is nearest to s_j,
    #
    #     D_k(X) = sum_j w_kj (s_j - x)' M_k (s_j - x)

    def match(self, metrics: list[np.ndarray], progress: Progress) -> list[Neighbours]:
        """Find, for each s_j of each class, its nearest instance in each bag under M_k."""
        matches = []
        for k, (rows, metric) in enumerate(zip(self.super_bags, metrics, strict=True)):
            if not k or metric is not metrics[k - 1]:
                mapped = self.bags.mapped(metric_root(metric))
            found = nearest(mapped.take(rows), mapped, portion(progress, k, len(metrics)))
            # Each s_j matches itself in its own bag, where rounding would leave a small distance.
            found.distance[self.bags.owner[rows], np.arange(len(rows))] = 0
            matches.append(found)
        return matches

    def distances(self, state: TrainingState) -> np.ndarray:
        """Return the (N, K) D_k(X_i)."""
        return self.factors * self.weighted_sums(state)

    def weighted_sums(self, state: TrainingState) -> np.ndarray:
        """Return the (N, K) sums of eq. 5."""
        pairs = zip(state.matches, state.weights, strict=True)
        return np.column_stack([to.distance @ w.astype(to.distance.dtype) for to, w in pairs])

    def compared_counts(self) -> np.ndarray:
        """Count the (N, K) terms of each sum: all of the super-bag, even a bag's own instances."""
        return np.tile([len(rows) for rows in self.super_bags], (len(self.bags), 1))

    def normaliser(self, counts: np.ndarray) -> np.ndarray:
        """Return what a sum of so many terms is divided by."""
        return np.ones(counts.shape)

    # Eq. 7, the metric step. With w and the matches fixed, over positive semidefinite M_k,
    #
    #     min  sum_i sum_(a of X_i) D_a(X_i)  +  C sum slack

    def metric_step(
        self, state: TrainingState, setting: Hyperparameters, progress: Progress
    ) -> tuple[TrainingState, float]:
        """Solve eq. 7, and match again under the new metrics. Also return the objective."""
        state, objective = self.solve_metrics(state, setting, span(progress, 0, 0.6))
        return replace(state, matches=self.match(state.metrics, span(progress, 0.6, 1))), objective

    def solve_metrics(
        self, state: TrainingState, setting: Hyperparameters, progress: Progress
    ) -> tuple[TrainingState, float]:
        """Solve in the basis that whitens the instances, which is far better conditioned."""
        _, spread, axes = np.linalg.svd(self.bags.instances.astype(float), full_matrices=False)
        rank = max(1, int(np.sum(spread > 1e-7 * spread[0])))
        basis = axes[:rank].T / (spread[:rank] if spread[0] else 1)
        step = self.convex_step(
            setting,
            designs=self.scatters(state, span(progress, 0, 0.05), basis),
            centres=[pack(np.eye(rank))] * len(self.super_bags),
            regularisation=np.zeros(len(self.super_bags)),
            project=nearest_psd,
            linear=self.own_class_term(),
        )
        packed, objective = step.solve_unregularised(span(progress, 0.05, 1))
        return replace(state, metrics=[basis @ unpack(x) @ basis.T for x in packed]), objective

    def own_class_term(self) -> np.ndarray:
        """Return the (N, K) weight of each distance in the first term of eq. 7."""
        return self.margins.own.astype(float)

    def scatters(
        self, state: TrainingState, progress: Progress, basis: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Pack, per class and bag, the matrix S for which eq. 5 is the inner product <M_k, S>."""
        bags = self.bags if basis is None else self.bags.mapped(basis)
        classes = zip(self.super_bags, state.weights, state.matches, strict=True)
        return [
            scatter_matrices(
                bags.take(rows), w, bags, to.position, portion(progress, k, len(state.weights))
            )
            for k, (rows, w, to) in enumerate(classes)
        ]

    # Eq. 10, the weight step. With the M_k and the matches fixed, over w >= 0,
    #
    #     min  1/2 |w - 1|^2  +  C sum slack

    def weight_step(
        self, state: TrainingState, setting: Hyperparameters, progress: Progress
    ) -> tuple[TrainingState, float]:
        """Solve eq. 10. Also return the objective."""
        step = self.convex_step(
            setting,
            designs=[found.distance for found in state.matches],
            centres=self.start.weights,
            regularisation=self.weight_regularisation(),
            project=lambda w: np.maximum(w, 0),
            linear=np.zeros(self.factors.shape),
        )
        found = step.solve(state.multipliers.get("weight"), self.weight_tolerance, progress)
        multipliers = state.multipliers | {"weight": found.multipliers}
        return replace(state, weights=found.unknowns, multipliers=multipliers), found.objective

    def weight_regularisation(self) -> np.ndarray:
        """Return the (K,) factor on each class's 1/2 |w - 1|^2."""
        return np.ones(len(self.super_bags))

    # The slacks, which both steps share.

    def convex_step(self, setting: Hyperparameters, **terms: Any) -> ConvexProblem:
        """Add the constraints of eq. 6 and their slacks' cost to a `ConvexProblem`'s `terms`."""
        return ConvexProblem(
            factors=self.factors,
            margins=self.margins,
            margin=setting.margin,
            cost=setting.C * self.cost_factor() * self.slack_weights(),
            rounding=self.hinge_rounding(setting.margin),
            **terms,
        )

    def slack_weights(self) -> np.ndarray:
        """Return the weight of each constraint's slack."""
        return np.ones(len(self.margins))

    def cost_factor(self) -> float:
        """Return what C is multiplied by."""
        return 1.0

    def hinge_rounding(self, margin: float) -> float:
        """Return the width over which the hinge's corner is rounded."""
        return 0.0

    # Prediction: the nearest class or, with several labels, each whose D_k is below a threshold.

    @staticmethod
    def thresholds(distances: np.ndarray, membership: np.ndarray) -> np.ndarray:
        """Return the (K,) b_k: the mean distance of each class's own training bags."""
        sums: np.ndarray = np.sum(distances, axis=0, where=membership)
        return sums / membership.sum(axis=0).clip(1)
