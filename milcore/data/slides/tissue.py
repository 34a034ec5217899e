"""Find the tiles of a slide that hold tissue."""

import numpy as np
from PIL import Image

from milcore.data.media.slide_files import SlideFile

_SAMPLES = 8  # pixels along the side of a tile, in which tissue is told from glass
_LEAST_TISSUE = 0.25  # of a tile
_COLOURED = 20  # levels between a pixel's brightest channel and its darkest
_DARKER = 30  # levels below the glass
_DIMMEST_GLASS, _BLACK = 200, 25


def tissue_tiles(overview: Image.Image, slide: SlideFile, side: int) -> np.ndarray:
    """(n, 2) x and y of the top left corners, row by row, on a grid of whole tiles.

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
