"""Class maps of a bag, per instance and per pixel, on one scale that the training bags set.

The scores are a fitted model's activation, or likeness. A picture that has DINOv2 tokens is scored
token by token, and any other bag instance by instance. The scores are smoothed as far as the class
is large, and are lit above a threshold that bags without the class seldom reach.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple
from weakref import ref

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from milcore.data.dataset import Dataset
from milcore.data.images.edges import SIDE, resize_map, upsample_map
from milcore.data.images.regions import TOKEN_SIDE, token_areas
from milcore.data.media.patches import Patches
from milcore.errors import DataError
from milcore.matching import threads_for
from milcore.models.base import Scaler
from milcore.models.likeness import Likeness
from milcore.models.marks import MarkEffects
from milcore.models.registry import method_of
from milcore.models.targets import bags_of_each_class

# The threshold is this quantile of the peaks of training bags without the class. A model fits those
# bags, so new ones pass it more often: 15% to 20% of them in benchmarks/maps.py.
_QUANTILE = 0.85
# Where the peaks hardly tell the training bags apart, there is nothing to find, and the threshold
# rises to the highest of them. Between these AUCs lie shuffled labels and true ones.
_AUCS = (0.7, 0.8)
# It is also at least this share of a typical peak with the class, or a class that nothing else
# resembles would light its whole picture. The second share is for large objects, and gives the best
# IoU on msrc8. The first is for small targets, which differ more in strength.
_LEAST_SHARES = (0.3, 0.55)
# Smoothing grows from none to full between these extents, the median share of a picture's tokens
# above half of its peak. Defects and cells have 0.01 to 0.03, and objects in photographs over 0.1.
_EXTENTS = (0.04, 0.1)
# The tokens around a small target respond as much as its own, and a blur of this many tokens moves
# the peak to their middle. It adds hits on tiles and two planted sets; at 0.7 platelets lose some.
_BLUR = 0.6
_WIDTH, _ROUNDS = 0.2, 3  # of the diffusion between tokens, in cosine distance; set on msrc8
# The levels are set on enough training bags for so many to lack each class, and a few to have it.
# Of large bags there are fewer, to stay near a number of instances.
_LACKING, _HAVING, _INSTANCES, _LEAST_BAGS = 50, 6, 60_000, 20
_CACHED_BYTES = 20_000_000  # for each cache: about 70 pixel maps, or some thousand token maps
# The slope of the sigmoid that turns the marks' standardised regression into a factor. At 1, a
# strong distractor stays lit.
_STEEPNESS = 2
_BLOCK = 512  # vectors that are scored at once, so that their distances stay in the CPU's cache


class MapLevels(NamedTuple):
    """What puts the maps of one run on one scale. Each member is (K,).

    Attributes:
        threshold: The score above which a class is lit, and which is drawn as 0.
        unit: How far above that a typical training bag of the class peaks, which is drawn as 1.
        smoothing: From 0 for a class of small targets to 1 for one of large objects.
    """

    threshold: np.ndarray
    unit: np.ndarray
    smoothing: np.ndarray


class InstanceScorer(NamedTuple):
    """What a map is drawn from, with the marks that say what to ignore, and their coordinates.

    `scores` gives (q, K) scores of at least 0 to (q, p) feature vectors. It also takes the position
    of the training bag that they come from, whose instances it must leave out, or -1.
    """

    scores: Callable[[np.ndarray, int], np.ndarray]
    mark_effects: MarkEffects | None
    scaler: Scaler


def activation_scorer(model: Any) -> InstanceScorer:
    """Score by the method's `activation`, which the "is" and "is not" marks can double or undo."""
    activation = method_of(model).activation
    scaler, mark_effects = model.scaler_, model.mark_effects_
    assert activation is not None

    def scores(features: np.ndarray, own: int) -> np.ndarray:
        points = scaler.transform([features], np.array([own])).instances
        with threads_for(_BLOCK):
            blocks = np.split(points, range(_BLOCK, len(points), _BLOCK))
            found = np.vstack([activation(model, block, own) for block in blocks])
        if mark_effects is None:
            return found
        factors = 2 * expit(_STEEPNESS * mark_effects.shift(points))
        return found * factors * ~mark_effects.ignored(points)[:, None]

    return InstanceScorer(scores, mark_effects, scaler)


