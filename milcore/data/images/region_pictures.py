"""Pictures whose instances are regions."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from PIL import Image

from milcore.data.files.disk_bags import take
from milcore.data.images.decoding import Size, decode, upright_size
from milcore.data.media.patches import Patches
from milcore.data.media.pictures import Pictures

PREVIEW_SIDE = 640  # pixels of the stored copy that galleries draw. A judgement
_SMOOTHED_SIDE = 1280  # pixels up to which borders are smoothed; beyond, they are stretched


@dataclass(eq=False, repr=False)
class RegionPictures(Pictures):
    """Encoded images, each with a region map that is stretched over it when drawn.

    Attributes:
        images: The bytes of one image file per bag.
        maps: One 2-D integer array per bag, of any size: the instance at each pixel, or -1.
            A grid has one entry per cell, and keeps its corners; other borders are smoothed.
        sizes: The full width and height of each upright picture. Read from `images` if omitted.
        previews: Per bag, None or a copy of `PREVIEW_SIDE` pixels that is quicker to decode.
        packed_patches: Per bag, None or its `Patches` as bytes.
        credits: Per bag, None or whom to credit wherever the picture is shown.
        masks: Per bag, None or its true masks, as `masks.pack_masks` writes them.
    """

    images: Sequence[bytes]
    maps: Sequence[np.ndarray]
    sizes: Sequence[Size] = ()
    previews: Sequence[bytes | None] = ()
    packed_patches: Sequence[bytes | None] = ()
    credits: Sequence[str | None] = ()
    masks: Sequence[bytes | None] = ()

    def __post_init__(self) -> None:
        self.sizes = self.sizes or [upright_size(i, "A picture") for i in self.images]
        absent = [None] * len(self.images)
        self.previews = self.previews or absent
        self.packed_patches = self.packed_patches or absent
        self.credits = self.credits or absent
        self.masks = self.masks or absent

    def full_size(self, i: int) -> Size:
        return self.sizes[i]

    def patches(self, i: int) -> Patches | None:
        packed = self.packed_patches[i]
        return Patches.unpack(packed) if packed else None

    def credit(self, i: int) -> str | None:
        return self.credits[i]

    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        size = self.size(i, max_side)
        preview = self.previews[i] if max(size) <= PREVIEW_SIDE else None
        return np.array(decode(preview or self.images[i], max_side=max(size)).resize(size))

    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        width, height = self.size(i, max_side)
        region_map = self.maps[i]
        is_grid = np.count_nonzero(region_map >= 0) == region_map.max() + 1
        smoothed_side = 0 if is_grid else min(max(width, height), _SMOOTHED_SIDE)
        while 1.5 * max(region_map.shape) <= smoothed_side:
            region_map = _scale2x(region_map)
        stretched = Image.fromarray(region_map.astype(np.int32))
        return np.array(stretched.resize((width, height), Image.Resampling.NEAREST))

    def boxes(self, i: int) -> np.ndarray:
        from scipy.ndimage import find_objects

        height, width = self.maps[i].shape
        # A map that was reduced may have lost a tiny region, which then has an empty box.
        spans = [s or (slice(0, 0),) * 2 for s in find_objects(self.maps[i].astype(int) + 1)]
        boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in spans])
        return np.rint(boxes * np.tile(np.divide(self.sizes[i], (width, height)), 2)).astype(int)

    def subset(self, indices: Sequence[int]) -> "RegionPictures":
        return RegionPictures(*(take(getattr(self, f.name), indices) for f in fields(self)))


def compact(region_map: np.ndarray) -> np.ndarray:
    """Return the map in the narrowest signed type that also holds its number of regions."""
    return region_map.astype(np.min_scalar_type(-int(region_map.max()) - 2), copy=False)


def _scale2x(region_map: np.ndarray) -> np.ndarray:
    """Double the size, and smooth the steps of slanting borders (the Scale2x rule)."""
    padded = np.pad(region_map, 1, mode="edge")
    above_below = padded[:-2, 1:-1], padded[2:, 1:-1]
    left_right = padded[1:-1, :-2], padded[1:-1, 2:]
    on_slant = np.not_equal(*above_below) & np.not_equal(*left_right)
    doubled = np.empty(np.multiply(region_map.shape, 2), dtype=region_map.dtype)
    for row, vertical in enumerate(above_below):
        for column, horizontal in enumerate(left_right):
            corner = on_slant & (vertical == horizontal)
            doubled[row::2, column::2] = np.where(corner, vertical, region_map)
    return doubled
