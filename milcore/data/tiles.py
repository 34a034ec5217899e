"""Pictures whose instances are square tiles at given coordinates, as on a whole-slide image."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from milcore.data.images.decoding import Size, decode, decode_with_size
from milcore.data.pictures import Pictures
from milcore.errors import DataError

_PLAIN_SIDE, _LARGEST_SIDE = 640, 4096  # of the picture that stands in for a thumbnail
_PAPER, _TISSUE = (250, 250, 250), (205, 205, 212)

PerBag = float | Sequence[float | None] | None


@dataclass(eq=False)
class TilePictures(Pictures):
    """Per bag: (n_i, 4) tile edges in pixels, the picture's size, and an image file or None.

    `notes` says what `from_coords` had to infer.
    """

    edges: list[np.ndarray]
    sizes: list[Size]
    thumbnails: list[bytes | None]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_coords(
        cls,
        coords: Sequence[np.ndarray],
        *,
        thumbnails: Sequence[bytes | None] | None = None,
        patch_size: PerBag = None,
        scale: PerBag = None,
        names: Sequence[str] | None = None,
    ) -> "TilePictures":
        """Lay tiles over thumbnails, or over plain paper where there is none.

        Args:
            coords: One (n_i, 2) array per bag: x and y of each tile's top left corner.
            thumbnails: Per bag, the bytes of an image of the whole slide, or None.
            patch_size: A tile's side in the units of `coords`, for all bags or for each.
                If omitted, the distance between neighbouring tiles.
            scale: Units of `coords` per thumbnail pixel, for all bags or for each: 32 for a 1/32
                thumbnail. If omitted, the smallest power of two at which all tiles fit.
            names: What messages call each bag.
        """
        count = len(coords)
        names = names or [f"bag {i + 1}" for i in range(count)]
        files = list(thumbnails or [None] * count)
        corners = [_checked(xy, name) for xy, name in zip(coords, names, strict=True)]
        sides = _per_bag(patch_size, count, "patch_size")
        scales = _per_bag(scale, count, "coordinate_scale")
        notes = []
        if (unknown := np.flatnonzero(np.isnan(sides))).size:
            sides[unknown] = [_spacing(corners[i]) for i in unknown]
            usual = 1.0 if np.isnan(sides).all() else np.nanmedian(sides)
            sides[np.isnan(sides)] = usual
            notes.append(
                f"Tiles are drawn as wide as the distance between neighbours, typically {usual:g}. "
                "Set patch_size if they overlap or have gaps."
            )
        shown = {
            i: decode_with_size(file, f"The thumbnail of {names[i]}", 1)[1]
            for i, file in enumerate(files)
            if file is not None
        }
        if unscaled := [i for i in shown if np.isnan(scales[i])]:
            reach = max(
                ((corners[i].max(axis=0) + sides[i] / 2) / shown[i]).max() for i in unscaled
            )
            # Tiles of a pixel or less are numbered in rows and columns, and have to be enlarged.
            least = 1.0 if sides[unscaled].min() > 1 else 2.0**-10
            scales[unscaled] = guess = 2 ** np.ceil(np.log2(max(reach, least)))
            notes.append(
                f"One thumbnail pixel is taken as {guess:g} coordinate units, the smallest power "
                "of two at which the tiles fit. Set coordinate_scale if they miss the tissue."
            )
        placed = [
            _on_thumbnail(xy, sides[i], scales[i], shown[i], names[i])
            if i in shown
            else _on_paper(xy, sides[i])
            for i, xy in enumerate(corners)
        ]
        return cls([edges for edges, _ in placed], [size for _, size in placed], files, notes)

    def full_size(self, i: int) -> Size:
        return self.sizes[i]

    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        if (file := self.thumbnails[i]) is not None:
            return np.array(decode(file, max_side=max_side).resize(self.size(i, max_side)))
        palette = np.array([_PAPER, _TISSUE], dtype=np.uint8)
        return palette[(self.region_map(i, max_side) >= 0).astype(np.intp)]

    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        """Where tiles overlap, the later one is on top."""
        region_map = np.full(self.size(i, max_side)[::-1], -1, dtype=np.int32)
        for j, (left, top, right, bottom) in enumerate(self._boxes(i, max_side).tolist()):
            region_map[top:bottom, left:right] = j
        return region_map

    def paint(self, i: int, values: np.ndarray, max_side: int | None = None) -> np.ndarray:
        """The mean over the tiles that cover each pixel, and NaN where none does."""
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
        return TilePictures(
            [self.edges[i] for i in indices],
            [self.sizes[i] for i in indices],
            [self.thumbnails[i] for i in indices],
        )

    def _boxes(self, i: int, max_side: int | None) -> np.ndarray:
        """Each edge is rounded on its own, so nothing drifts. A tile keeps at least one pixel."""
        size = np.array(self.size(i, max_side))
        edges = np.floor(self.edges[i] * np.tile(size / self.sizes[i], 2) + 0.5).astype(int)
        starts = edges[:, :2].clip(0, size - 1)
        return np.hstack([starts, edges[:, 2:].clip(starts + 1, size)])


def _checked(coords: np.ndarray, name: str) -> np.ndarray:
    corners = np.asarray(coords, dtype=float)
    if corners.shape[1:] != (2,) or not len(corners) or not np.isfinite(corners).all():
        raise DataError(f"The coordinates of {name} need a finite x and y for every instance.")
    return corners


def _per_bag(values: PerBag, count: int, option: str) -> np.ndarray:
    """(count,) floats, with NaN for None."""
    numbers = np.broadcast_to(np.array(values, dtype=float), count).copy()
    if (wrong := (numbers <= 0) | np.isinf(numbers)).any():
        raise DataError(f"{option} is {numbers[wrong][0]:g}. Give a number above 0.")
    return numbers


def _spacing(corners: np.ndarray) -> float:
    """The distance between neighbouring tiles. A low quantile, since some tiles stand alone."""
    from scipy.spatial import KDTree

    probes = corners[:: max(1, len(corners) // 64)]
    gaps = KDTree(corners, balanced_tree=False).query(probes, k=8, p=np.inf)[0]
    nearest = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    return float(np.quantile(nearest, 0.25, method="lower")) if nearest.size else np.nan


def _on_thumbnail(
    corners: np.ndarray, side: float, scale: float, size: Size, name: str
) -> tuple[np.ndarray, Size]:
    edges = np.hstack([corners, corners + side]) / scale
    off = (edges[:, :2] >= size).any(axis=1) | (edges[:, 2:] <= 0).any(axis=1)
    if off.any():
        x, y = corners[off.argmax()]
        raise DataError(
            f"{off.sum():,} of the {len(off):,} tiles of {name} lie off its thumbnail of {size[0]} "
            f"× {size[1]} pixels, such as the one at x = {x:g}, y = {y:g}. Set coordinate_scale, "
            f"now {scale:g}, to the coordinate units per thumbnail pixel (32 for a 1/32 "
            "thumbnail), or leave the thumbnails out."
        )
    return edges, size


def _on_paper(corners: np.ndarray, side: float) -> tuple[np.ndarray, Size]:
    """The picture is the box around the tiles, with a whole number of pixels to each tile."""
    tiles = (corners - corners.min(axis=0)) / side
    across = tiles.max() + 1
    pixels = min(max(1, round(_PLAIN_SIDE / across)), _LARGEST_SIDE / across)
    edges = np.hstack([tiles, tiles + 1]) * pixels
    width, height = np.rint(edges[:, 2:].max(axis=0)).clip(1).astype(int).tolist()
    return edges, (width, height)
