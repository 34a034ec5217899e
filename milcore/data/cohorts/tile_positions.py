"""Where tiles lie, from what each pipeline records, and what they are drawn over."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from milcore.data.cohorts.pipelines import closest_file
from milcore.data.files.sources import SourceFile, parsing
from milcore.data.images.decoding import UnreadableImage, encode, upright_size
from milcore.data.media.slide_files import SlideFile, name_prefixes, opened_slide
from milcore.data.media.tiles import SLIDE_SIDE, Frame, TilePictures, checked_coords, tile_sides
from milcore.data.wording import listed
from milcore.progress import Progress

_SMALLEST_TILE = 8  # pixels; closer coordinates count rows and columns. A judgement
_STAMP_1_SIDE, _STAMP_1_MICRONS = 224, 256  # of a tile, in its coordinates and on the glass


@dataclass
class TileCoordinates:
    """One slide's coordinates, and what its files say of them. Lengths are in their units.

    Attributes:
        side: Of a tile.
        extent: The slide's width and, if known, its height.
        microns: How many microns a unit is, or None if the units are pixels of level 0.
        centred: Whether the coordinates are of centres, and not of top left corners.
        side_microns: A tile's side in microns, where the units are pixels.
        slide: The slide that they lie on, once it has been opened and found to fit.
    """

    coords: np.ndarray
    side: float | None = None
    extent: tuple[float, ...] = ()
    microns: float | None = None
    centred: bool = False
    side_microns: float | None = None
    slide: SlideFile | None = None

    @classmethod
    def of(cls, coords: np.ndarray, attributes: dict[str, Any]) -> "TileCoordinates":
        """TRIDENT gives sizes at level 0, CLAM at the level that it cut, and STAMP in microns."""

        def numbers(*keys: str) -> np.ndarray:
            given = [np.ravel(attributes[key]) for key in keys if key in attributes]
            found = np.concatenate([[], *(part for part in given if part.dtype.kind in "fiu")])
            return found[np.isfinite(found) & (found > 0)]

        if _is_stamp_1(coords, attributes):
            return cls(coords, _STAMP_1_SIDE, microns=_STAMP_1_MICRONS / _STAMP_1_SIDE)
        in_microns = attributes.get("unit") == "um" or "tile_size_um" in attributes
        factor = [*numbers("downsample"), np.nan if numbers("patch_level").size else 1][0]
        sides = [
            *numbers("tile_size_um", "tile_size"),
            *numbers("patch_size_level0"),
            *numbers("patch_size") * factor,
        ]
        extent = numbers("level0_width", "level0_height")
        extent = extent if extent.size else numbers("level_dim") * factor
        side = next((float(side) for side in sides if side > 0), None)
        return cls(coords, side, tuple(extent[extent > 0].tolist()), 1 if in_microns else None)

    @property
    def per_pixel(self) -> float | None:
        """The units in a pixel of level 0, or None if that takes an unknown pixel size."""
        if self.microns is None:
            return 1
        return self.slide.microns / self.microns if self.slide and self.slide.microns else None

    def misfit(self, corners: np.ndarray, side: float) -> str | None:
        """Say why tiles with these corners and this side cannot lie on the slide, if one is set."""
        if self.slide is None:
            return None
        if not (unit := self.per_pixel):
            return "the coordinates are in microns, and the slide does not give the size of a pixel"
        size = np.array([self.slide.width, self.slide.height])
        if not np.allclose(self.extent, size[: len(self.extent)], rtol=0.01):
            return "the features were made from a slide of another size"
        if side / unit < _SMALLEST_TILE:
            return "the coordinates are not in the slide's pixels, or patch_size has to be set"
        if (corners / unit >= size).any() or (corners + side <= 0).any():
            return "some tiles lie outside it"
        return None

    def in_pixels(self, frame: Any, side: float) -> Frame | None:
        """Convert a picture's frame to the pixels of level 0, unless the units do not convert."""
        if not (unit := self.per_pixel) or side / unit < _SMALLEST_TILE:
            return None
        return tuple(length / unit for length in frame)


def _is_stamp_1(coords: np.ndarray, attributes: dict[str, Any]) -> bool:
    """STAMP 1 records no unit. As STAMP 2 does, know it by `feats` on a grid of step 224."""
    sizes = attributes.keys() - {"array_name", "extractor", "tile_size"}
    if attributes.get("array_name") != "feats" or sizes or not np.isfinite(coords).all():
        return False
    steps = np.concatenate([np.diff(np.unique(axis)) for axis in coords.T])
    step = attributes.get("tile_size", [steps.min() if steps.size else _STAMP_1_SIDE])
    return step == [_STAMP_1_SIDE] and (steps.size > 0 or not (coords % _STAMP_1_SIDE).any())


