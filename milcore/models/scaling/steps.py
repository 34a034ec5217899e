"""The fitted steps of scaling, in the order in which they are applied.

Each maps an array with one row per instance to another, and may overwrite its input. Of the p
given features, q are not constant. A feature has two tails, and arrays over tails hold the q upper
ones, then the q lower ones. A saved model stores the arrays under the names of their fields.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from milcore.data.wording import listed

CLIP = 3.0  # standard deviations; without it a few outliers make up most of a squared distance
_MOST_EXCESS = 1000  # standard deviations, so that a code such as 1e30 cannot overflow a sum
_SAME_SCORE = 1e-4  # of the scores' spread: well above float32 rounding, and far below chance
_LINEAR_UP_TO = 10  # standard deviations past the clip; further out a tail grows as a logarithm


@dataclass(frozen=True, eq=False)
class ScalingStep:
    def __call__(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def describe(self, names: np.ndarray) -> list[str]:
        """Say what a user should know of this step, given the (q,) names of the features."""
        return []


@dataclass(frozen=True, eq=False)
class DropConstant(ScalingStep):
    kept: np.ndarray  # (p,) booleans

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values if self.kept.all() else values[:, self.kept]


@dataclass(frozen=True, eq=False)
class MarkMissing(ScalingStep):
    """Replace codes such as -9999 by NaN, or they would mask real extreme values."""

    codes: np.ndarray  # (2, q) a high and a low code, or NaN

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values[(values == self.codes[0]) | (values == self.codes[1])] = np.nan
        return values

    def describe(self, names: np.ndarray) -> list[str]:
        found = np.isfinite(self.codes)
        codes = listed(f"{code:g}" for code in np.unique(self.codes[found]))
        return [
            f"In {_names(names, found)}, the mean stands in for what looks like a code: {codes}."
        ]


@dataclass(frozen=True, eq=False)
class Logarithm(ScalingStep):
    offset: np.ndarray  # (q,) above 0 for a feature that is replaced by log(x + offset)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        logged = self.offset > 0
        values[:, logged] = np.log(np.maximum(values[:, logged], 0) + self.offset[logged])
        return values

    def describe(self, names: np.ndarray) -> list[str]:
        return [f"Logarithms are taken of the skewed features: {_names(names, self.offset)}."]


@dataclass(frozen=True, eq=False)
class Standardize(ScalingStep):
    """Subtract the centre and divide by the spread. A missing value becomes the centre."""

    centre: np.ndarray  # (q,)
    spread: np.ndarray  # (q,)
    trimmed: np.ndarray | None = None  # (q,) booleans: whether gross outliers were left out of both

    def __call__(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            values -= self.centre.astype(values.dtype)
            values /= self.spread.astype(values.dtype)
        values[np.isnan(values)] = 0
        return values

    def describe(self, names: np.ndarray) -> list[str]:
        if self.trimmed is None:
            return []
        return [f"Far outliers do not count in the scale of {_names(names, self.trimmed)}."]


@dataclass(frozen=True, eq=False)
class Clip(ScalingStep):
    """Clip standardised values, except in the tails that tell the classes apart.

    Attributes:
        gains: (2q,) what each tail's compressed excess is multiplied by; 0 to clip it.
        pooling: (2q, sums) weights of appended coordinates, each a sum of `log_excess` over tails.
        limits: (2q + sums,) the most that each tail adds to the clip, and the most of each sum.
        fold_pooling: (folds, 2q, sums) `pooling` as fitted without each fold of the training bags.
    """

    clip: float = CLIP
    gains: np.ndarray | None = None
    pooling: np.ndarray | None = None
    limits: np.ndarray | None = None
    fold_pooling: np.ndarray | None = None

    def without_fold(self, fold: int) -> "Clip":
        return self if self.fold_pooling is None else replace(self, pooling=self.fold_pooling[fold])

    def with_sums_scaled(self, factor: float) -> "Clip":
        if self.pooling is None or self.fold_pooling is None or self.limits is None:
            return self
        limits = self.limits * np.repeat([1, factor], self.pooling.shape)
        return Clip(
            self.clip, self.gains, factor * self.pooling, limits, factor * self.fold_pooling
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.limits is None:
            return np.clip(values, -self.clip, self.clip, out=values)
        q = values.shape[1]
        clipped = values.clip(-self.clip, self.clip)
        if self.gains is not None:
            for sign, tails in ((1, slice(q)), (-1, slice(q, 2 * q))):
                columns = np.flatnonzero(self.gains[tails])
                beyond = excess(sign * values[:, columns])
                kept = self.gains[tails][columns] * compress_excess(beyond)
                clipped[:, columns] += sign * np.minimum(kept, self.limits[tails][columns])
        if self.pooling is None:
            return clipped
        sums = np.minimum(log_excess(values) @ self.pooling, self.limits[2 * q :])
        return np.hstack([clipped, sums], dtype=values.dtype)

    def describe(self, names: np.ndarray) -> list[str]:
        said = []
        if self.gains is not None:
            said.append(
                f"Extreme values of {_names(names, self.gains)} tell the training bags' classes "
                "apart, so they are not clipped."
            )
        if self.pooling is not None:
            said.append(
                "A class is marked by rare values in many different features, so their sum is "
                "added as a coordinate."
            )
        return said


@dataclass(frozen=True, eq=False)
class Project(ScalingStep):
    """Project the q features onto fewer axes. Coordinates that `Clip` appended pass through.

    The instances that the axes were fitted to lie further out along them than new ones do. They are
    recognised by their scores, wherever they occur, and shrunk to where they would lie if new.

    Attributes:
        components: (q, axes).
        shrinkage: (axes,) the factors for those instances, unless all are near 1.
        fitted_scores: (n, c) their scores on the first few axes.
    """

    components: np.ndarray
    shrinkage: np.ndarray | None = None
    fitted_scores: np.ndarray | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        q = len(self.components)
        scores = values[:, :q] @ self.components.astype(values.dtype)
        if self.shrinkage is not None and self.fitted_scores is not None:
            leading = np.nan_to_num(scores[:, : self.fitted_scores.shape[1]])
            rounding = _SAME_SCORE * float(self.fitted_scores.std())
            distance, _ = self._fitted.query(leading, distance_upper_bound=rounding)
            scores[np.isfinite(distance)] *= self.shrinkage
        return np.hstack([scores, values[:, q:]])

    @cached_property
    def _fitted(self) -> KDTree:
        return KDTree(self.fitted_scores)

    def describe(self, names: np.ndarray) -> list[str]:
        return [f"The {len(names):,} features are reduced to {self.components.shape[1]} axes."]


def excess(standardised: np.ndarray) -> np.ndarray:
    """Return by how much each value lies above the clip, or 0."""
    return np.clip(standardised - CLIP, 0, _MOST_EXCESS)


def compress_excess(excesses: np.ndarray) -> np.ndarray:
    """Keep small excesses as they are, and take the logarithm of large ones."""
    return _LINEAR_UP_TO * np.log1p(excesses / _LINEAR_UP_TO)


def log_excess(standardised: np.ndarray) -> csr_array:
    """Return (n, 2q) log(1 + excess) of each instance in each tail."""
    n, q = standardised.shape
    rows, columns = np.divmod(np.flatnonzero(np.abs(standardised) > CLIP), q)
    values = standardised[rows, columns]
    tails = columns + q * (values < 0)
    return csr_array((np.log1p(excess(np.abs(values))), (rows, tails)), shape=(n, 2 * q))


def _names(names: np.ndarray, values: np.ndarray) -> str:
    """List the features that have a non-zero value, in either tail."""
    return listed(names[values.reshape(-1, len(names)).any(axis=0)].tolist())