def likeness_scorer(likeness: Likeness) -> InstanceScorer:
    """Score by likeness, where it is for the class."""

    def scores(features: np.ndarray, own: int) -> np.ndarray:
        return likeness.values([features], [own])[0].clip(0)

    return InstanceScorer(scores, likeness.mark_effects, likeness.scaler)


class _BagScores(NamedTuple):
    """One bag's (q, K) scores: of its instances, or of its tokens if it has `patches`.

    Attributes:
        kept: (n,) booleans: the instances that are not ignored.
        areas: (n, q) the pixels that each instance shares with each token.
    """

    scores: np.ndarray
    kept: np.ndarray
    patches: Patches | None = None
    areas: np.ndarray | None = None


def fit_levels(
    scorer: InstanceScorer,
    data: Dataset,
    among: np.ndarray,
    membership: np.ndarray,
    own: np.ndarray,
) -> MapLevels:
    """Set the levels on some of the bags `among`, given the classes and the `own` of each."""
    n_classes = membership.shape[1]
    wanted = max(_LACKING * n_classes / (n_classes - 1), _HAVING * n_classes)
    count = int(min(wanted, max(_LEAST_BAGS, _INSTANCES / data.sizes[among].mean())))
    chosen = bags_of_each_class(membership, count)
    bags = [_score_bag(scorer, data, int(among[j]), int(own[j])) for j in chosen]
    has = membership[chosen].T
    extents = np.array([(bag.scores > bag.scores.max(axis=0) / 2).mean(axis=0) for bag in bags])
    smoothing = np.interp(list(map(_median, extents.T, has)), _EXTENTS, (0, 1))
    peaks = np.array([_smooth(bag, smoothing).max(axis=0) for bag in bags]).T
    typical = np.array(list(map(_median, peaks, has)))
    lacking = list(map(_false_alarm_level, peaks, has))
    threshold = np.maximum(lacking, np.interp(smoothing, (0, 1), _LEAST_SHARES) * typical)
    # Where the class hardly stands out, the floor on the unit keeps what little is lit faint.
    unit = np.maximum(typical - threshold, threshold / 2)
    return MapLevels(threshold, np.where(unit > 0, unit, 1), smoothing)


@dataclass(frozen=True, eq=False)
class Mapper:
    """Draws the maps of one `scorer`. `own` is a bag's position among the training bags, or -1."""

    scorer: InstanceScorer
    levels: MapLevels = field(repr=False)

    def values(self, data: Dataset, bags: Sequence[int], own: np.ndarray) -> list[np.ndarray]:
        """Return (n_i, K) values per bag, whose peak is that of its pixel map."""
        threshold, unit, _ = self.levels
        pairs = zip(bags, own, strict=True)
        return [(_maps(self, data, int(i), int(j))[0] - threshold) / unit for i, j in pairs]

    def pixel_map(
        self, data: Dataset, i: int, k: int, own: int = -1, max_side: int | None = None
    ) -> np.ndarray:
        """Return class k's (H, W) float32 map of bag i, which is NaN where there is no instance."""
        if (pictures := data.pictures) is None:
            raise DataError(f"{data.name} has no pictures, so it has no pixel maps.")
        instances, _, kept = _maps(self, data, i, own)
        if not follows_edges(data, i):
            scores = pictures.paint(i, instances[:, k], max_side)
        else:
            scores = resize_map(_along_edges(self, data, i, k, own), pictures.size(i, max_side))
            scores = scores * pictures.paint(i, kept, max_side)
            scores = _with_peak(scores, np.nanmax(scores), instances[:, k].max())
        return ((scores - self.levels.threshold[k]) / self.levels.unit[k]).astype(np.float32)


def follows_edges(data: Dataset, i: int) -> bool:
    """Tell whether a pixel map is finer than the instances. Bare tiles keep their corners."""
    return _patches(data, i) is not None or data.recipe.get("regions") == "slic"


def _weak_key(mapper: Mapper, data: Dataset, *rest: int) -> tuple:
    return ref(mapper), ref(data), *rest


def _size(arrays: tuple) -> int:
    return sum(array.nbytes for array in arrays if array is not None)


