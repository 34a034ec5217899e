"""Which extreme values tell the classes apart, and so must not be clipped.

Arrays over tails hold the q upper ones, then the q lower ones. Tails are compared between classes
by the Mann-Whitney test on each bag's most extreme value. The constants were set on the planted
cases of `benchmarks/ablation.py`, and on noise, where no tail may be kept.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri
from scipy.stats import rankdata

from milcore.models.scaling.moments import Moments
from milcore.models.scaling.steps import CLIP, Standardize, compress_excess, excess

_FALSE_ALARM = 0.01  # the chance that any tail is kept, if none is informative
_LEAST_Z = 2.5  # that a tail needs, however few the bags
_SUM_Z = 3.0  # that a sum of tails needs, on held-out bags
_LEAST_AUC = 0.75  # that a sum of tails needs; a code with more is a signal, not a missing value
_LEAST_GAIN = 0.03  # in AUC, by which any choice must beat a simpler one
_DISTANCE = 3.0  # from a witness to the background, in multiples of a typical instance's norm
_MOST_GAIN = 10.0  # by which a tail is stretched
_FURTHEST = 3.0  # the limit of a tail, in multiples of its class's median witness
# Narrowing a feature's spread:
_WIDENED = (1.5, 1e4)  # a spread this many times that of the middle half may owe it to witnesses
_DECISIVE_AUC = 0.93  # what a tail has if nearly all of a class's bags hold a witness
_SOME_AUC = 0.68  # what it has if a good third of them do
# A witness lies this far beyond the median of the other bags' extremes, in multiples of the gap
# from that median to their 80th percentile.
_APART = 4.0
_STRAY = 4.0  # the penalty on the share of other bags that reach as far
_WITNESS_AT = 5.0  # spreads from the centre, to which witnesses that lie nearer are moved


class TailStatistics(NamedTuple):
    """What the tests on tails need to know of N standardised bags with n instances."""

    reach: np.ndarray  # (N, 2q) how far each bag goes in each tail
    log_excess: csr_array  # (n, 2q) of each instance
    starts: np.ndarray  # (N,) each bag's first row of `log_excess`
    means: np.ndarray  # (N, q) each bag's mean instance, once clipped
    membership: np.ndarray  # (N, K)
    folds: np.ndarray  # (N,)


def missing_codes(codes: np.ndarray, ends: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Keep those of the (2, q) suspected codes that recur, and say nothing of any class.

    None is kept if having any of them marks a class, since each witness may use its own feature.
    `ends` is (N, 2, q), each bag's greatest and least values.
    """
    found = np.isfinite(codes)
    present = (ends == codes)[:, found]
    z, auc = mann_whitney(np.column_stack([present, present.any(axis=1)]), membership)
    marks_class = np.maximum(z - _LEAST_Z, auc - _LEAST_AUC).max(axis=1) >= 0
    found[found] = (present.sum(axis=0) > 1) & ~marks_class[:-1] & ~marks_class[-1]
    return np.where(found, codes, np.nan)


def narrow_spreads(
    usual: Standardize, moments: Moments, ends: np.ndarray, membership: np.ndarray
) -> Standardize:
    """Narrow the spread of features in which clear witnesses would lie within the clip.

    They do if they are so many that they widen the spread, or if the background ends sharply.
    """
    widened = (_WIDENED[0] * moments.core < usual.spread) & (
        usual.spread < _WIDENED[1] * moments.core
    )
    auc = mann_whitney(np.hstack([ends[:, 0], -ends[:, 1]]), membership)[1]
    widened &= auc.max(axis=1).reshape(2, -1).max(axis=0) >= _DECISIVE_AUC
    centre = np.where(widened, moments.median, usual.centre)
    spread = np.where(widened, moments.core, usual.spread)
    scaled = (ends - centre) / spread
    reach = np.hstack([scaled[:, 0], -scaled[:, 1]])
    at = _witness_positions(reach, membership).reshape(2, -1).min(axis=0)
    spread = np.where((at > 1) & (at < _WITNESS_AT), spread * at / _WITNESS_AT, spread)
    return replace(usual, centre=centre, spread=spread)


