"""One image file to its instances: decode it, cut it into regions and describe each."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from io import BytesIO
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.lib.npyio import NpzFile
from PIL import Image

from milcore.data.files.sources import SourceFile
from milcore.data.images import classic, dinov2
from milcore.data.images.decoding import Size, UnreadableImage, decode_with_size, encode
from milcore.data.images.depth import Levels, as_eight_bit, shared_levels
from milcore.data.images.region_pictures import PREVIEW_SIDE, compact
from milcore.data.images.regions import (
    DEFAULT_REGIONS,
    cluster_regions,
    drop_blank_regions,
    grid_regions,
    region_means,
    slic_regions,
    token_clusters,
    working_side,
)
from milcore.data.media.patches import CONTEXT, Patches
from milcore.progress import Progress

WHOLE_SIDE = 224  # pixels at which an uncut picture or tile is described: DINOv2's training size
_CACHE_LAYOUT = 3  # raise it whenever a recipe comes to give another `CutImage`


@dataclass(frozen=True)
class ImageRecipe:
    """How images become instances. The fields are those of `ImageOptions`, which checks them.

    `regions` may also be "whole", for an image that is one instance. The classic features have no
    tokens for regions to follow, so with them "features" is "slic".
    """

    regions: str = "slic"
    n_regions: int = DEFAULT_REGIONS
    features: str = "classic"
    drop_blank: bool = False
    dinov2_version: int = dinov2.VERSION
    colour_profiles: bool = True
    levels: Levels = None

    def __post_init__(self) -> None:
        if self.regions == "features" and self.features != "dinov2":
            object.__setattr__(self, "regions", "slic")

    @property
    def feature_names(self) -> list[str]:
        return list((dinov2 if self.features == "dinov2" else classic).FEATURE_NAMES)

    @property
    def options(self) -> dict[str, Any]:
        """The fields that bear on the result, as `Dataset.recipe` holds them."""
        options = asdict(self)
        if self.regions == "whole":
            options = {name: options[name] for name in ("features", "colour_profiles", "levels")}
        elif self.features != "dinov2":
            del options["dinov2_version"]
        if isinstance(self.levels, tuple):
            options["levels"] = list(map(float, self.levels))
        return {name: value for name, value in options.items() if value is not None}

    def prepared(self, images: Iterable[SourceFile], progress: Progress) -> "ImageRecipe":
        """Find the `levels` of these images unless given, and download what the features need."""
        levels = self.levels or shared_levels(images)
        if self.features == "dinov2":
            dinov2.download(progress)
        return replace(self, levels=levels)


class FeatureCache(Protocol):
    """Where images that were cut are kept, by content and recipe. A dict will do."""

    def get(self, key: str, /) -> bytes | None: ...

    def __setitem__(self, key: str, value: bytes, /) -> None: ...


class CutImage(NamedTuple):
    """An image's (n, p) bag, its small region map and its upright size.

    A large or uncut image has a small JPEG, `preview`. DINOv2 also gives its packed `Patches`.
    """

    bag: np.ndarray
    region_map: np.ndarray
    size: Size
    preview: bytes | None
    patches: bytes | None

    def pack(self) -> bytes:
        file = BytesIO()
        preview, patches = (np.frombuffer(b or b"", np.uint8) for b in (self.preview, self.patches))
        np.savez(file, self.bag, self.region_map, self.size, preview, patches)
        return file.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> "CutImage":
        bag, region_map, size, preview, patches = NpzFile(BytesIO(packed)).values()
        return cls(
            bag,
            region_map,
            tuple(size.tolist()),
            preview.tobytes() or None,
            patches.tobytes() or None,
        )


def cut_file(
    entry: SourceFile, recipe: ImageRecipe, cache: FeatureCache | None = None
) -> tuple[bytes, CutImage] | str:
    """Return the image as an 8-bit file and its bag, or a phrase that says why it has none."""
    try:
        file = as_eight_bit(entry.read(), str(entry.path), recipe.levels)
        image = cut(file, str(entry.path), recipe, cache)
    except UnreadableImage:
        return "that cannot be decoded"
    return (file, image) if len(image.bag) else "with nothing but blank background"


def cut(data: bytes, name: str, recipe: ImageRecipe, cache: FeatureCache | None = None) -> CutImage:
    """Turn an 8-bit image file into a bag, which is empty if every region is dropped as blank."""
    compute = _uncut if recipe.regions == "whole" else _cut
    if cache is None:
        return compute(data, name, recipe)
    settings = f"{_CACHE_LAYOUT} {replace(recipe, levels=None)} "  # `data` is scaled already
    key = sha256(settings.encode() + sha256(data).digest()).hexdigest()
    if known := cache.get(key):
        with suppress(Exception):  # damage, of whatever kind, only means computing it again
            return CutImage.unpack(known)
    image = compute(data, name, recipe)
    cache[key] = image.pack()
    return image


def whole_image_features(square: Image.Image, features: str) -> np.ndarray:
    """Return the (p,) features of a picture or tile of `WHOLE_SIDE` pixels that is one instance."""
    if features == "dinov2":
        return dinov2.embed(np.asarray(square))
    # The classic textures are measured at twice the size of the region map.
    return classic.region_features(square, np.zeros((WHOLE_SIDE // 2, WHOLE_SIDE // 2), np.intp))[0]


def _uncut(data: bytes, name: str, recipe: ImageRecipe) -> CutImage:
    picture, size = decode_with_size(data, name, 2 * WHOLE_SIDE, recipe.colour_profiles)
    features = whole_image_features(picture.resize((WHOLE_SIDE, WHOLE_SIDE)), recipe.features)
    picture.thumbnail((WHOLE_SIDE, WHOLE_SIDE))
    return CutImage(features[None], np.zeros((1, 1), int), size, encode(picture, quality=95), None)


def _cut(data: bytes, name: str, recipe: ImageRecipe) -> CutImage:
    side = working_side(recipe.n_regions)
    picture, size = decode_with_size(
        data, name, max(PREVIEW_SIDE, 2 * side), recipe.colour_profiles
    )
    small = picture.copy()
    small.thumbnail((side, side), Image.Resampling.BOX)
    tokens = dinov2.tokens(picture, recipe.dinov2_version) if recipe.features == "dinov2" else None
    if tokens is not None and recipe.regions == "features":
        clusters = token_clusters(tokens, recipe.n_regions)
        whole = cluster_regions(small, clusters)
        small = small.resize(whole.shape[::-1])
    else:
        segment = grid_regions if recipe.regions == "grid" else slic_regions
        whole = segment(small, recipe.n_regions)
    region_map = drop_blank_regions(small, whole) if recipe.drop_blank else whole
    # What each region of `whole` is numbered in `region_map`.
    numbers = region_map.flat[np.unique(whole, return_index=True)[1]]
    if region_map.max() < 0:
        bag = np.empty(0)
    elif tokens is None:
        bag = classic.region_features(picture, region_map)
    elif recipe.regions == "features":  # its own tokens alone, so that no border dilutes a region
        bag = pool_tokens(tokens, numbers[clusters]) - CONTEXT * tokens.mean(axis=(0, 1))
    else:  # these regions are about equally large, so their mean is nearly the picture's
        bag = pool_tokens(tokens, region_map)
        bag -= CONTEXT * bag.mean(axis=0)
    if recipe.regions == "grid":  # with one entry per cell, borders are exact at any size
        region_map = numbers.reshape(-1, whole[0, -1] + 1)
    preview = encode(picture) if max(size) > 2 * PREVIEW_SIDE else None
    packed = None if tokens is None else Patches.from_tokens(tokens).pack()
    return CutImage(bag, compact(region_map), size, preview, packed)


def pool_tokens(tokens: np.ndarray, region_map: np.ndarray) -> np.ndarray:
    """Return the (n, p) mean of the (rows, columns, p) tokens under each region, by shared area."""
    rows, columns, _ = tokens.shape
    y, x = np.nonzero(region_map >= 0)
    height, width = region_map.shape
    under = (region_map[y, x], y * rows // height, x * columns // width)
    shape = (int(region_map.max()) + 1, rows, columns)
    shared = np.bincount(np.ravel_multi_index(under, shape), minlength=np.prod(shape))
    weights = shared.reshape(shape[0], -1).astype(np.float32)
    return weights @ tokens.reshape(rows * columns, -1) / weights.sum(axis=1, keepdims=True)


def regions_on(mask: Image.Image, region_map: np.ndarray) -> np.ndarray:
    """Return (n,) booleans: whether at least half of each region lies on a mask of 0 and 255.

    A target may be too small or thin to fill half of any region. The true regions are then those
    that it fills at least half as well as the one that it fills best.
    """
    cover = np.asarray(mask.convert("F").resize(region_map.shape[::-1], Image.Resampling.BOX))
    shares = region_means(region_map, cover[None] / 255)[:, 0]
    return shares >= 0.5 if shares.max() >= 0.5 else shares > shares.max() / 2
