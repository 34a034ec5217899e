"""Each slide as a bag of the tiles that hold tissue."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import Spill
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile
from milcore.data.images.decoding import encode
from milcore.data.labels.paths import without_common_folders
from milcore.data.media.slide_files import SlideFile
from milcore.data.media.thread_pool import picture_pool
from milcore.data.media.tiles import SLIDE_SIDE, TilePictures
from milcore.data.options import Options, option
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.slides.opening import is_slide, opened_slide, upload_notes
from milcore.data.slides.tissue import tissue_tiles
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy
from milcore.progress import Progress, span

_SEEN = 224  # pixels along the side of a tile, as it is described
_USUAL_MICRONS = 0.5  # per pixel, as at 20×
_SMALLEST_TILE = 16  # pixels
_FINDING_SHARE = 0.05  # of the progress bar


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


class _Tiled(NamedTuple):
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
        paths = without_common_folders([entry.path for entry in slides])
        ids = [path.stem for path in paths]
        ids = ids if len(set(ids)) == len(ids) else list(map(str, paths))
        tables = [entry for entry in entries if entry.suffix in TABLE_SUFFIXES]
        return ClaimedFiles(name, slides, tables, dict(zip(ids, paths, strict=True)))

    def read(self, claim: ClaimedFiles, options: SlideOptions, progress: Progress) -> Dataset:
        from milcore.data.images.cutting import Recipe

        recipe = Recipe(features=options.features)
        recipe.prepare(span(progress, 0, 0))
        found, count = {}, 0
        for done, (bag, entry) in enumerate(zip(claim.bags, claim.files, strict=True)):
            share = _FINDING_SHARE * done / len(claim.files)
            progress(share, f"Finding the tissue of slide {done + 1:,} of {len(claim.files):,}")
            if len((tiled := _tiled(entry, options)).corners):
                found[bag], count = tiled, count + len(tiled.corners)
                limits.check_cells(count, len(recipe.feature_names), claim.name, on_disk=True)
        if not found:
            raise DataError(f"No slide of {claim.name} shows stained tissue on a bright ground.")
        tiles = list(found.values())
        data = Dataset(
            _described(tiles, options, span(progress, _FINDING_SHARE, 1)),
            None,
            list(found),
            [],
            list(recipe.feature_names),
            name=claim.name,
            coords=[tiled.corners for tiled in tiles],
            pictures=_pictures(tiles),
        )
        data.notes.append(
            f"Cut the tissue into {counted(count, 'tile')} of {options.tile_microns:g} µm."
        )
        if unscaled := [bag for bag, tiled in found.items() if not tiled.slide.microns]:
            data.notes.append(
                f"{listed(unscaled)} does not give the size of a pixel. Took {_USUAL_MICRONS} µm, "
                "as at 20×."
            )
        if blank := [bag for bag in claim.bags if bag not in found]:
            data.notes.append(f"Skipped slides without tissue: {listed(blank)}.")
        data.notes += upload_notes(claim.files)
        return data


def _tiled(entry: SourceFile, options: SlideOptions) -> _Tiled:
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
        corners = tissue_tiles(overview, slide, side)
    return _Tiled(entry, slide, encode(overview), scale, side, corners)


def _described(tiles: list[_Tiled], options: SlideOptions, progress: Progress) -> list[np.ndarray]:
    total, done, spill = sum(len(tiled.corners) for tiled in tiles), 0, Spill()
    for number, tiled in enumerate(tiles, 1):
        rows = []
        with opened_slide(tiled.entry, options.trusted) as slide, picture_pool() as pool:
            describe = partial(_describe, slide, tiled.side, options.features)
            for row in pool.map(describe, tiled.corners.tolist()):
                rows.append(row)
                done += 1
                where = f"slide {number:,} of {len(tiles):,}"
                progress(done / total, f"Tile {done:,} of {total:,}, {where}")
        spill.add(np.array(rows, dtype=np.float32))
    return spill.bags()


def _describe(slide: SlideFile, side: int, features: str, corner: list[int]) -> np.ndarray:
    from milcore.data.images import classic, dinov2

    x, y = corner
    tile = slide.region((x, y, x + side, y + side), (_SEEN, _SEEN))
    if features == "dinov2":
        return dinov2.embed(np.asarray(tile))
    return classic.describe(tile, np.zeros((_SEEN // 2, _SEEN // 2), dtype=int))[0]


def _pictures(tiles: list[_Tiled]) -> TilePictures:
    pictures = TilePictures.from_coords(
        [tiled.corners for tiled in tiles],
        thumbnails=[tiled.thumbnail for tiled in tiles],
        patch_size=[tiled.side for tiled in tiles],
        scale=[tiled.scale for tiled in tiles],
    )
    pictures.slides = [tiled.slide if tiled.entry.file else None for tiled in tiles]
    return pictures


READER = SlideReader()