def informative_tails(
    tails: TailStatistics, r: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the `gains`, `pooling`, pooling without each fold, and `limits` of a `Clip`.

    A class gets single tails, or a sum of tails, where that tells its bags from the others better
    than their clipped means do. Among r coordinates, a typical witness then lies `_DISTANCE` away
    from the rest if that alone gives the class, and nearer if it says less. Nothing lies much
    further, or one code such as 9999 in the same feature would outweigh all witnesses.
    """
    z, auc = mann_whitney(excess(tails.reach), tails.membership)
    to_beat, distance = _centroid_auc(tails.means, tails) + _LEAST_GAIN, _DISTANCE * np.sqrt(r)
    summed, pooling, fold_pooling, sum_limits = _sums(
        tails, np.maximum(to_beat, auc.max(axis=0) + _LEAST_GAIN), distance
    )
    has, count = tails.membership.sum(axis=0), len(tails.reach)
    perfect = np.sqrt(3 * has * (count - has) / (count + 1))  # the z of a perfect separation
    needed = np.clip(0.95 * perfect, _LEAST_Z, -ndtri(_FALSE_ALARM / z.size))
    gains, limits = _gains(tails, (z > needed) & (auc > to_beat) & ~summed, auc, distance)
    return gains, pooling, fold_pooling, np.concatenate([limits, sum_limits])


def _gains(
    tails: TailStatistics, kept: np.ndarray, auc: np.ndarray, distance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (2q,) gain and limit of the tails that are `kept`, (2q, K), for some class."""
    beyond, membership = compress_excess(excess(tails.reach)), tails.membership
    most = np.zeros(len(kept))
    rows, classes = np.nonzero(kept)
    np.maximum.at(most, rows, _FURTHEST * _medians(beyond[:, rows], membership[:, classes]))
    typical = np.minimum(beyond, most).T @ membership
    typical /= ((beyond > 0).T @ membership.astype(float)).clip(1)
    gains = distance * (2 * auc - 1) ** 2 / (typical * np.sqrt(kept.sum(axis=0))).clip(1e-9)
    gains = (gains.clip(1, _MOST_GAIN) * kept).max(axis=1)
    return gains, gains * most


def _sums(
    tails: TailStatistics, to_beat: np.ndarray, distance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return which classes get a sum of tails, its weights, those without each fold, its limit.

    Witnesses that are each extreme in other features, as texts with rare words are, lie no nearer
    to each other than to the rest. In a sum of tails they do.
    """
    beyond, membership, folds = excess(tails.reach), tails.membership, tails.folds
    others = (folds != fold for fold in range(folds.max() + 1))
    options = np.stack([_weightings(beyond[bags], membership[bags]) for bags in others], axis=1)

    def held_out_peaks(fold_weights: np.ndarray) -> np.ndarray:
        peaks = [np.maximum.reduceat(tails.log_excess @ w, tails.starts) for w in fold_weights]
        return np.array(peaks)[folds, np.arange(len(folds))]

    aucs = np.array([_own_class(held_out_peaks(option), membership)[1] for option in options])
    aucs[-1] -= _LEAST_GAIN  # equal weights add the noise of every tail
    without = np.choose(aucs.argmax(axis=0), options)
    held_out = held_out_peaks(without)
    z, auc = _own_class(held_out, membership)
    # Witnesses that barely reach the clip are alike as they are, and a sum would scatter them.
    clipped = _centroid_auc(tails.reach.clip(-CLIP, CLIP), tails) - _LEAST_GAIN
    summed = (z > _SUM_Z) & (auc > np.maximum(to_beat, clipped).clip(_LEAST_AUC))
    held_out, has = held_out[:, summed], membership[:, summed]
    most = _FURTHEST * _medians(held_out, has)
    scale = distance * (2 * auc[summed] - 1) ** 2
    scale /= np.mean(np.minimum(held_out, most), axis=0, where=has)
    weights = without[..., summed] * scale
    # New bags get the folds' mean weights, so that their sums are as large as the held-out ones.
    return summed, weights.mean(axis=0), weights, scale * most


def _weightings(beyond: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Return (3, 2q, K): three ways to weight the tails in each class's sum.

    The first follows the evidence that the class reaches further in a tail. The second leaves out
    the tails that one bag alone reaches, as in a large vocabulary most are chance. The third is
    equal, for witnesses that are each extreme in a feature of their own.
    """
    if not len(beyond):
        return np.zeros((3, beyond.shape[1], membership.shape[1]))
    z = mann_whitney(beyond, membership)[0].clip(0)
    weights = np.array([z, z * ((beyond > 0).sum(axis=0) > 1)[:, None], np.ones(z.shape)])
    return weights / np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-12)


def _witness_positions(reach: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Find how far out witnesses lie, (2q,), if well beyond the other bags; else infinity."""
    found = np.full(reach.shape[1], np.inf)
    for has, auc in zip(membership.T, mann_whitney(reach, membership)[1].T, strict=True):
        if len(tails := np.flatnonzero(auc >= _SOME_AUC)):
            own, others = (reach[np.ix_(side, tails)] for side in (has, ~has))
            middle, high = np.quantile(others, [0.5, 0.8], axis=0)
            beyond, strays = (side > middle + _APART * (high - middle) for side in (own, others))
            lead = beyond.mean(axis=0) - _STRAY * strays.mean(axis=0)
            enough = (beyond.sum(axis=0) >= 3) & (lead >= 1 / 3)
            found[tails] = np.minimum(found[tails], np.where(enough, _medians(own, beyond), np.inf))
    return found


def _medians(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Take each column's median over its values that are above 0 and marked in `among`."""
    return np.ma.median(np.ma.array(values, mask=~among | (values <= 0)), axis=0).filled(0)


def _centroid_auc(values: np.ndarray, tails: TailStatistics) -> np.ndarray:
    """Cross-validate the (K,) AUC of a nearest-centroid classifier on the bags' (N, c) values."""
    scores = np.zeros(tails.membership.shape)
    for held in (tails.folds == fold for fold in np.unique(tails.folds)):
        has, seen = tails.membership[~held], values[~held]
        inside, outside = (seen.T @ side / side.sum(axis=0).clip(1) for side in (has, ~has))
        middle = (np.square(inside) - np.square(outside)).sum(axis=0) / 2
        scores[held] = values[held] @ (inside - outside) - middle
    return _own_class(scores, tails.membership)[1]


def _own_class(scores: np.ndarray, membership: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (K,) z and AUC with which column k of the scores marks class k."""
    z, auc = mann_whitney(scores, membership)
    return np.diagonal(z), np.diagonal(auc)


def mann_whitney(values: np.ndarray, membership: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (columns, K) z and AUC of each column's being larger in a class than outside it."""
    count, has = len(values), membership.sum(axis=0)
    ranks = rankdata(values.T, axis=1) - (count + 1) / 2
    pairs, lead = has * (count - has), ranks @ membership
    variance = np.outer(np.square(ranks).sum(axis=1), pairs) / max(count * (count - 1), 1)
    return lead / np.sqrt(np.maximum(variance, 1e-12)), 0.5 + lead / pairs.clip(1)
