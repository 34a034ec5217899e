"""Intervals and tests for scores from folds whose training sets overlap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.95


class Interval(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value against a mean of 0."""

    mean: float
    low: float
    high: float
    p: float


def corrected_interval(values: ArrayLike, test_to_train: float) -> Interval:
    """Nadeau and Bengio's corrected resampled t, for J scores or paired differences.

    The variance of the mean is s^2 (1/J + n_test/n_train) in place of s^2 / J, so more repeats
    cannot shrink the interval to nothing. NaNs are left out.
    """
    given = np.asarray(values, dtype=float)
    known = given[~np.isnan(given)]
    if len(known) < 2:
        return Interval(float(known[0]) if len(known) else np.nan, np.nan, np.nan, np.nan)
    mean, freedom = float(known.mean()), len(known) - 1
    error = float(np.sqrt(known.var(ddof=1) * (1 / len(known) + test_to_train)))
    reach = float(stats.t.ppf((1 + LEVEL) / 2, freedom)) * error
    p = float(2 * stats.t.sf(abs(mean) / error, freedom)) if error else float(mean == 0)
    return Interval(mean, mean - reach, mean + reach, p)
