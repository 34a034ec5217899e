"""OME-TIFF, and any TIFF whose reduced levels are SubIFDs, read through tifffile.

OpenSlide sees only level 0 of such a file, and not the size of its pixels. `TiffSlide` has the
part of OpenSlide's interface that `SlideFile` uses. It reads this one file, whatever others the
OME metadata names.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from tifffile import RESUNIT, TiffFile

from milcore.data.images.decoding import check_pixels

_MICRONS = {"m": 1e6, "cm": 1e4, "mm": 1e3, "µm": 1, "μm": 1, "um": 1, "nm": 1e-3}
_CACHED_TILES = 32  # decoded: the few rows of tiles that neighbouring regions share


def needs_tifffile(path: Path) -> bool:
    """Tell whether a TIFF file is one that OpenSlide would misread."""
    with TiffFile(path) as tiff:
        page = tiff.pages.first
        return bool(page.is_ome or page.subifds) and _is_rgb(page)


class TiffSlide:
    """The first image of a file, with its pyramid. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with TiffFile(path) as tiff:
            first = tiff.pages.first
            others = first.pages if first.subifds else tiff.pages[1:]
            reduced: list[Any] = [page for page in others or () if _is_level(page, first)]
            self._levels: list[Any] = [first, *sorted(reduced, key=lambda p: -p.imagewidth)]
            for page in self._levels:
                check_pixels(prod(page.chunks) // page.samplesperpixel, f"A tile of {path.name}")
                _ = page.decode  # built from the page's tags, while the file is open
            self.properties = {"openslide.mpp-x": _microns(first)}
        self.level_dimensions = [(page.imagewidth, page.imagelength) for page in self._levels]
        self.dimensions, self.level_count = self.level_dimensions[0], len(self._levels)
        self.level_downsamples = [first.imagewidth / page.imagewidth for page in self._levels]
        self._tile = lru_cache(_CACHED_TILES)(self._decoded)

    def read_region(self, corner: Sequence[int], level: int, size: Sequence[int]) -> Image.Image:
        """Read `size` pixels of a level from `corner`, which is in the pixels of level 0."""
        page = self._levels[level]
        left, top = (round(edge / self.level_downsamples[level]) for edge in corner)
        width = page.tilewidth or page.imagewidth
        height = page.tilelength or page.rowsperstrip
        across, down = -(-page.imagewidth // width), -(-page.imagelength // height)
        rows = range(max(0, top // height), min(down, -(-(top + size[1]) // height)))
        columns = range(max(0, left // width), min(across, -(-(left + size[0]) // width)))
        region = Image.new("RGBA", (size[0], size[1]))
        for row, column in product(rows, columns):
            if (pixels := self._tile(level, row * across + column, across * down)) is not None:
                x, y = column * width, row * height
                inside = pixels[: page.imagelength - y, : page.imagewidth - x]
                region.paste(Image.fromarray(inside), (x - left, y - top))
        return region

    def _decoded(self, level: int, index: int, per_plane: int) -> np.ndarray | None:
        """Decode a tile to (H, W, 3), or return None if it was not scanned."""
        page, planes = self._levels[level], []
        separate = page.planarconfig == 2  # each colour has tiles of its own
        with self._path.open("rb") as file:
            for at in range(index, index + per_plane * (3 if separate else 1), per_plane):
                if not page.databytecounts[at]:
                    return None
                file.seek(page.dataoffsets[at])
                content = file.read(min(page.databytecounts[at], self._path.stat().st_size))
                planes.append(page.decode(content, at, jpegtables=page.jpegtables)[0][0])
        return np.concatenate(planes, axis=2)[..., :3]


def _is_rgb(page: Any) -> bool:
    return page.samplesperpixel >= 3 and page.bitspersample == 8


def _is_level(page: Any, first: Any) -> bool:
    """Tell a reduced copy of `first` from the picture of a label, which has another shape."""
    scale = page.imagewidth / first.imagewidth
    return _is_rgb(page) and scale < 1 and abs(first.imagelength * scale - page.imagelength) <= 2


def _microns(page: Any) -> float:
    """Return a pixel's side from the OME metadata or else the TIFF tags, or 0 if unknown."""
    if page.is_ome:
        pixels = ElementTree.fromstring(page.description).find(".//{*}Pixels")
        if pixels is not None and (side := pixels.get("PhysicalSizeX")):
            return float(side) * _MICRONS.get(pixels.get("PhysicalSizeXUnit", "µm"), 0)
    if page.resolutionunit == RESUNIT.NONE or not page.resolution[0]:
        return 0
    return 1 / page.get_resolution(RESUNIT.MICROMETER)[0]
