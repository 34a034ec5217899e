"""Pictures whose instances are square tiles at given coordinates, as on a whole-slide image."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from milcore.data.files.disk_bags import SpooledArrays, take
from milcore.data.images.decoding import Size, decode, upright_size
from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.slide_files import SlideFile
from milcore.data.wording import listed
from milcore.errors import DataError, Remedy

SLIDE_SIDE = 1280  # pixels of a slide's thumbnail, which fills most screens
_PLAIN_SIDE, _LARGEST_SIDE = 640, 4096  # usual and most pixels of a picture without a thumbnail
PAPER, _TISSUE = (250, 250, 250), (205, 205, 212)

PerBag = float | Sequence[float | None] | None
Frame = tuple[float, float, float, float]


@dataclass(eq=False)
class TilePictures(Pictures):
    """Where each bag's tiles lie on its picture.

    Attributes:
        edges: Per bag, (n_i, 4) left, top, right and bottom in the picture's pixels.
        sizes: Each picture's width and height.
        thumbnails: Per bag, an image file or None.
        notes: What `from_coords` had to infer.
        frames: Per bag, if known: x and y of the picture's corner, and the width and height of
            one of its pixels, all in the slide's pixels at level 0.
        slides: Per bag, the fields of its `SlideFile` or None. They name files of this machine,
            so they must never be taken from a saved model.
    """

    edges: Sequence[np.ndarray]
    sizes: Sequence[Size]
    thumbnails: Sequence[bytes | None]
    notes: list[str] = field(default_factory=list)
    frames: Sequence[Frame | None] | None = None
    slides: Sequence[tuple | None] | None = None

    @classmethod
    def from_coords(
        cls,
        coords: Sequence[np.ndarray],
        *,
        thumbnails: Sequence[bytes | None] | None = None,
        patch_size: PerBag = None,
        scale: PerBag | Sequence[Sequence[float] | None] = None,
        names: Sequence[str] | None = None,
    ) -> "TilePictures":
        """Lay tiles over thumbnails, or over plain paper where there is none or no scale for it.

        Args:
            coords: One (n_i, 2) array per bag: x and y of each tile's top left corner.
            thumbnails: Per bag, the bytes of an image of the whole slide, or None.
            patch_size: A tile's side in the units of `coords`, for all bags or for each.
                If omitted, the distance between neighbouring tiles.
            scale: Units of `coords` per thumbnail pixel: 32 for a 1/32 thumbnail. One for all
                bags, or for each a number, a pair for x and y, or None.
            names: What messages call each bag.
        """
        count = len(coords)
        names = names or [f"bag {i + 1}" for i in range(count)]
        files = list(thumbnails or [None] * count)
        corners = [checked_coords(xy, name) for xy, name in zip(coords, names, strict=True)]
        sides, notes = tile_sides(corners, patch_size)
        scales = scale if isinstance(scale, Sequence) else [scale] * count
        if unscaled := [i for i in range(count) if files[i] and scales[i] is None]:
            notes.append(
                f"The tiles of {listed(names[i] for i in unscaled)} are drawn without their "
                "thumbnail, since no file says how large a part of the slide one of its pixels "
                "is. Give the slides themselves, or coordinate_scale if all share one scale."
            )
        for i in unscaled:
            files[i] = None
        edges, sizes, frames = SpooledArrays(), [], []
        for xy, side, file, own, name in zip(corners, sides, files, scales, names, strict=True):
            boxes, size, frame = (
                _on_thumbnail(xy.astype(float), side, file, np.broadcast_to(np.array(own), 2), name)
                if file
                else _on_paper(xy.astype(float), side)
            )
            edges.add(boxes)
            sizes.append(size)
            frames.append(frame)
        return cls(edges.bags(), sizes, files, notes, frames)

    def full_size(self, i: int) -> Size:
        return self.sizes[i]

    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        if (file := self.thumbnails[i]) is not None:
            return np.array(decode(file, max_side=max_side).resize(self.size(i, max_side)))
        palette = np.array([PAPER, _TISSUE], dtype=np.uint8)
        return palette[(self.region_map(i, max_side) >= 0).astype(np.intp)]

    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        """Number each pixel by its tile. Where tiles overlap, the later one is on top."""
        region_map = np.full(self.size(i, max_side)[::-1], -1, dtype=np.int32)
        for j, (left, top, right, bottom) in enumerate(self._boxes(i, max_side).tolist()):
            region_map[top:bottom, left:right] = j
        return region_map

    def paint(self, i: int, values: np.ndarray, max_side: int | None = None) -> np.ndarray:
        """Return the mean over the tiles that cover each pixel, and NaN where none does."""
        values = np.asarray(values, dtype=float)
        known = ~np.isnan(values)
        total, count = np.zeros((2, *self.size(i, max_side)[::-1]))
        boxes = self._boxes(i, max_side)[known].tolist()
        for (left, top, right, bottom), value in zip(boxes, values[known], strict=True):
            total[top:bottom, left:right] += value
            count[top:bottom, left:right] += 1
        return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)

    def boxes(self, i: int) -> np.ndarray:
        return self._boxes(i, None)

    def subset(self, indices: Sequence[int]) -> "TilePictures":
        return type(self)(
            take(self.edges, indices),
            take(self.sizes, indices),
            take(self.thumbnails, indices),
            frames=self.frames and take(self.frames, indices),
            slides=self.slides and take(self.slides, indices),
        )

    def close_up(self, i: int, instance: int, side: int) -> np.ndarray | None:
        """Cut one tile from its slide at full resolution, if the slide is at hand."""
        if (tiles := slide_tiles(self, i)) and tiles.slide:
            with suppress(DataError):
                return np.array(tiles.slide.region(tuple(tiles.boxes[instance]), (side, side)))
        return None

    def _boxes(self, i: int, max_side: int | None) -> np.ndarray:
        """Round each edge on its own, so that nothing drifts. A tile keeps at least one pixel."""
        size = np.array(self.size(i, max_side))
        edges = np.floor(self.edges[i] * np.tile(size / self.sizes[i], 2) + 0.5).astype(int)
        starts = edges[:, :2].clip(0, size - 1)
        return np.hstack([starts, edges[:, 2:].clip(starts + 1, size)])


class SlideTiles(NamedTuple):
    """A bag's (n, 4) tile edges in the pixels of level 0, and its slide if that was given."""

    boxes: np.ndarray
    slide: SlideFile | None


