"""The default formulation: the paper's, with one named override for each departure.

They stand in the order of the table in docs/methods.md, which also gives the two objectives that
result. `benchmarks/ablation.py` switches them off in turn, except for the regularisation of M and
the averaging of w's, without which C has no common scale.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from milcore.matching import Neighbours
from milcore.models.calibration import inner_folds, validation_sets
from milcore.models.m3i.initialisation import feature_weights, likeness_weights
from milcore.models.m3i.matrices import nearest_psd, pack, unpack
from milcore.models.m3i.paper import Hyperparameters, PaperFormulation, TrainingState
from milcore.models.m3i.solver import ConvexProblem, Tolerance
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, portion, span

# These were chosen on the five classic benchmarks, corel1000 and scene_miml.
_METRIC_SHARE = 0.1  # of C, in the metric step: a metric has far more freedom than the weights
_LEAST_EIGENVALUE = 0.1  # a metric that ignored some direction would match unlike instances
_POOLED_SHARE = 0.5  # of a class's metric, that is the mean of all classes' metrics

# These are judgements. Inner folds only calibrate the probabilities, so they are solved roughly.
_METRIC_TOLERANCE = Tolerance(gap=3e-3, iterations=100)
_FOLDS, _FOLD_TOLERANCE = 3, Tolerance(gap=0.03, iterations=300)
_F1_LEAD = 0.02  # by which absolute distances must beat relative ones, as less may be chance


class BalancedFormulation(PaperFormulation):
    """`informed_metric` and `informed_weights` say which of the paper's starts are replaced."""

    weight_tolerance = Tolerance(gap=3e-3, iterations=300)

    def __init__(
        self,
        training: TrainingSet,
        informed_metric: bool,
        informed_weights: bool,
        progress: Progress,
    ) -> None:
        self.informed_metric, self.informed_weights = informed_metric, informed_weights
        self._cache = FitCache()
        super().__init__(training, progress)

    # 1. Mean distances

    def normaliser(self, counts: np.ndarray) -> np.ndarray:
        """Take means, or the smaller class would win; in units of a typical distance."""
        return counts * self._typical_distance

    @cached_property
    def _typical_distance(self) -> float:
        means = self.weighted_sums(self.start) / self.compared_counts().clip(1)
        return float(means[self.defined].mean()) or 1.0

    # 2. Own instances left out

    def compared_counts(self) -> np.ndarray:
        """Leave a bag's own instances out. They match at distance 0, so only the count changes."""
        own = [np.bincount(self.bags.owner[s], minlength=len(self.bags)) for s in self.super_bags]
        counts: np.ndarray = super().compared_counts() - np.column_stack(own)
        return counts

    # 3. Mean objectives, so that C means the same on all data

    def slack_weights(self) -> np.ndarray:
        """Weigh each slack by 1/√(constraints of its class), normalised to sum to 1."""
        own_class = self.margins.own_class
        weights = 1 / np.sqrt(np.bincount(own_class)[own_class])
        return weights / (weights.sum() or 1)

    def cost_factor(self) -> float:
        """Raise C with the number of rival classes, most of which are far and dilute the mean."""
        return float(np.sqrt(len(self.super_bags) - 1))

    def weight_regularisation(self) -> np.ndarray:
        """Average the squared changes of w, over each super-bag and over the classes."""
        sizes = np.array([max(len(rows), 1) for rows in self.super_bags])
        return 1 / (len(sizes) * sizes)

    # 4. Weights start from likeness

    def initial_weights(self, k: int, matches: Neighbours, used: np.ndarray) -> np.ndarray:
        """Start high for what the class's bags share and the others lack."""
        if not self.informed_weights:
            return super().initial_weights(k, matches, used)
        rows = self.super_bags[k]
        return likeness_weights(self.training, k, rows, matches.distance[used], used)

    # 5. Feature weights first

    def initial_metric(self, progress: Progress) -> np.ndarray:
        """Start from a diagonal that favours the features which tell the classes apart."""
        if not self.informed_metric:
            return super().initial_metric(progress)
        return np.diag(feature_weights(self.training, progress))

    def own_class_term(self) -> np.ndarray:
        """Average eq. 7's first term, or drop it if the features were weighted first.

        It favours features that hardly vary, and so would undo those weights.
        """
        own = super().own_class_term()
        return own / own.sum() * (not self.informed_metric)

    # 6. A regularised metric

    def solve_metrics(
        self, state: TrainingState, setting: Hyperparameters, progress: Progress
    ) -> tuple[TrainingState, float]:
        """Add shrinkage * sum_k |M_k - start|^2 to eq. 7, and a floor under the eigenvalues."""
        scatters = partial(self.scatters, state, span(progress, 0, 0.5))
        shrinkage = setting.shrinkage or self._default_shrinkage()
        step = self.convex_step(
            setting._replace(C=setting.C * _METRIC_SHARE),
            designs=(  # the first round's depend on neither C nor the margin, so they are cached
                self._cache.get_or_compute("scatters", scatters)
                if state is self.start
                else scatters()
            ),
            centres=[pack(metric) for metric in self.start.metrics],
            regularisation=np.full(len(self.super_bags), 2 * shrinkage),
            project=partial(nearest_psd, floor=_LEAST_EIGENVALUE),
            linear=self.own_class_term(),
        )
        found = step.solve(
            state.multipliers.get("metric"), _METRIC_TOLERANCE, span(progress, 0.5, 1)
        )
        metrics = [unpack(x) for x in self.pooled_metrics(step, found.unknowns)]
        multipliers = state.multipliers | {"metric": found.multipliers}
        return replace(state, metrics=metrics, multipliers=multipliers), found.objective

    def _default_shrinkage(self) -> float:
        """Regularise more where a metric has more entries, or fewer bags constrain them."""
        return float(0.4 * self.bags.instances.shape[1] ** 1.7 / self.training.membership.size)

    # 7. Pooled metrics

    def pooled_metrics(self, step: ConvexProblem, packed: list[np.ndarray]) -> list[np.ndarray]:
        """Move each metric towards the classes' mean, which all bags support.

        Each is then scaled back to its own mean distance, which sets one class against another.
        """
        mean = np.average(packed, axis=0, weights=self.margins.own.sum(axis=0))
        pooled = [x + _POOLED_SHARE * (mean - x) for x in packed]
        before, after = (step.distances(metrics).sum(axis=0) for metrics in (packed, pooled))
        scales = np.divide(before, after, out=np.ones(len(pooled)), where=after > 0)
        return [step.project(scale * x) for scale, x in zip(scales, pooled, strict=True)]

    # 8. A smooth hinge

    def hinge_rounding(self, margin: float) -> float:
        """Make the hinge quadratic over one margin, which the solver needs fewer steps for."""
        return margin

    # 9. Fitted thresholds

    @staticmethod
    def thresholds(distances: np.ndarray, membership: np.ndarray) -> np.ndarray:
        """Maximise each class's F1, since the mean distance rejects half of its own bags."""
        thresholds = np.zeros(distances.shape[1])
        for k, (column, has) in enumerate(zip(distances.T, membership.T, strict=True)):
            order = np.argsort(column)[: np.isfinite(column).sum()]
            if has[order].any():
                f1 = np.cumsum(has[order]) / (np.arange(1, len(order) + 1) + has[order].sum())
                ranked = np.append(column[order], 2 * column[order[-1]] + 1)
                best = np.argmax(f1 * (np.diff(ranked) > 0))
                thresholds[k] = (ranked[best] + ranked[best + 1]) / 2
        return thresholds

    # Held-out distances, to which the probabilities are fitted

    def held_out_distances(
        self, setting: Hyperparameters, learns_weights: bool, progress: Progress
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, per inner fold, (N,) which bags are held out and the (N, K) distances of all.

        Only the weight step is repeated, on the first matches. Nothing is matched again, and the
        metric step, which saw every bag, plays no part.
        """
        membership, key = self.training.membership, self.distances(self.start).sum(axis=1)
        folds = inner_folds(membership, key, _FOLDS, self.training.groups)
        for fold, held in enumerate(validation_sets(membership, folds)):
            inner = self._cache.get_or_compute(("fold", fold), partial(self._without, held))
            state = inner.start
            if learns_weights and len(inner.margins):
                report = portion(progress, fold, _FOLDS, "Calibrating")
                state, _ = inner.weight_step(state, setting, report)
            yield held, np.where(inner.defined, inner.distances(state), np.inf)

    def _without(self, held: np.ndarray) -> "BalancedFormulation":
        """Copy the problem, with the bags marked `held` in no super-bag and no constraint."""
        inner = copy(self)
        kept = [~held[self.bags.owner[rows]] for rows in self.super_bags]
        inner.super_bags = [rows[k] for rows, k in zip(self.super_bags, kept, strict=True)]
        inner.weight_tolerance, inner._cache = _FOLD_TOLERANCE, FitCache()
        matches = [
            Neighbours(found.position[:0], found.distance.compress(columns, axis=1))
            for found, columns in zip(self.start.matches, kept, strict=True)
        ]
        inner.initialise(self.start.metrics, matches, np.flatnonzero(~held))
        return inner


def relative_distances(distances: np.ndarray) -> np.ndarray:
    """Return D_k(X) / mean_l D_l(X), which discounts a bag that is far from every class."""
    finite = np.isfinite(distances)
    mean = np.sum(distances, axis=1, where=finite)[:, None] / finite.sum(axis=1).clip(1)[:, None]
    return distances / np.where(mean > 0, mean, 1)


def absolute_is_better(distances: np.ndarray, membership: np.ndarray) -> bool:
    """Tell whether thresholds on D_k itself give a clearly higher F1 than on `relative_distances`.

    Relative ones cannot tell a bag with every label from a bag with none.
    """

    def f1(values: np.ndarray) -> float:
        given = values < BalancedFormulation.thresholds(values, membership)
        return float(2 * (given & membership).sum() / max(given.sum() + membership.sum(), 1))

    return f1(distances) > f1(relative_distances(distances)) + _F1_LEAD
