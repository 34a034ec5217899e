"""Each feature's centre and spread, unmoved by codes for missing values and by gross outliers."""

from typing import NamedTuple

import numpy as np

from milcore.models.scaling.steps import Logarithm

# Set on the planted cases of benchmarks/ablation.py.
_GROSS = 8.0  # an outlier lies beyond this many times the reach of the middle 90% of values
_CODE = 20.0  # times the range of all other values, by which a code lies apart from them
_INFLATED = 5.0  # codes and outliers are left out if they widen the spread by this factor
_SKEWED = 2.5  # for a logarithm, the ninth decile must lie this much further out than the first


class Moments(NamedTuple):
    """Every member but `codes` is (p,)."""

    centre: np.ndarray
    spread: np.ndarray
    offset: np.ndarray  # above 0 where they are those of log(x + offset)
    trimmed: np.ndarray  # whether values were left out
    median: np.ndarray
    core: np.ndarray  # the spread that the middle half suggests, were the values normal
    codes: np.ndarray  # (2, p) the greatest and the least value if it is one such as -9999, or NaN


def robust_moments(sample: np.ndarray) -> Moments:
    """Measure (n, p) instances. Without codes, outliers or skew, these are the usual moments."""
    columns = np.sort(np.ascontiguousarray(sample.T), axis=1).astype(float, copy=False)
    first, last = _without_codes(columns)
    codes = np.where([last < len(sample) - 1, first > 0], columns.T[[-1, 0]], np.nan)
    offset = _log_offsets(columns, first, last)
    Logarithm(offset)(columns.T)
    low, lower, median, upper, high = _quantiles(columns, first, last, 0.05, 0.25, 0.5, 0.75, 0.95)
    reach = np.maximum(high - median, median - low)
    for j in np.flatnonzero(lower == upper).tolist():  # a sparse feature: go by its other values
        gaps = np.abs(columns[j, first[j] : last[j] + 1] - median[j])
        reach[j] = np.quantile(gaps[gaps > 0], 0.9, method="lower") if gaps.any() else 0
    columns -= median[:, None]  # sums about a real value do not cancel
    rank = np.arange(columns.shape[1])
    used = (np.abs(columns) <= _GROSS * reach[:, None]) & (first[:, None] <= rank)
    used &= rank <= last[:, None]
    plain = columns.var(axis=1)
    used |= (plain <= _INFLATED**2 * columns.var(axis=1, where=used))[:, None]
    columns *= used
    count = used.sum(axis=1)
    mean = columns.sum(axis=1) / count
    variance = np.einsum("ij,ij->i", columns, columns) / count - mean**2
    spread, core = np.sqrt(variance.clip(0)), (upper - lower) / 1.349
    return Moments(median + mean, spread, offset, count < len(rank), median, core, codes)


def _without_codes(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the first and last position in each sorted row, skipping a code such as -9999."""
    rows, end = np.arange(len(columns)), int(columns.shape[1]) - 1
    inner = (columns == columns[:, :1]).sum(axis=1).clip(max=end)
    outer = (end - (columns == columns[:, -1:]).sum(axis=1)).clip(0)
    least, most = columns[:, 0], columns[:, -1]
    second, penultimate = columns[rows, inner], columns[rows, outer]
    between = np.where(penultimate > second, _CODE * (penultimate - second), np.inf)
    below = (second - least > between) & (inner < end / 2)
    above = (most - penultimate > between) & (outer > end / 2)
    return np.where(below, inner, 0), np.where(above, outer, end)


def _log_offsets(columns: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Choose an offset near the least value if a logarithm makes a row symmetric, else 0."""
    least, small, low, median, high = _quantiles(columns, first, last, 0, 0.01, 0.1, 0.5, 0.9)
    offset = small / 4 + (small <= 0) * low / 4
    with np.errstate(divide="ignore", invalid="ignore"):
        skew = (high - median) / (median - low)
        left = np.log(high / median) / np.log(median / low)
        even = np.abs(np.log(left)) < np.log(skew) / 3
    return np.where((least >= 0) & (low > 0) & (skew > _SKEWED) & even, offset, 0)


def _quantiles(
    columns: np.ndarray, first: np.ndarray, last: np.ndarray, *shares: float
) -> np.ndarray:
    positions = np.rint(first + np.outer(shares, last - first)).astype(int)
    return columns[np.arange(len(columns)), positions]
