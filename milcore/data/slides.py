"""Whole slides that have no features yet: each is a bag of the tiles that hold tissue."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import SpooledArrays
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile
from milcore.data.files.split_files import bag_paths
from milcore.data.images.cutting import WHOLE_SIDE, ImageRecipe, whole_image_features
from milcore.data.images.decoding import encode
from milcore.data.media.slide_files import SlideFile, is_slide, opened_slide, upload_notes
from milcore.data.media.thread_pool import thread_pool
from milcore.data.media.tiles import SLIDE_SIDE, TilePictures
from milcore.data.options import Options, option
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy
from milcore.progress import Progress, span

_USUAL_MICRONS = 0.5  # per pixel at 20×, by convention; assumed of a slide that gives none
_SMALLEST_TILE = 16  # pixels of the slide along a tile's side: about one DINOv2 token
_FINDING_SHARE = 0.05  # of the progress bar, for finding the tissue
# What counts as tissue. These are judgements for brightfield slides, not fitted to labelled data.
_SAMPLES = 8  # pixels along a tile's side, in which tissue is told from glass
_LEAST_TISSUE = 0.25  # the share of those pixels that must be tissue
_COLOURED = 20  # levels between a stained pixel's brightest channel and its darkest
_DARKER = 30  # levels by which unstained tissue is darker than the glass
_DIMMEST_GLASS, _BLACK = 200, 25  # levels of the darkest glass, and of what was not scanned


class SlideOptions(Options):
    features: Literal["dinov2", "classic"] = option(
        "dinov2",
        "Features",
        "DINOv2 is a pretrained network. The classic features are named colours and textures.",
        recipe=True,
        titles={"dinov2": "DINOv2", "classic": "Classic"},
    )
    tile_microns: float = option(
        128.0, "Tile size in µm", "The side of a tile on the glass.", recipe=True, gt=0, le=4096
    )


class _TiledSlide(NamedTuple):
    """A slide's tiles, before they are described."""

    entry: SourceFile
    slide: SlideFile
    thumbnail: bytes
    scale: list[float]  # pixels of the slide to one of the thumbnail, across and down
    side: int
    corners: np.ndarray


class SlideReader(Reader[SlideOptions]):
    name, title, Options = "whole slides", "Whole slides", SlideOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        if not (slides := list(filter(is_slide, entries))):
            return None
        tables = [entry for entry in entries if entry.suffix in TABLE_SUFFIXES]
        return ClaimedFiles(name, slides, tables, bag_paths(slides))

    def read(self, claim: ClaimedFiles, options: SlideOptions, progress: Progress) -> Dataset:
        recipe = ImageRecipe(features=options.features).prepared([], span(progress, 0, 0))
        found, count = {}, 0
        for done, (bag, entry) in enumerate(zip(claim.bags, claim.files, strict=True)):
            share = _FINDING_SHARE * done / len(claim.files)
            progress(share, f"Finding the tissue of slide {done + 1:,} of {len(claim.files):,}")
            if len((tiled := _tile_slide(entry, options)).corners):
                found[bag], count = tiled, count + len(tiled.corners)
                limits.check_cells(count, len(recipe.feature_names), claim.name, on_disk=True)
        if not found:
            raise DataError(f"No slide of {claim.name} shows stained tissue on a bright ground.")
        tiles = list(found.values())
        notes = [f"Cut the tissue into {counted(count, 'tile')} of {options.tile_microns:g} µm."]
        if unscaled := [bag for bag, tiled in found.items() if not tiled.slide.microns]:
            notes.append(
                f"{listed(unscaled)} does not give the size of a pixel. Took {_USUAL_MICRONS} µm, "
                "as at 20×."
            )
        if blank := [bag for bag in claim.bags if bag not in found]:
            notes.append(f"Skipped slides without tissue: {listed(blank)}.")
        bags = _tile_features(tiles, options, span(progress, _FINDING_SHARE, 1))
        data = Dataset(bags, None, list(found), [], recipe.feature_names, name=claim.name)
        data.coords, data.pictures = [tiled.corners for tiled in tiles], _pictures(tiles)
        data.notes = notes + upload_notes(claim.files)
        return data


