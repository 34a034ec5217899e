"""Intervals and tests for scores from folds whose training sets overlap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from milcore.data.dataset import Dataset
from milcore.evaluation import groups
from milcore.evaluation.folds import Split
from milcore.evaluation.measures import MEASURES

LEVEL = 0.95  # of every interval, by convention
_Z = float(ndtri((1 + LEVEL) / 2))


class Interval(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value against a mean of 0."""

    mean: float
    low: float
    high: float
    p: float


def with_interval(found: Interval, signed: bool = False) -> str:
    """Format a mean and its interval, such as "0.850 [0.790, 0.910]"."""
    mean, low, high = (f"{round(v, 3) + 0.0:{'+' if signed else ''}.3f}" for v in found[:3])
    if np.isnan(found.low):
        return "n/a" if np.isnan(found.mean) else mean
    return f"{mean} [{low}, {high}]"


def corrected_interval(
    values: ArrayLike, test_to_train: float, units: float = np.inf, cases: float = np.inf
) -> Interval:
    """Apply Nadeau and Bengio's corrected resampled t-test to J scores or paired differences.

    The variance of the mean is s^2 (1/J + n_test/n_train) in place of s^2 / J, so more repeats
    cannot shrink the interval to nothing. NaNs are left out.

    Folds can agree by luck, so the error has two floors. One is that of Wilson's interval for a
    perfect score on so many independent `units`. The other, for a share of so many `cases`, is
    the binomial error, which also bounds that of a difference between two shares.
    """
    given = np.asarray(values, dtype=float)
    known = given[~np.isnan(given)]
    if len(known) < 2:
        return Interval(float(known[0]) if len(known) else np.nan, np.nan, np.nan, np.nan)
    mean, freedom = float(known.mean()), len(known) - 1
    error = max(
        float(np.sqrt(known.var(ddof=1) * (1 / len(known) + test_to_train))),
        _Z / (units + _Z**2),
        float(np.sqrt(max(0, abs(mean) * (1 - abs(mean))) / cases)),
    )
    reach = float(stdtrit(freedom, (1 + LEVEL) / 2)) * error
    p = float(2 * stdtr(freedom, -abs(mean) / error)) if error else np.nan
    return Interval(mean, mean - reach, mean + reach, p)


def mean_of(values: ArrayLike, measure: str, data: Dataset, splits: list[Split]) -> Interval:
    """Apply `corrected_interval` to a measure's values, or differences, on these folds."""
    ratio = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    tested = np.unique(np.concatenate([split.test for split in splits]))
    units = len(np.unique(groups.split_units(data)[tested]))
    cases = {"bags": len(tested), "groups": units, None: np.inf}[MEASURES[measure].share_of]
    return corrected_interval(values, ratio, units, cases)


def wilson(right: float, count: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for the proportion `right` / `count`."""
    centre = (right + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * np.sqrt(right * (count - right) / count + _Z**2 / 4) / (count + _Z**2)
    return float(centre - reach), float(centre + reach)