@cached(LRUCache(_CACHED_BYTES, _size), key=_weak_key, lock=Lock())
def _maps(
    mapper: Mapper, data: Dataset, i: int, own: int
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Return the instances' (n, K) scores, the tokens' (rows, columns, K), and which are kept."""
    bag = _score_bag(mapper.scorer, data, i, own)
    if bag.patches is None or bag.areas is None:
        return bag.scores, None, bag.kept
    tokens = _smooth(bag, mapper.levels.smoothing)
    means = bag.areas @ tokens / bag.areas.sum(axis=1, keepdims=True).clip(1)
    means = _with_peak(means, means.max(axis=0), tokens.max(axis=0))
    return means, tokens.reshape(*bag.patches.shape, -1), bag.kept


@cached(LRUCache(_CACHED_BYTES, lambda scores: scores.nbytes), key=_weak_key, lock=Lock())
def _along_edges(mapper: Mapper, data: Dataset, i: int, k: int, own: int) -> np.ndarray:
    """Return class k's scores with the edges of the picture, at `SIDE` pixels."""
    assert data.pictures is not None
    instances, tokens, _ = _maps(mapper, data, i, own)
    picture = Image.fromarray(data.pictures.image(i, SIDE))
    if tokens is None:
        return upsample_map(np.nan_to_num(data.pictures.paint(i, instances[:, k], SIDE)), picture)
    return upsample_map(tokens[..., k], picture, float(mapper.levels.smoothing[k]))


def _patches(data: Dataset, i: int) -> Patches | None:
    """Return picture i's tokens, unless the bags no longer have the same features."""
    patches = data.pictures.patches(i) if data.pictures else None
    return patches if patches and len(patches.mean) == len(data.feature_names) else None


def _score_bag(scorer: InstanceScorer, data: Dataset, i: int, own: int) -> _BagScores:
    bag, pictures, patches = data.bags[i], data.pictures, _patches(data, i)
    kept = np.ones(len(bag), dtype=bool)
    if scorer.mark_effects is not None:
        kept = ~scorer.mark_effects.ignored(scorer.scaler.transform([bag]).instances)
    if pictures is None or patches is None:
        return _BagScores(scorer.scores(bag, own) * kept[:, None], kept)
    region_map = pictures.region_map(i, TOKEN_SIDE * max(patches.shape))
    areas = token_areas(region_map, patches.shape, len(bag)) * kept[:, None]
    covered = areas.sum(axis=0) >= TOKEN_SIDE**2 / 2  # not by blank or ignored regions
    grid = scorer.scores(patches.features, own).reshape(*patches.shape, -1)
    scores = gaussian_filter(grid, _BLUR, axes=(0, 1)).reshape(len(covered), -1)
    return _BagScores(scores * covered[:, None], kept, patches, areas)


def _smooth(bag: _BagScores, smoothing: np.ndarray) -> np.ndarray:
    """Average each token's scores with those of similar tokens, by each class's `smoothing`."""
    if bag.patches is None or not smoothing.any():
        return bag.scores
    codes = bag.patches.codes
    directions = codes / np.linalg.norm(codes, axis=1, keepdims=True).clip(1e-6)
    weights = np.exp((directions @ directions.T - 1) / _WIDTH)
    weights /= weights.sum(axis=1, keepdims=True)
    averaged = bag.scores.astype(weights.dtype)
    for _ in range(_ROUNDS):
        averaged = weights @ averaged
    return bag.scores + smoothing * (averaged - bag.scores)


def _with_peak(scores: np.ndarray, top: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """Restore the `peak` that averaging has lowered to `top`: the threshold was set on peaks."""
    return scores * np.divide(peak, top, out=np.zeros(np.shape(top)), where=top > 0)


def _false_alarm_level(peaks: np.ndarray, has: np.ndarray) -> float:
    """Return the score that the peaks of bags without a class seldom pass."""
    if has.all():
        return 0.0
    auc = np.greater.outer(peaks[has], peaks[~has]).mean() if has.any() else 0.5
    quantile = np.interp(auc, _AUCS, (1, _QUANTILE))
    return float(np.quantile(peaks[~has], quantile, method="weibull"))


def _median(values: np.ndarray, chosen: np.ndarray) -> float:
    return float(np.median(values[chosen])) if chosen.any() else 0.0