def _tile_slide(entry: SourceFile, options: SlideOptions) -> _TiledSlide:
    with opened_slide(entry, options.trusted) as slide:
        side = round(options.tile_microns / (slide.microns or _USUAL_MICRONS))
        if side < _SMALLEST_TILE or slide.width * slide.height > limits.MAX_INSTANCES * side**2:
            raise DataError(
                f"Tiles of {options.tile_microns:g} µm are {side} pixels wide in {entry.path}. The "
                f"limits are {_SMALLEST_TILE} pixels, and {limits.MAX_INSTANCES:,} tiles to a "
                "slide. Choose larger tiles (tile_microns).",
                Remedy("tile_microns"),
            )
        overview = slide.thumbnail(SLIDE_SIDE)
        scale = [slide.width / overview.width, slide.height / overview.height]
        corners = _tissue_tiles(overview, slide, side)
    return _TiledSlide(entry, slide, encode(overview), scale, side, corners)


def _tile_features(
    tiles: list[_TiledSlide], options: SlideOptions, progress: Progress
) -> list[np.ndarray]:
    total, done, spooled = sum(len(tiled.corners) for tiled in tiles), 0, SpooledArrays()
    for number, tiled in enumerate(tiles, 1):
        rows = []
        with opened_slide(tiled.entry, options.trusted) as slide, thread_pool() as pool:
            describe = partial(_describe, slide, tiled.side, options.features)
            for row in pool.map(describe, tiled.corners.tolist()):
                rows.append(row)
                done += 1
                where = f"slide {number:,} of {len(tiles):,}"
                progress(done / total, f"Tile {done:,} of {total:,}, {where}")
        spooled.add(np.array(rows, dtype=np.float32))
    return spooled.bags()


def _describe(slide: SlideFile, side: int, features: str, corner: list[int]) -> np.ndarray:
    x, y = corner
    tile = slide.region((x, y, x + side, y + side), (WHOLE_SIDE, WHOLE_SIDE))
    return whole_image_features(tile, features)


def _pictures(tiles: list[_TiledSlide]) -> TilePictures:
    pictures = TilePictures.from_coords(
        [tiled.corners for tiled in tiles],
        thumbnails=[tiled.thumbnail for tiled in tiles],
        patch_size=[tiled.side for tiled in tiles],
        scale=[tiled.scale for tiled in tiles],
    )
    pictures.slides = [tiled.slide if tiled.entry.file else None for tiled in tiles]
    return pictures


def _tissue_tiles(overview: Image.Image, slide: SlideFile, side: int) -> np.ndarray:
    """Return (n, 2) x and y of the top left corners, row by row, on a grid of whole tiles.

    Tissue is what is stained, or is darker than the glass. Some scanners leave black where they
    did not look.
    """
    columns, rows = max(1, slide.width // side), max(1, slide.height // side)
    glass = max(_DIMMEST_GLASS, np.quantile(np.asarray(overview).min(axis=2), 0.95))
    corners = []
    for row in range(rows):
        strip = 0, row * side, columns * side, (row + 1) * side
        pixels = np.asarray(slide.region(strip, (columns * _SAMPLES, _SAMPLES)), dtype=int)
        low, high = pixels.min(axis=2), pixels.max(axis=2)
        tissue = (high > _BLACK) & ((high - low > _COLOURED) | (low < glass - _DARKER))
        shares = tissue.reshape(_SAMPLES, columns, _SAMPLES).mean(axis=(0, 2))
        corners += [(column, row) for column in np.flatnonzero(shares >= _LEAST_TISSUE)]
    return np.array(corners, dtype=np.int64).reshape(-1, 2) * side


READER = SlideReader()
