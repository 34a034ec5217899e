"""The space in which instances are compared: scaled, without constant columns, perhaps reduced."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from milcore.bags import Bags, fair_size
from milcore.data.spill import streamed
from milcore.data.wording import listed
from milcore.models import tails
from milcore.models.moments import logarithm, robust_moments
from milcore.models.scaling import working_features
from milcore.models.targets import bags_of_each_class

CLIP = 3.0  # standard deviations; without it a few outliers make up most of a squared distance
_SINGLE_PRECISION_FROM = 50_000  # values; smaller problems are quick enough in float64
_CHUNK_VALUES = 250_000  # scaled at once, within the cache
_SAMPLE_VALUES, _SAMPLE_ROWS = 5_000_000, 4000  # what moments and axes are taken from, at least
_TESTED_VALUES, _TESTED_BAGS = 20_000_000, (60, 2000)  # what tails are judged on
_MASKED = (1.5, 1e4)  # a spread this many times its core's may owe that to witnesses
_OUT = 5.0  # spreads from the centre, to which witnesses that lie nearer are moved
_REACH = 3.0  # how far a telling tail sets a witness apart, in lengths of a typical instance


@dataclass(frozen=True, eq=False)
class Space:
    """A map from p features to r working coordinates, fitted on training bags.

    Attributes:
        kept: (p,) booleans: the q features in use. Scaling drops those constant in training.
        centre: (q,) what is subtracted from each.
        spread: (q,) what each is then divided by; all 1 without scaling.
        clip: Scaled values are held within plus and minus this, if it is not None.
        components: (q, axes) principal axes, or None.
        dtype: Name of the precision to work in.
        offset: (q,) above 0 for a feature that is first replaced by log(x + offset).
        trimmed: (q,) booleans: whether gross outliers were left out of its centre and spread.
        codes: (2, q) a high and a low value that stand for a missing one, or NaN.
        gains: (2q,) for the upper, then the lower tails: above 0 for one that outlives the clip.
        pooling: (2q, sums) weights of further coordinates, each a sum of what passes the clip.
        limits: (2q + sums,) the most that each tail adds to the clip, and the most of each sum.
        extent: (2, p) each feature's least and greatest value in training.
    """

    kept: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    clip: float | None
    components: np.ndarray | None
    dtype: str
    offset: np.ndarray | None = None
    trimmed: np.ndarray | None = None
    codes: np.ndarray | None = None
    gains: np.ndarray | None = None
    pooling: np.ndarray | None = None
    limits: np.ndarray | None = None
    extent: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        bags: Sequence[np.ndarray],
        standardize: bool = True,
        n_components: int | str | None = "auto",
        membership: np.ndarray | None = None,
    ) -> "Space":
        """With the bags' (N, K) `membership`, extreme values that tell classes apart are kept."""
        count, p = sum(map(len, bags)), bags[0].shape[1]
        sample = _sample(bags)
        ends = _ends(streamed(bags))
        most, least = ends[:, 0].max(axis=0), ends[:, 1].min(axis=0)
        varies = most - least > 1e-13 * np.abs(most)
        if standardize and varies.any():
            centre, spread, offset, trimmed, median, core, codes = robust_moments(sample[:, varies])
            unseen = (most - least)[varies] / np.sqrt(len(sample))  # too rare for the sample
            dtype = "float32" if count * p >= _SINGLE_PRECISION_FROM else "float64"
            spread = np.where(spread > 0, spread, unseen)
            space = cls(varies, centre, spread, CLIP, None, dtype, _any(offset), _any(trimmed))
        else:  # centring alone leaves every distance as it was
            centre = sample.mean(axis=0, dtype=float)
            space = cls(np.ones(p, dtype=bool), centre, np.ones(p), None, None, "float64")
        r = working_features(len(space.centre), standardize, n_components)
        if space.clip is not None and membership is not None:
            ends = ends[..., varies]
            space = space._with_codes(codes, ends, membership)
            if space.codes is not None:
                usual = np.median(sample[:, varies], axis=0)
                kept = (bag[:, varies] for bag in streamed(bags))
                ends = _ends(np.where(space._coded(bag), usual, bag) for bag in kept)
            affordable = _TESTED_VALUES // np.mean([bag.size for bag in bags])
            some = bags_of_each_class(membership, int(np.clip(affordable, *_TESTED_BAGS)))
            ends, membership = ends[some], membership[some]
            narrow = space._unmasked(ends, membership, median, core)
            narrow = narrow._with_tails([bags[i] for i in some], ends, membership, r)
            space = narrow._rescaled(~narrow._with_open_tails, centre, spread)
        space = replace(space, extent=np.array([least, most]))
        return (
            space if r == len(space.centre) else replace(space, components=space._axes(sample, r))
        )

    def transform(self, bags: Sequence[np.ndarray]) -> Bags:
        sizes = np.array([len(bag) for bag in bags])
        instances, done = np.empty((sizes.sum(), self.n_coordinates), self.dtype), 0
        axes = None if self.components is None else self.components.astype(self.dtype)
        for chunk in _chunks(bags):
            scaled, rows = self._standardised(chunk), instances[done : done + len(chunk)]
            if self.pooling is not None:
                sums = _excess(scaled) @ self.pooling
                rows[:, self._n_axes :] = self._limited(sums, slice(len(self.pooling), None))
            scaled = self._clipped(scaled)
            rows[:, : self._n_axes] = scaled if axes is None else scaled @ axes
            done += len(chunk)
        return Bags(instances, sizes)

    @property
    def n_coordinates(self) -> int:
        """r."""
        return self._n_axes + (0 if self.pooling is None else self.pooling.shape[1])

    def axis_names(self, feature_names: Sequence[str]) -> list[str]:
        """A name for each working coordinate."""
        names = [feature_names[j] for j in np.flatnonzero(self.kept).tolist()]
        sums = [f"rare values {i + 1}" for i in range(self.n_coordinates - self._n_axes)]
        if self.components is None:
            return names + sums
        return [
            names[axis.argmax()] if np.count_nonzero(axis) == 1 else f"component {i + 1}"
            for i, axis in enumerate(self.components.T)
        ] + sums

    def lift(self, metric: np.ndarray) -> np.ndarray:
        """An (r, r) metric as (p, p) over the scaled features; the identity on dropped ones."""
        metric = metric[: self._n_axes, : self._n_axes]
        if self.components is not None:
            metric = self.components @ metric @ self.components.T
        lifted = np.eye(len(self.kept))
        lifted[np.ix_(self.kept, self.kept)] = metric
        return lifted

    def choices(self, feature_names: Sequence[str]) -> list[str]:
        """What scaling does, in sentences."""
        if self.clip is None:
            return ["Features are compared as they are, without scaling."]
        names = np.array(feature_names)[self.kept]

        def among(values: np.ndarray) -> str:
            return listed(names[values.reshape(-1, len(names)).any(axis=0)].tolist())

        said = [f"Features are standardised, and clipped at {self.clip:g} standard deviations."]
        if self.offset is not None:
            said.append(f"Logarithms are taken of the skewed features: {among(self.offset)}.")
        if self.trimmed is not None:
            said.append(f"Far outliers do not count in the scale of {among(self.trimmed)}.")
        if self.codes is not None:
            codes = listed(f"{code:g}" for code in np.unique(self.codes[np.isfinite(self.codes)]))
            where = among(np.isfinite(self.codes))
            said.append(f"In {where}, the mean stands in for what looks like a code: {codes}.")
        if self.gains is not None:
            said.append(
                f"Extreme values of {among(self.gains)} tell the training bags' classes "
                "apart, so they are not clipped."
            )
        if self.pooling is not None:
            said.append(
                "A class is marked by rare values in many different features, so their sum is "
                "added as a coordinate."
            )
        return said

    @property
    def _n_axes(self) -> int:
        return len(self.centre) if self.components is None else self.components.shape[1]

    def _standardised(self, chunk: np.ndarray) -> np.ndarray:
        """A new array from p or q columns, in the finer of their precision and the working one."""
        precision = np.result_type(chunk, self.dtype)
        scaled = chunk if chunk.shape[1] == len(self.centre) else chunk[:, self.kept]
        scaled = scaled.astype(precision)
        coded = None if self.codes is None else self._coded(scaled)
        if self.offset is not None:
            logged = self.offset > 0
            scaled[:, logged] = logarithm(scaled[:, logged], self.offset[logged])
        with np.errstate(over="ignore"):
            scaled -= self.centre.astype(precision)
            scaled /= self.spread.astype(precision)
        if coded is not None:
            scaled[coded] = 0
        return scaled

    def _coded(self, values: np.ndarray) -> np.ndarray:
        assert self.codes is not None
        return (values == self.codes[0]) | (values == self.codes[1])

    def _with_codes(self, codes: np.ndarray, ends: np.ndarray, membership: np.ndarray) -> "Space":
        """Left as they are, they would hide the witnesses of their tail. Some are the witnesses."""
        found = np.isfinite(codes)
        found[found] = tails.idle((ends == codes)[:, found], membership)
        return replace(self, codes=np.where(found, codes, np.nan)) if found.any() else self

    def _clipped(self, scaled: np.ndarray) -> np.ndarray:
        if self.clip is None:
            return scaled
        gains = np.zeros((2, 0)) if self.gains is None else self.gains.reshape(2, -1)
        sides, columns = np.nonzero(gains)
        signs = 1 - 2 * sides
        bent = gains[sides, columns] * tails.bent(_past(scaled[:, columns] * signs))
        bent = signs * self._limited(bent, np.flatnonzero(gains))
        np.clip(scaled, -self.clip, self.clip, out=scaled)
        for side in (sides == 0, sides == 1):
            scaled[:, columns[side]] += bent[:, side]
        return scaled.astype(self.dtype, copy=False)

    def _limited(self, values: np.ndarray, which: np.ndarray | slice) -> np.ndarray:
        return values if self.limits is None else np.minimum(values, self.limits[which])

    @property
    def _with_open_tails(self) -> np.ndarray:
        """(q,) booleans: the features of which anything past the clip is used."""
        used = np.zeros(2 * len(self.centre)) if self.gains is None else self.gains
        if self.pooling is not None:
            used = used + self.pooling.sum(axis=1)
        return used.reshape(2, -1).sum(axis=0) > 0

    def _rescaled(self, chosen: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> "Space":
        centre, spread = np.where(chosen, [centre, spread], [self.centre, self.spread])
        return replace(self, centre=centre, spread=spread)

    def _unmasked(
        self, ends: np.ndarray, membership: np.ndarray, median: np.ndarray, core: np.ndarray
    ) -> "Space":
        """With narrower spreads where plain witnesses would hide within the clip.

        They do if they are so many that they widen the spread, or if the background ends sharply.
        """
        masked = (_MASKED[0] * core < self.spread) & (self.spread < _MASKED[1] * core)
        masked[masked] = tails.decisive(ends[..., masked], membership)
        space = self._rescaled(masked, median, core)
        reaches = np.hstack([space._standardised(ends[:, 0]), -space._standardised(ends[:, 1])])
        out = tails.apart(reaches, membership).reshape(2, -1).min(axis=0)
        return space._rescaled((out > 1) & (out < _OUT), space.centre, space.spread * out / _OUT)

    def _with_tails(
        self, bags: Sequence[np.ndarray], ends: np.ndarray, membership: np.ndarray, r: int
    ) -> "Space":
        """`ends` is (N, 2, q), each bag's greatest and least values."""
        upper, lower = self._standardised(ends[:, 0]), self._standardised(ends[:, 1])
        sizes = np.array([len(bag) for bag in bags])
        owner, sums, parts, done = np.repeat(range(len(bags)), sizes), np.zeros(upper.shape), [], 0
        for scaled in map(self._standardised, _chunks(bags)):
            parts.append(_excess(scaled))
            present, firsts = np.unique(owner[done : done + len(scaled)], return_index=True)
            sums[present] += np.add.reduceat(self._clipped(scaled), firsts)
            done += len(scaled)
        extremes = tails.Extremes(
            _past(np.hstack([upper, -lower])),
            vstack(parts, "csr"),
            np.cumsum(sizes) - sizes,
            sums / sizes[:, None],
            np.hstack([upper, lower]).clip(-CLIP, CLIP),
            membership,
        )
        gains, pooling, limits = tails.telling(extremes, _REACH * np.sqrt(r))
        return replace(self, gains=_any(gains), pooling=_any(pooling), limits=_any(limits))

    def _axes(self, sample: np.ndarray, count: int) -> np.ndarray:
        """Principal axes, then the features with telling tails, which those might miss."""
        from sklearn.decomposition import PCA

        scaled = self._clipped(self._standardised(sample))
        own = np.flatnonzero([] if self.gains is None else self.gains.reshape(2, -1).any(axis=0))
        own = own if len(own) <= count // 4 else own[:0]
        others = np.setdiff1d(np.arange(scaled.shape[1]), own)
        solver = "covariance_eigh" if len(others) <= min(len(scaled), 1024) else "auto"
        pca = PCA(min(count - len(own), len(scaled)), svd_solver=solver, random_state=0)
        principal = pca.fit(scaled[:, others]).components_
        axes = np.zeros((scaled.shape[1], len(principal) + len(own)))
        axes[others, : len(principal)] = principal.T
        axes[own, len(principal) + np.arange(len(own))] = 1
        return axes


def _ends(bags: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([(bag.max(axis=0), bag.min(axis=0)) for bag in bags], float)


def _any(values: np.ndarray) -> np.ndarray | None:
    return values if values.any() else None


def _past(scaled: np.ndarray) -> np.ndarray:
    """By how much values exceed the clip. The cap keeps a code for "missing" from overflowing."""
    return np.clip(scaled - CLIP, 0, 1000)


def _excess(scaled: np.ndarray) -> csr_array:
    """(n, 2q) the logarithm of 1 plus what the clip cuts off each tail."""
    rows, columns = np.divmod(np.flatnonzero(np.abs(scaled) > CLIP), scaled.shape[1])
    values = scaled[rows, columns]
    tail = columns + scaled.shape[1] * (values < 0)
    shape = len(scaled), 2 * scaled.shape[1]
    return csr_array((np.log1p(_past(np.abs(values))), (rows, tail)), shape=shape)


def _sample(bags: Sequence[np.ndarray]) -> np.ndarray:
    """All instances, or an even share of each bag's. A giant bag gives no more than a large one."""
    sizes = np.array([len(bag) for bag in bags])
    fair = np.minimum(sizes, fair_size(sizes))
    share = min(1, max(_SAMPLE_ROWS, _SAMPLE_VALUES / bags[0].shape[1]) / fair.sum())
    counts = np.diff(np.ceil(np.cumsum(fair) * share), prepend=0).astype(int)
    rng = np.random.default_rng(0)  # every k-th could be the same place in every picture
    return np.concatenate(
        [
            np.array(bag if count >= len(bag) else bag[rng.choice(len(bag), count, replace=False)])
            for bag, count in zip(streamed(bags), counts.tolist(), strict=True)
        ]
    )


def _chunks(bags: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """The instances in turn, a few at a time, so that large data is never copied whole."""
    step = max(64, _CHUNK_VALUES // bags[0].shape[1])
    held: list[np.ndarray] = []
    count = 0
    for bag in streamed(bags):
        for first in range(0, len(bag), step):
            held.append(bag[first : first + step])
            if (count := count + len(held[-1])) >= step:
                yield np.concatenate(held)
                held, count = [], 0
    if held:
        yield np.concatenate(held)