def slide_tiles(pictures: Pictures | None, i: int) -> SlideTiles | None:
    """Locate bag i's instances on its slide, or return None if their places are not known."""
    if isinstance(pictures, ThinnedPictures):
        whole = slide_tiles(pictures.whole, i)
        return whole and whole._replace(boxes=whole.boxes[pictures.kept[i]])
    if not isinstance(pictures, TilePictures):
        return None
    if not (frame := pictures.frames and pictures.frames[i]):
        return None
    boxes = pictures.edges[i] * np.tile(frame[2:], 2) + np.tile(frame[:2], 2)
    slide = pictures.slides and pictures.slides[i]
    return SlideTiles(boxes.round(3), SlideFile(*slide) if slide else None)


def close_up(pictures: Pictures, i: int, instance: int, side: int) -> np.ndarray | None:
    """Return (side, side, 3) uint8 of one instance alone, if it can be shown that way."""
    if isinstance(pictures, ThinnedPictures):
        return close_up(pictures.whole, i, int(np.flatnonzero(pictures.kept[i])[instance]), side)
    return pictures.close_up(i, instance, side) if isinstance(pictures, TilePictures) else None


def checked_coords(coords: np.ndarray, name: str) -> np.ndarray:
    """Return the (n, 2) coordinates, or raise `DataError`. An array of numbers is not copied."""
    corners = np.asarray(coords)
    corners = corners if corners.dtype.kind in "fiu" else corners.astype(float)
    if corners.shape[1:] != (2,) or not len(corners) or not np.isfinite(corners).all():
        raise DataError(f"The coordinates of {name} need a finite x and y for every instance.")
    return corners


def tile_sides(corners: Sequence[np.ndarray], given: PerBag) -> tuple[np.ndarray, list[str]]:
    """Return (N,) the side of each bag's tiles, and a note if some had to be inferred."""
    sides = np.broadcast_to(np.array(given, dtype=float), len(corners)).copy()
    if (wrong := (sides <= 0) | np.isinf(sides)).any():
        raise DataError(
            f"patch_size is {sides[wrong][0]:g}. Give a number above 0.", Remedy("patch_size")
        )
    if not (unknown := np.flatnonzero(np.isnan(sides))).size:
        return sides, []
    sides[unknown] = [_spacing(corners[i].astype(float)) for i in unknown.tolist()]
    usual = 1.0 if np.isnan(sides).all() else np.nanmedian(sides)
    return np.nan_to_num(sides, nan=usual), [
        f"Tiles are drawn as wide as the distance between neighbours, typically {usual:g}. "
        "Set patch_size if they overlap or have gaps."
    ]


def _spacing(corners: np.ndarray) -> float:
    """Estimate the distance between neighbouring tiles by a low quantile, as some stand alone."""
    from scipy.spatial import KDTree

    probes = corners[:: max(1, len(corners) // 64)]
    gaps = KDTree(corners, balanced_tree=False).query(probes, k=8, p=np.inf)[0]
    nearest = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    return float(np.quantile(nearest, 0.25, method="lower")) if nearest.size else np.nan


def _on_thumbnail(
    corners: np.ndarray, side: float, file: bytes, scale: np.ndarray, name: str
) -> tuple[np.ndarray, Size, Frame]:
    size = upright_size(file, f"The thumbnail of {name}")
    edges = np.hstack([corners, corners + side]) / np.tile(scale, 2)
    off = (edges[:, :2] >= size).any(axis=1) | (edges[:, 2:] <= 0).any(axis=1)
    if off.any():
        x, y = corners[off.argmax()]
        raise DataError(
            f"{off.sum():,} of the {len(off):,} tiles of {name} lie off its thumbnail of {size[0]} "
            f"× {size[1]} pixels, such as the one at x = {x:g}, y = {y:g}. Set coordinate_scale, "
            f"now {scale[0]:g}, to the coordinate units per thumbnail pixel (32 for a 1/32 "
            "thumbnail), or leave the thumbnails out.",
            Remedy("coordinate_scale"),
        )
    return edges, size, (0.0, 0.0, float(scale[0]), float(scale[1]))


def _on_paper(corners: np.ndarray, side: float) -> tuple[np.ndarray, Size, Frame]:
    """Lay tiles on plain paper that just encloses them, with a whole number of pixels each."""
    left, top = corners.min(axis=0).tolist()
    tiles = (corners - (left, top)) / side
    across = tiles.max() + 1
    pixels = min(max(1, round(_PLAIN_SIDE / across)), _LARGEST_SIDE / across)
    edges = np.hstack([tiles, tiles + 1]) * pixels
    width, height = np.rint(edges[:, 2:].max(axis=0)).clip(1).astype(int).tolist()
    return edges, (width, height), (left, top, float(side / pixels), float(side / pixels))