def side_in_microns(config: SourceFile | None) -> float | None:
    """Read a tile's side from Slideflow's bags_config.json, unless it is a power such as 20x."""
    if config is None:
        return None
    with parsing(config.path, "Slideflow's settings"):
        side = json.loads(config.read()).get("tile_um")
    return side if isinstance(side, int | float) and side > 0 else None


def match_slides(
    files: Sequence[SourceFile], paths: Sequence[PurePosixPath]
) -> list[SourceFile | None]:
    """Find each file's slide. Either name may go on after a dot, as TCGA's do."""
    exact, longer, namesakes = defaultdict(list), defaultdict(list), defaultdict(list)
    for entry in files:
        exact[entry.path.stem].append(entry)
        for start in name_prefixes(entry.path.name):
            longer[start].append(entry)
    for path in paths:
        namesakes[path.stem].append(path)
    found = []
    for path in paths:
        shorter = [entry for start in name_prefixes(path.stem) for entry in exact.get(start, [])]
        alike = {*longer[path.stem], *shorter}
        alike = {entry for entry in alike if entry.path.stem not in namesakes}
        candidates = exact.get(path.stem) or (alike if len(alike) == 1 else [])
        found.append(closest_file(candidates, path, namesakes[path.stem]))
    return found


def pictures_of(
    ids: Sequence[str],
    tiles: Sequence[TileCoordinates],
    slides: Sequence[SourceFile | None],
    thumbnails: Sequence[SourceFile | None],
    *,
    patch_size: float | None,
    scale: float | None,
    trusted: bool,
    progress: Progress,
) -> TilePictures:
    """Lay tiles over their slide, or else their thumbnail. `notes` says why any has neither."""
    faults: dict[str, list[str]] = defaultdict(list)
    if any(slides) and not all(slides):
        faults["no slide has that name"] = [b for b, s in zip(ids, slides, strict=True) if not s]
    overviews = {}
    for i, (own, entry) in enumerate(zip(tiles, slides, strict=True)):
        if entry:
            progress(i / len(ids), f"Slide {i + 1:,} of {len(ids):,}")
            with opened_slide(entry, trusted) as slide:
                own.slide, overviews[i] = slide, encode(slide.thumbnail(SLIDE_SIDE))
            if own.side_microns and slide.microns:
                own.side = own.side_microns / slide.microns
    corners = [checked_coords(own.coords, bag) for own, bag in zip(tiles, ids, strict=True)]
    sides, notes = tile_sides(corners, [patch_size or own.side for own in tiles])
    if any(own.microns not in (None, 1) for own in tiles):
        notes.append(
            "Took the coordinates for STAMP 1's, in which a tile of 224 units is 256 µm wide. If "
            "they are pixels of level 0, give each file the attribute patch_size."
        )
    files, scales = [], []
    for i, own in enumerate(tiles):
        if own.centred:
            corners[i] = corners[i] - sides[i] / 2
        if fault := own.misfit(corners[i].astype(float), sides[i]):
            faults[fault].append(ids[i])
            own.slide = None
        file, name = None, ""
        if own.slide:
            file, unit = overviews[i], own.per_pixel or 1
            own.extent = own.slide.width * unit, own.slide.height * unit
        elif thumbnail := thumbnails[i]:
            file, name = thumbnail.read(), str(thumbnail.path)
        file, steps = _fitted_thumbnail(file, name, own.extent, notes)
        files.append(file)
        scales.append(steps if own.slide or scale is None else [scale, scale])
    pictures = TilePictures.from_coords(
        corners, thumbnails=files, patch_size=sides.tolist(), scale=scales, names=ids
    )
    pictures.frames = list(map(TileCoordinates.in_pixels, tiles, pictures.frames or (), sides))
    pictures.slides = [
        t.slide if e and e.file else None for t, e in zip(tiles, slides, strict=True)
    ]
    notes += [f"{listed(bags)} cannot be shown on a slide: {why}." for why, bags in faults.items()]
    pictures.notes[:0] = notes
    return pictures


def _fitted_thumbnail(
    file: bytes | None, name: str, extent: Sequence[float], notes: list[str]
) -> tuple[bytes | None, list[float] | None]:
    """Return a thumbnail if it is usable, and its pixels' size if the slide's `extent` is known."""
    if file is None:
        return None, None
    try:
        size = upright_size(file, name)
    except UnreadableImage:
        notes.append(f"Ignored the thumbnail {name}, which cannot be decoded.")
        return None, None
    steps = [length / pixels for length, pixels in zip(extent, size, strict=False)]
    if steps and abs(steps[0] - steps[-1]) * min(size) > 2 * max(steps):
        notes.append(f"Ignored the thumbnail {name}, which has not the shape of its slide.")
        return None, None
    return file, [steps[0], steps[-1]] if steps else None
