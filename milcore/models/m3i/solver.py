"""The one convex problem that both training steps are, solved through its dual.

With matches fixed, the distances are linear in the metrics and linear in the weights. Writing
x_k for class k's unknowns and A_k for the matrix that gives its column of distances, a step is

    min  sum_k regularisation_k / 2 |x_k - centre_k|^2 + <linear, D> + sum_t cost_t hinge(slack_t)

over x_k in a convex set. For multipliers in [0, cost], the best x is a projection onto it, so
the dual is smooth, has one variable per constraint and only box bounds, which suits L-BFGS-B.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from milcore.progress import Progress, portion

# The most proximal steps in all, and in a row that gain nothing. With these and the next constant,
# the tests find eq. 7 within 2% of a convex solver's optimum.
_PROXIMAL_STEPS, _PATIENCE = 25, 4


class Tolerance(NamedTuple):
    """When solving ends: at this relative duality gap, or after so many iterations."""

    gap: float
    iterations: int


_PROXIMAL_TOLERANCE = Tolerance(gap=5e-4, iterations=600)


@dataclass(frozen=True, eq=False)
class MarginConstraints:
    """The T constraints of eq. 6 on an (N, K) table of class-to-bag distances.

    Attributes:
        near: (T,) flat index in the table of the distance that should be small.
        far: (T,) flat index of the distance that should exceed it by the margin.
        own: (N, K) booleans: the distances of bags to their own classes.
    """

    near: np.ndarray
    far: np.ndarray
    own: np.ndarray

    @classmethod
    def between(cls, membership: np.ndarray, constrained: np.ndarray) -> "MarginConstraints":
        """Pair each bag's own and other classes, among the (N, K) distances `constrained`."""
        has, lacks = membership & constrained, ~membership & constrained
        bag, a, b = np.nonzero(has[:, :, None] & lacks[:, None, :])
        n_classes = membership.shape[1]
        return cls(bag * n_classes + a, bag * n_classes + b, has)

    def __len__(self) -> int:
        return len(self.near)

    @property
    def own_class(self) -> np.ndarray:
        """(T,) the class a of each constraint."""
        return self.near % self.own.shape[1]

    def gaps(self, distances: np.ndarray) -> np.ndarray:
        """Return the (T,) D_b(X_i) - D_a(X_i)."""
        return distances.take(self.far) - distances.take(self.near)

    def slacks(self, distances: np.ndarray, margin: float) -> np.ndarray:
        """Return by how much each gap falls short of the margin."""
        return np.maximum(margin - self.gaps(distances), 0)

    def gradient(self, values: np.ndarray) -> np.ndarray:
        """Return the (N, K) gradient of `values @ gaps(distances)` in the distances."""
        size = self.own.size
        flat = np.bincount(self.far, values, size) - np.bincount(self.near, values, size)
        return flat.reshape(self.own.shape)

    def bags_of(self, chosen: np.ndarray) -> np.ndarray:
        """Return the bags that the chosen constraints are about."""
        return np.unique(self.near[chosen] // self.own.shape[1])


class Solution(NamedTuple):
    unknowns: list[np.ndarray]
    objective: float
    multipliers: np.ndarray


@dataclass(frozen=True, eq=False)
class ConvexProblem:
    """One instance of the problem above.

    Attributes:
        designs: Per class, the (N, unknowns) matrix A_k.
        factors: (N, K): column k of the distances D is factors[:, k] * (A_k @ x_k).
        centres: Per class, the x_k that regularisation pulls towards.
        regularisation: (K,) its strength.
        project: Gives the nearest allowed x_k: a semidefinite matrix, or weights of at least 0.
        linear: (N, K) the weight of each distance in the objective, as in eq. 7's first term.
        cost: (T,) the weight of each constraint's slack, C included.
        rounding: The width of the hinge's smoothed corner.
    """

    designs: Sequence[np.ndarray]
    factors: np.ndarray
    centres: Sequence[np.ndarray]
    regularisation: np.ndarray
    project: Callable[[np.ndarray], np.ndarray]
    linear: np.ndarray
    margins: MarginConstraints
    margin: float
    cost: np.ndarray
    rounding: float

    def distances(self, unknowns: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(self.designs, unknowns, strict=True)
        return self.factors * np.column_stack([a @ x.astype(a.dtype) for a, x in pairs])

    def objective(self, unknowns: Sequence[np.ndarray]) -> float:
        distances = self.distances(unknowns)
        return self._smooth_terms(unknowns, distances) + self._hinge(distances)

    def dual(self, multipliers: np.ndarray) -> tuple[float, np.ndarray, Solution]:
        """Compute the dual's value and gradient, and the primal point of these multipliers."""
        push = (
            (self.margins.gradient(multipliers) - self.linear) * self.factors / self.regularisation
        )
        unknowns = [
            self.project(centre + push[:, k].astype(design.dtype) @ design)
            for k, (design, centre) in enumerate(zip(self.designs, self.centres, strict=True))
        ]
        distances = self.distances(unknowns)
        regular = self._smooth_terms(unknowns, distances)
        softening = self.rounding * multipliers / self.cost
        shortfall = self.margin - self.margins.gaps(distances)
        primal = Solution(unknowns, regular + self._hinge(distances), multipliers)
        return regular + multipliers @ (shortfall - softening / 2), shortfall - softening, primal

    def solve(self, start: np.ndarray | None, tolerance: Tolerance, progress: Progress) -> Solution:
        """Iterate from the multipliers `start` until the relative duality gap is small."""
        gap, max_iterations = tolerance
        unit = self._multiplier_unit()
        multipliers = np.zeros(len(self.margins)) if start is None else start
        lower, _, best = self.dual(multipliers)
        evaluations = 0

        def negated(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best, lower, evaluations, multipliers
            evaluations += 1
            progress(min(evaluations / max_iterations, 1), "Optimising")
            value, gradient, primal = self.dual(scaled * unit)
            if primal.objective < best.objective:
                best = primal
            if value > lower:
                lower, multipliers = value, primal.multipliers
            return -value / norm, gradient * (-unit / norm)

        def stop_when_close(_: np.ndarray) -> None:
            if best.objective - lower <= gap * best.objective:
                raise StopIteration

        if best.objective - lower > gap * best.objective:
            norm = unit * max(self.margin, np.abs(self.distances(best.unknowns)).mean())
            minimize(
                negated,
                multipliers / unit,
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(0, self.cost / unit),
                callback=stop_when_close,
                options={"maxiter": max_iterations, "ftol": 0, "gtol": 0, "maxcor": 20},
            )
        return Solution(best.unknowns, best.objective, multipliers)

    def solve_unregularised(self, progress: Progress) -> tuple[Sequence[np.ndarray], float]:
        """Minimise a step that has no regularisation, and return the unknowns and the objective.

        Its dual is not smooth. So proximal steps regularise towards the last answer, ever less.
        """
        size = self.margin / (float(self.distances(self.centres).mean()) or 1.0)
        best = centres = [size * centre for centre in self.centres]
        least, multipliers, idle = self.objective(best), None, 0
        strength = least / (sum(float(centre @ centre) for centre in centres) or 1.0)
        for done in range(_PROXIMAL_STEPS):
            step = replace(self, centres=centres, regularisation=np.full(len(centres), strength))
            report = portion(progress, done, _PROXIMAL_STEPS)
            centres, _, multipliers = step.solve(multipliers, _PROXIMAL_TOLERANCE, report)
            value = self.objective(centres)
            idle = idle + 1 if value > least * (1 - 2 * _PROXIMAL_TOLERANCE.gap) else 0
            if value < least:
                best, least = centres, value
            if idle == _PATIENCE:
                break
            strength /= 3
        return best, least

    def _multiplier_unit(self) -> float:
        """Estimate the multiplier that moves its gap by one margin, to scale the dual by."""
        rows = slice(None, None, max(1, len(self.factors) // 16))
        reach = sum(
            np.mean(np.square(design[rows]).sum(axis=1) * self.factors[rows, k] ** 2) / strength
            for k, (design, strength) in enumerate(
                zip(self.designs, self.regularisation, strict=True)
            )
        )
        return float(min(self.cost.mean(), max(self.margin, 1e-9) / max(reach, 1e-300)))

    def _smooth_terms(self, unknowns: Sequence[np.ndarray], distances: np.ndarray) -> float:
        moved = [np.square(x - c).sum() for x, c in zip(unknowns, self.centres, strict=True)]
        return float(self.regularisation @ moved / 2 + np.vdot(self.linear, distances))

    def _hinge(self, distances: np.ndarray) -> float:
        slacks = self.margins.slacks(distances, self.margin)
        if self.rounding:
            corner = np.minimum(slacks, self.rounding)
            slacks = slacks - corner + corner**2 / (2 * self.rounding)
        return float(self.cost @ slacks)
