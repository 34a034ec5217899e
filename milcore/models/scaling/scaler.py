"""The transformer that fits the steps of scaling, and applies them to bags of any size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.sparse import vstack
from sklearn.base import BaseEstimator, TransformerMixin

from milcore.bags import Bags, allocate, release, size_cap
from milcore.data.files.disk_bags import stream_bags
from milcore.models.calibration import inner_folds
from milcore.models.scaling import extremes, projection
from milcore.models.scaling.moments import Moments, robust_moments
from milcore.models.scaling.projection import FOLDS
from milcore.models.scaling.steps import (
    CLIP,
    Clip,
    DropConstant,
    Logarithm,
    MarkMissing,
    Project,
    ScalingStep,
    Standardize,
    log_excess,
)
from milcore.models.targets import bags_of_each_class, read_groups, read_labels
from milcore.progress import Progress, silent

# Judgements that limit time and memory:
_SINGLE_PRECISION_FROM = 50_000  # values; smaller problems are quick enough in float64
_CHUNK_VALUES = 250_000  # scaled at once, within the processor's cache
_SAMPLE_VALUES, _SAMPLE_ROWS = 5_000_000, 4000  # moments and axes come from the larger of these
_KEY_AXES = 4  # whose scores are enough to recognise an instance that PCA was fitted to
_TESTED_VALUES, _TESTED_BAGS = 20_000_000, (60, 2000)  # tails are tested on about so many


class BagScaler(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Map bags of p features to the r coordinates in which instances are compared.

    Args:
        standardize: Drop constant features, and scale the others to unit variance.
        n_components: Reduce to this many principal components, to an automatic number, or not.
        robust: While standardising, also deal with codes, skew and outliers, and use the labels to
            find the extreme values that must not be clipped.

    Attributes:
        steps_: The steps that this data needs, by name, from "drop constant", "mark missing",
            "logarithm", "standardize", "clip" and "project".
        folds_: (N,) the fold of each training bag, if the clip appends sums of tails.
        dtype: Name of the precision to work in.
        feature_range: (2, p) each feature's least and greatest value in training.

    Example:
        >>> bags = [np.array([[1.0, 7], [3, 7]]), np.array([[1.0, 7], [3, 7]])]
        >>> BagScaler().fit(bags).transform(bags)[0].tolist()
        [[-1.0], [1.0]]
    """

    steps_: dict[str, ScalingStep]
    folds_: np.ndarray | None
    dtype: str
    feature_range: np.ndarray | None

    def __init__(
        self, standardize: bool = True, n_components: int | str | None = "auto", robust: bool = True
    ) -> None:
        self.standardize = standardize
        self.n_components = n_components
        self.robust = robust

    def fit(
        self, X: Sequence[np.ndarray], y: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> Self:
        """Fit to checked bags. `y` holds their labels, or (N, K) booleans for their classes."""
        membership = None
        if y is not None:
            membership = y.astype(bool) if np.ndim(y) == 2 else read_labels(y, len(X))[1]
        (sample, sources), ends = _sample(X), _bag_extremes(stream_bags(X))
        most, least = ends[:, 0].max(axis=0), ends[:, 1].min(axis=0)
        varies = most - least > 1e-13 * np.abs(most)
        scales = bool(self.standardize and varies.any())
        large = sum(bag.size for bag in X) >= _SINGLE_PRECISION_FROM
        self.dtype = "float32" if scales and large else "float64"
        self.feature_range, self.folds_ = np.array([least, most]), None
        self.steps_ = {"drop constant": DropConstant(varies | (not scales))}
        values = sample[:, self.kept]
        # A rare feature may be constant in the sample. It gets the spread of one extreme value.
        rare = (most - least)[self.kept] / np.sqrt(len(sample))
        if scales and self.robust:
            moments = robust_moments(values)
            moments = moments._replace(spread=np.where(moments.spread > 0, moments.spread, rare))
            self._fit_robust_steps(X, membership, groups, ends[..., self.kept], values, moments)
        else:  # without scaling, centring alone leaves every distance as it was
            spread = values.std(axis=0, dtype=float) if scales else np.ones(len(varies))
            centre = values.mean(axis=0, dtype=float)
            self.steps_["standardize"] = Standardize(centre, np.where(spread > 0, spread, rare))
        q = len(rare)
        if (count := projection.working_features(q, self.standardize, self.n_components)) < q:
            classes = np.ones((len(X), 1), bool) if membership is None else membership
            folds = inner_folds(classes, ends.sum(axis=(1, 2)), FOLDS, groups)
            supported = projection.supported_count(max(classes.shape[1], 2), sum(map(len, X)))
            scaled = self._apply(sample)[:, :q]
            self._fit_projection(scaled, sources, folds[sources] == 0, count, supported)
        return self

    def transform(
        self, X: Sequence[np.ndarray], own: np.ndarray | None = None, progress: Progress = silent
    ) -> Bags:
        """Scale bags. `own` gives each one's position among the training bags, or -1.

        A training bag's sums of tails are cross-fitted: they use the weights of the other folds,
        since weights that saw its label would separate it better than any new bag.
        """
        sizes = np.array([len(bag) for bag in X])
        folds = np.full(len(X), -1)
        if own is not None and self.folds_ is not None:
            folds = np.where(own >= 0, self.folds_.take(own, mode="clip"), -1)
        scaled, done = Bags(allocate(sizes.sum(), self.n_coordinates, self.dtype), sizes), 0
        for fold in np.unique(folds).tolist():
            for chunk, rows in _chunks(X, np.flatnonzero(folds == fold), scaled.starts):
                progress(done / len(scaled.instances), "Scaling")
                scaled.instances[rows] = self._apply(chunk, fold)
                release(scaled.instances)
                done += len(chunk)
        return scaled

    def fit_transform(
        self, X: Sequence[np.ndarray], y: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> Bags:
        """Fit, and scale the training bags as if held out, as `TargetEncoder` does."""
        return self.fit(X, y, groups).transform(X, np.arange(len(X)))

    @property
    def kept(self) -> np.ndarray:
        """(p,) booleans: the q features in use."""
        kept: np.ndarray = vars(self.steps_["drop constant"])["kept"]
        return kept

    @property
    def components(self) -> np.ndarray | None:
        """(q, axes) the axes that the features are projected onto, if they are."""
        return getattr(self.steps_.get("project"), "components", None)

    @property
    def n_coordinates(self) -> int:
        """r: the axes, and then the sums of tails."""
        pooling = getattr(self.steps_.get("clip"), "pooling", None)
        return self._n_axes + (0 if pooling is None else pooling.shape[1])

    def axis_names(self, feature_names: Sequence[str], projected: bool = True) -> list[str]:
        """Name each working coordinate or, unless `projected`, each one before the projection."""
        names = [feature_names[j] for j in np.flatnonzero(self.kept).tolist()]
        pooling = getattr(self.steps_.get("clip"), "pooling", None)
        heaviest = [] if pooling is None else (pooling.argmax(axis=0) % len(names)).tolist()
        sums = [f"extremes of {names[j]} and others" for j in heaviest]
        if self.components is None or not projected:
            return names + sums
        return [
            names[axis.argmax()] if np.count_nonzero(axis) == 1 else f"component {i + 1}"
            for i, axis in enumerate(self.components.T)
        ] + sums

    def lift(self, metric: np.ndarray) -> np.ndarray:
        """Write an (r, r) metric as (p, p) over the scaled features, with 1 for dropped ones."""
        metric = metric[: self._n_axes, : self._n_axes]
        if self.components is not None:
            metric = self.components @ metric @ self.components.T
        lifted = np.eye(len(self.kept))
        lifted[np.ix_(self.kept, self.kept)] = metric
        return lifted

    def choices(self, feature_names: Sequence[str]) -> list[str]:
        """Say what scaling does, in sentences."""
        if "clip" in self.steps_:
            first = f"Features are standardised, and clipped at {CLIP:g} standard deviations."
        elif self.standardize:
            first = "Features are standardised."
        else:
            first = "Features are compared as they are, without scaling."
        names = np.array(feature_names)[self.kept]
        return [first, *(line for step in self.steps_.values() for line in step.describe(names))]

    @property
    def _n_axes(self) -> int:
        return int(self.kept.sum()) if self.components is None else self.components.shape[1]

    def _apply(self, instances: np.ndarray, fold: int = -1) -> np.ndarray:
        """Run the steps fitted so far on a copy, which has at least the precision `dtype`."""
        values = instances.astype(np.result_type(instances, self.dtype))
        for step in self.steps_.values():
            if isinstance(step, Clip) and fold >= 0:
                step = step.without_fold(fold)
            elif isinstance(step, Project):
                values = values.astype(self.dtype, copy=False)
            values = step(values)
        return values

    def _fit_robust_steps(
        self,
        bags: Sequence[np.ndarray],
        membership: np.ndarray | None,
        groups: np.ndarray | None,
        ends: np.ndarray,
        sample: np.ndarray,
        moments: Moments,
    ) -> None:
        """Fit the steps from "mark missing" to "clip". `ends` and `sample` have q features."""
        if membership is not None:
            codes = extremes.missing_codes(moments.codes, ends, membership)
            if np.isfinite(codes).any():
                marks = self.steps_["mark missing"] = MarkMissing(codes)
                median = np.median(sample, axis=0)
                marked = (marks(bag[:, self.kept].astype(float)) for bag in stream_bags(bags))
                ends = _bag_extremes(np.where(np.isnan(bag), median, bag) for bag in marked)
        if moments.offset.any():
            logarithm = self.steps_["logarithm"] = Logarithm(moments.offset)
            ends = logarithm(ends.reshape(-1, ends.shape[2])).reshape(ends.shape)
        usual = Standardize(moments.centre, moments.spread, _if_any(moments.trimmed))
        if membership is None:
            self.steps_ |= {"standardize": usual, "clip": Clip()}
            return
        affordable = _TESTED_VALUES // np.mean([bag.size for bag in bags])
        tested = bags_of_each_class(membership, int(np.clip(affordable, *_TESTED_BAGS)))
        ends, membership = ends[tested], membership[tested]
        narrow = self.steps_["standardize"] = extremes.narrow_spreads(
            usual, moments, ends, membership
        )
        groups = None if groups is None else read_groups(groups[tested], len(tested))
        tails = self._measure_tails([bags[i] for i in tested], narrow(ends), membership, groups)
        r = projection.working_features(len(usual.centre), True, self.n_components)
        gains, pooling, fold_pooling, limits = extremes.informative_tails(tails, r)
        if pooling.size:
            self.folds_ = np.zeros(len(bags), dtype=int)  # a bag not tested is in no fold's weights
            self.folds_[tested] = tails.folds
        unclipped = (gains + pooling.sum(axis=1)).reshape(2, -1).any(axis=0)
        centre = np.where(unclipped, narrow.centre, usual.centre)
        spread = np.where(unclipped, narrow.spread, usual.spread)
        self.steps_["standardize"] = replace(usual, centre=centre, spread=spread)
        self.steps_["clip"] = Clip(CLIP, *map(_if_any, (gains, pooling, limits, fold_pooling)))

    def _measure_tails(
        self,
        bags: Sequence[np.ndarray],
        ends: np.ndarray,
        membership: np.ndarray,
        groups: np.ndarray | None,
    ) -> extremes.TailStatistics:
        """Summarise the bags once standardised, as their (N, 2, q) `ends` already are."""
        sizes = np.array([len(bag) for bag in bags])
        starts, means, parts = np.cumsum(sizes) - sizes, np.zeros(ends[:, 0].shape), []
        for chunk, rows in _chunks(bags, np.arange(len(bags)), starts):
            values = self._apply(chunk)
            parts.append(log_excess(values))
            present, firsts = np.unique(starts.searchsorted(rows, "right") - 1, return_index=True)
            means[present] += np.add.reduceat(Clip()(values), firsts) / sizes[present, None]
        reach = np.hstack([ends[:, 0], -ends[:, 1]])
        folds = inner_folds(membership, means.sum(axis=1), FOLDS, groups)
        return extremes.TailStatistics(
            reach, vstack(parts, "csr"), starts, means, membership, folds
        )

    def _fit_projection(
        self, sample: np.ndarray, bag: np.ndarray, held_out: np.ndarray, most: int, supported: int
    ) -> None:
        """Take up to `most` axes: principal ones, and a few unclipped features that those may miss.

        `bag` and `held_out` describe the rows of `sample`. "auto" keeps at most `supported`.
        """
        clip = self.steps_.get("clip")
        gains = getattr(clip, "gains", None)
        unclipped = np.flatnonzero([] if gains is None else gains.reshape(2, -1).any(axis=0))
        single = unclipped if len(unclipped) <= most // 4 else unclipped[:0]
        others, most = np.setdiff1d(np.arange(sample.shape[1]), single), most - len(single)
        sample, automatic = sample[:, others].astype(self.dtype), self.n_components == "auto"
        count, validation = min(most, supported) if automatic else most, None
        if min(held_out.sum(), (~held_out).sum()) > 1:
            validation = projection.AxisValidation.of(sample, bag, held_out, count)
            count = validation.confirmed_count() if automatic else count
        if automatic and isinstance(clip, Clip):  # its sums were sized for `most` axes
            self.steps_["clip"] = clip.with_sums_scaled(np.sqrt(count / most))
        principal = projection.principal_axes(sample, count)
        axes = np.zeros((len(others) + len(single), principal.shape[1] + len(single)))
        axes[others, : principal.shape[1]] = principal
        axes[single, principal.shape[1] + np.arange(len(single))] = 1
        self.steps_["project"] = Project(axes)
        shrinkage = validation.shrinkage(principal.shape[1]) if validation and self.robust else None
        if shrinkage is not None:
            shrinkage = np.append(shrinkage, np.ones(len(single)))
            self.steps_["project"] = Project(axes, shrinkage, sample @ principal[:, :_KEY_AXES])


def _if_any(values: np.ndarray) -> np.ndarray | None:
    return values if values.any() else None


def _widen_half(bag: np.ndarray) -> np.ndarray:
    """Convert half precision, in which NumPy computes many times more slowly."""
    return bag.astype(np.float32) if bag.dtype == np.float16 else bag


def _bag_extremes(bags: Iterable[np.ndarray]) -> np.ndarray:
    """Return (N, 2, p): each bag's greatest and least value of each feature."""
    return np.array([(bag.max(axis=0), bag.min(axis=0)) for bag in map(_widen_half, bags)], float)


def _sample(bags: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Draw an equal share of each bag, with giant bags capped. Also return each row's bag."""
    sizes = np.array([len(bag) for bag in bags])
    capped = np.minimum(sizes, size_cap(sizes))
    share = min(1, max(_SAMPLE_ROWS, _SAMPLE_VALUES / bags[0].shape[1]) / capped.sum())
    counts = np.diff(np.ceil(np.cumsum(capped) * share), prepend=0).astype(int).clip(max=sizes)
    rng = np.random.default_rng(0)  # every k-th could be the same place in every picture
    drawn = [
        np.array(bag if count == len(bag) else bag[rng.choice(len(bag), count, replace=False)])
        for bag, count in zip(stream_bags(bags), counts.tolist(), strict=True)
    ]
    return _widen_half(np.concatenate(drawn)), np.repeat(np.arange(len(bags)), counts)


def _chunks(
    bags: Sequence[np.ndarray], chosen: np.ndarray, starts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the `chosen` bags' instances a few at a time, with their rows among all instances."""
    step = max(64, _CHUNK_VALUES // bags[0].shape[1])
    parts: list[np.ndarray] = []
    rows: list[np.ndarray] = []
    count = 0
    for start, bag in zip(starts[chosen], stream_bags(bags[i] for i in chosen), strict=True):
        for first in range(0, len(bag), step):
            parts.append(bag[first : first + step])
            rows.append(start + first + np.arange(len(parts[-1])))
            if (count := count + len(parts[-1])) >= step:
                yield np.concatenate(parts), np.concatenate(rows)
                parts, rows, count = [], [], 0
    if parts:
        yield np.concatenate(parts), np.concatenate(rows)
