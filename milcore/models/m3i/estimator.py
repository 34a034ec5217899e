"""The M3I estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from milcore.bags import Bags, BagsLike, size_cap
from milcore.matching import farthest_points
from milcore.models.base import BagClassifier, Scaler
from milcore.models.calibration import NO_BAGS
from milcore.models.m3i.balanced import BalancedFormulation, absolute_is_better, relative_distances
from milcore.models.m3i.paper import Hyperparameters, PaperFormulation, TrainingState
from milcore.models.m3i.super_bag import Matches, SuperBag
from milcore.models.m3i.training import Snapshot, Training
from milcore.models.scaling import BagScaler
from milcore.models.subsampling import EXACT_INSTANCES, MOST_BAGS, Subsample, draw_subsample
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, span

# The steps that each variant takes in a round.
VARIANTS = {"m3i": ("metric", "weight"), "c2b-m": ("metric",), "c2b-sc": ("weight",), "c2b": ()}
FORMULATIONS = ("balanced", "paper")
STARTS = ("informed", "plain")


class M3I(BagClassifier):
    """Classify a bag by its learned distance to the pooled instances of each class.

    With x the instance of bag X that is nearest to s_j, the class-to-bag (C2B) distance is

        D_k(X) = sum_j w_kj (s_j - x)' M_k (s_j - x)                                    (eq. 5)

    over the instances s_j of class k's training bags. Training learns the metrics M_k and the
    significance coefficients w_kj so that each bag is nearer to its own classes by a margin.

    Args:
        C: The price of missing the margin. A larger C lets M and w move further.
        margin: How much nearer a bag should be to its own class: a fraction of a typical
            distance, or in the paper formulation an absolute amount.
        variant: "m3i" learns M and w, "c2b-m" only M, "c2b-sc" only w, and "c2b" nothing.
        formulation: "paper" is literal. "balanced" averages where the paper sums, leaves a
            bag's own instances out in training, and regularises M towards its start.
        max_rounds: The most rounds of one metric step and one weight step.
        shrinkage: How strongly "balanced" regularises M towards the identity. By default the
            diagonal is learned first, and the strength follows from the data's shape.
        standardize: Scale each feature robustly on the training bags, and clip it at 3 unless its
            extreme values tell the classes apart. "paper" only divides by the standard deviation.
        n_components: Reduce to this many principal components. "auto" reduces standardised data
            of more than 256 features to between 2 and 48, and None never reduces.
        max_instances: Let at most this many well-spread instances per bag join the super-bags.
        exact: True uses every instance and False a bounded number. None bounds large data in the
            balanced formulation.
        start: In "balanced", "informed" starts w from likeness and weights the features first.
            "plain" starts from w = 1 and M = I, as the paper does.

    Attributes:
        classes_: The sorted labels, or the column numbers of a label matrix.
        super_bags_: One `SuperBag` per class.
        thresholds_: (K,) for multi-label data, else None.
        relative_: Whether those are on a bag's distances over their mean.
        history_: One dict per step: `round`, `step`, that step's own `objective`, the weighted
            `slack`, and how many of the `constraints` are `violated` or even `misordered`.
        snapshots_: The model after each step of `history_`. Not kept in a saved model.
        stop_reason_: "converged", "max_rounds" or "nothing_to_learn".
        bounded_: Whether the bound on work left any instance out of the super-bags.

    Example:
        >>> from milcore import load_sample
        >>> data = load_sample("digits")
        >>> model = M3I(C=100, margin=0.3).fit(data.bags[:90], data.y[:90])
        >>> model.score(data.bags[90:], data.y[90:]) > 0.8
        True
    """

    calibrated = True
    _sweepable = ("C", "margin", "variant", "max_rounds", "shrinkage", "start")
    scaler_: BagScaler
    super_bags_: list[SuperBag]
    bag_sizes_: np.ndarray
    thresholds_: np.ndarray | None
    relative_: bool
    history_: list[dict[str, Any]]
    snapshots_: list[Snapshot]
    stop_reason_: str
    bounded_: bool

    def __init__(
        self,
        C: float = 1000.0,
        margin: float = 0.1,
        variant: str = "m3i",
        formulation: str = "balanced",
        max_rounds: int = 1,
        shrinkage: float | None = None,
        standardize: bool = True,
        n_components: int | str | None = "auto",
        max_instances: int | None = None,
        exact: bool | None = None,
        start: str = "informed",
    ) -> None:
        self.C = C
        self.margin = margin
        self.variant = variant
        self.formulation = formulation
        self.max_rounds = max_rounds
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.n_components = n_components
        self.max_instances = max_instances
        self.exact = exact
        self.start = start

    @property
    def metrics_(self) -> np.ndarray:
        """(K, p, p) M_k, over the features as scaled."""
        return np.array([self.scaler_.lift(pooled.metric) for pooled in self.super_bags_])

    @property
    def significance_(self) -> list[np.ndarray]:
        """Per training bag, (n_i, K) w; NaN where the instance is not in that super-bag."""
        ends = np.cumsum(self.bag_sizes_)
        table = np.full((ends[-1], len(self.classes_)), np.nan)
        for k, pooled in enumerate(self.super_bags_):
            table[(ends - self.bag_sizes_)[pooled.bag] + pooled.instance, k] = pooled.weights
        return np.split(table, ends[:-1])

    def c2b_distances(self, bags: BagsLike, own: ArrayLike | None = None) -> np.ndarray:
        """Return the (N, K) D_k of each bag."""
        return self._distances(self._queries(bags, own))

    def reference_distances(self, own: ArrayLike) -> np.ndarray:
        """Return the (N, K) mean D_k of bags without class k. Evidence sums to this minus D_k."""
        bags = np.asarray(own).tolist() if self._leaves_out else [-1] * np.size(own)
        return np.array([[s.shares(i) @ s.reference for s in self.super_bags_] for i in bags])

    def matches(self, bag: np.ndarray, k: int, own: int = -1) -> Matches:
        """Match each instance of class k's super-bag in one bag."""
        return self.super_bags_[k].matches(self._queries([bag], [own]))

    @property
    def _leaves_out(self) -> bool:
        """Whether a training bag's own instances are left out, as they are not in the paper."""
        return self.formulation == "balanced"

    def _queries(self, bags: BagsLike, own: ArrayLike | None) -> Bags:
        return super()._queries(bags, own if self._leaves_out else None)

    def _evidence(self, bags: Bags) -> np.ndarray:
        return np.column_stack([pooled.evidence(bags) for pooled in self.super_bags_])

    def _reorder(self, order: np.ndarray, before: np.ndarray) -> None:
        self.super_bags_ = [self.super_bags_[k] for k in order]
        self.snapshots_ = [
            Snapshot([M[k] for k in order], [w[k] for k in order], distances[:, order], violators)
            for M, w, distances, violators in self.snapshots_
        ]

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        """Return minus the distances, up to a constant per bag."""
        return scores if self.multilabel_ else np.minimum(scores, 0)

    def _assumed_sharpness(self) -> float:
        """Assume that a lead of one margin is right about 19 times in 20."""
        return 3 / max(self.margin, 0.05)

    def _distances(self, bags: Bags) -> np.ndarray:
        return np.column_stack([pooled.distances(bags) for pooled in self.super_bags_])

    def _class_scores(self, bags: Bags) -> np.ndarray:
        return self._scores_of(self._distances(bags), self.thresholds_)

    def _scores_of(self, distances: np.ndarray, thresholds: np.ndarray | None) -> np.ndarray:
        """Return the lead over the best other class or, if multi-label, over the threshold."""
        if thresholds is not None:
            values = relative_distances(distances) if self.relative_ else distances
            return np.nan_to_num(thresholds - values, neginf=NO_BAGS)
        least, second = np.sort(distances, axis=1).T[:2, :, None]
        return np.where(distances == least, second, least) - distances

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """Turn scores into (N, K) booleans. The paper's rule may give a bag no label."""
        if self.multilabel_ and self.formulation == "paper":
            return scores > 0
        return super().choose(scores)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_choice("variant", VARIANTS)
        self._require_choice("formulation", FORMULATIONS)
        self._require_choice("start", STARTS)
        self._require_flag("exact")
        self._require_number("C", 1e-12)
        self._require_number("margin", 0)
        self._require_number("max_rounds", 1, whole=True)
        if self.shrinkage is not None:
            self._require_number("shrinkage", 1e-12)

    def _choices(self, class_names: list[str]) -> list[str]:
        if not self.bounded_:
            return [f"Trained on all {self.bag_sizes_.sum():,} instances."]
        members = sum(len(pooled.points) for pooled in self.super_bags_)
        return [
            f"To bound the work, the super-bags hold {members:,} of the "
            f"{self.bag_sizes_.sum():,} training instances, chosen by likeness and at random. The "
            "others have no significance, but every instance is searched and has evidence."
        ]

    def _fit_scaler(
        self, bags: list[np.ndarray], membership: np.ndarray, groups: np.ndarray | None
    ) -> Scaler:
        if self.formulation == "paper":
            return BagScaler(self.standardize, self.n_components, robust=False).fit(bags)
        return super()._fit_scaler(bags, membership, groups)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        used, sources, self.bounded_ = cache.get_or_compute(
            "bound", lambda: self._bound(training, span(progress, 0, 0.1))
        )
        problem = self._problem(used, cache, span(progress, 0.1, 0.35))
        run = Training(problem, Hyperparameters(self.C, self.margin, self.shrinkage))
        state, self.stop_reason_ = run.run(
            VARIANTS[self.variant], self.max_rounds, span(progress, 0.35, 0.9)
        )
        self.history_, self.bag_sizes_ = run.history, training.bags.given_sizes
        self.snapshots_ = [one._replace(violators=sources[one.violators]) for one in run.snapshots]
        rows = training.bags.rows_of(sources)
        self.super_bags_ = [
            _super_bag(problem, state, k, training.bags, rows[pool])
            for k, pool in enumerate(problem.super_bags)
        ]
        distances = np.where(problem.defined, run.snapshots[-1].distances, np.inf)
        self.relative_ = self.formulation == "balanced" and not (
            self.may_give_none_ and absolute_is_better(distances, used.membership)
        )
        self.thresholds_ = self._thresholds(problem, distances, used.membership)
        if len(sources) == len(training.bags):
            matched = zip(self.super_bags_, state.matches, strict=True)
            own = sources.tolist() if self._leaves_out else training.bags.own_or_new
            sums = [pooled.summed(found.distance, own) for pooled, found in matched]
            self.training_scores_ = self._scores_of(np.column_stack(sums), self.thresholds_)
        scores = self._calibration_scores(run, distances, span(progress, 0.9, 1))
        scored = np.flatnonzero(~np.isnan(scores).any(axis=1))
        self._calibrate(scores[scored], sources[scored], training.membership)
        progress(1, "Done")

    def _problem(
        self, training: TrainingSet, cache: FitCache, progress: Progress
    ) -> PaperFormulation:
        if self.formulation == "paper":
            return cache.get_or_compute("problem", lambda: PaperFormulation(training, progress))
        steps = VARIANTS[self.variant] if self.start == "informed" else ()
        informed = ("metric" in steps and self.shrinkage is None, "weight" in steps)
        return cache.get_or_compute(
            ("problem", informed), lambda: BalancedFormulation(training, *informed, progress)
        )

    def _bound(self, training: TrainingSet, progress: Progress) -> Subsample:
        bags = training.bags
        if self._leaves_out:
            cap = size_cap(bags.sizes)  # so that one giant bag does not fill a super-bag
            if self.max_instances is None or self.max_instances > cap:
                training = replace(training, eligible=farthest_points(bags, cap))
        if self.is_bounded(bags.sizes):
            return draw_subsample(training, MOST_BAGS, progress)
        return Subsample(training, np.arange(len(bags)), False)

    def is_bounded(self, sizes: np.ndarray) -> bool:
        """Tell whether a fit on bags of these sizes subsamples them."""
        if self.exact is not None:
            return not self.exact
        large = sizes.sum() > EXACT_INSTANCES or len(sizes) > 2 * MOST_BAGS
        return bool(large) and self.formulation == "balanced"

    def _thresholds(
        self, problem: PaperFormulation, distances: np.ndarray, membership: np.ndarray
    ) -> np.ndarray | None:
        if not self.multilabel_:
            return None
        compared = relative_distances(distances) if self.relative_ else distances
        return problem.thresholds(compared, membership)

    def _calibration_scores(
        self, run: Training, distances: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """Return the (N, K) held-out scores of the bags that were learned from, or NaN."""
        problem, scores = run.problem, np.full(distances.shape, np.nan)
        final = self._scores_of(distances, self.thresholds_)
        if not isinstance(problem, BalancedFormulation):  # no inner fit has its metrics' scale
            return final if np.isfinite(distances).all() else scores
        learns_weights = "weight" in VARIANTS[self.variant]
        for held, inner in problem.held_out_distances(run.setting, learns_weights, progress):
            if np.isfinite(inner[held]).sum(axis=1).min() > 1:
                membership = problem.training.membership[~held]
                fold = self._scores_of(inner, self._thresholds(problem, inner[~held], membership))
                # The metric step widens the gaps, on new bags as on those that it saw.
                seen = ~held & np.isfinite(inner).all(axis=1)
                sizes = np.abs(final[seen]).sum(), np.abs(fold[seen]).sum()
                scores[held] = fold[held] * (sizes[0] / sizes[1] if min(sizes) > 0 else 1.0)
        return scores


def _super_bag(
    problem: PaperFormulation, state: TrainingState, k: int, bags: Bags, rows: np.ndarray
) -> SuperBag:
    """Collect what is kept of class k. `rows` are its instances' among all the training `bags`."""
    outside = ~problem.training.membership[:, k]
    others = outside if outside.any() else ~outside  # a label that every bag has
    return SuperBag(
        points=bags.take(rows),
        bag=bags.owner[rows],
        instance=bags.given_positions(rows),
        weights=state.weights[k],
        reference=state.matches[k].distance.mean(axis=0, dtype=float, where=others[:, None]),
        metric=state.metrics[k],
        scale=1 / float(problem.normaliser(np.array(max(len(rows), 1)))),
    )
