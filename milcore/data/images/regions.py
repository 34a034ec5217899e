"""Cut a picture into regions. A region map gives each pixel's region, counted from 0, or -1."""

import math

import numpy as np
from PIL import Image, ImageFilter

from milcore.data.images.colour import to_lab

DEFAULT_REGIONS = 20
MAX_REGIONS = 1024

_BLANK_SHARE = 0.9
_COMPACTNESS = 22  # the difference in CIELAB that weighs as much as one region's width


def working_side(n_regions: int) -> int:
    """The longer side of a region map: small for speed, yet with enough pixels in each region."""
    return max(160, 16 * math.isqrt(n_regions))


def slic_regions(picture: Image.Image, n_regions: int) -> np.ndarray:
    """About `n_regions` connected patches of similar colour (Achanta and others, 2012)."""
    from skimage.segmentation import slic

    lab = to_lab(picture.filter(ImageFilter.SMOOTH))
    return slic(
        lab,
        n_regions,
        compactness=_COMPACTNESS / max(float(np.ptp(lab)), 1),  # slic rescales values to [0, 1]
        max_num_iter=5,
        convert2lab=False,
        min_size_factor=0.25,
        start_label=0,
        channel_axis=0,
    )


def grid_regions(picture: Image.Image, n_regions: int) -> np.ndarray:
    """About `n_regions` equal, nearly square cells that cover the picture, in reading order."""
    width, height = picture.size
    short, long = sorted(picture.size)
    if math.isqrt(n_regions) ** 2 == n_regions and long < 2 * short:
        across = along = math.isqrt(n_regions)  # whoever asks for 16 cells expects 4 by 4
    else:
        across = max(1, round(math.sqrt(n_regions * short / long)))
        along = round(n_regions / across)
    rows, columns = (across, along) if width >= height else (along, across)
    rows, columns = min(rows, height), min(columns, width)
    row = (2 * np.arange(height) + 1) * rows // (2 * height)
    column = (2 * np.arange(width) + 1) * columns // (2 * width)
    return row[:, None] * columns + column


CUTTERS = {"slic": slic_regions, "grid": grid_regions}


def without_blank(picture: Image.Image, region_map: np.ndarray) -> np.ndarray:
    """The map with -1 over regions of bare white or black, such as paper, glass or a border."""
    pixels = np.asarray(picture)
    darkest, brightest = pixels.min(axis=2), pixels.max(axis=2)
    bare = ((darkest > 215) & (brightest - darkest < 16)) | (brightest < 16)
    kept = region_means(region_map, bare[None])[:, 0] < _BLANK_SHARE
    return np.where(kept, np.cumsum(kept) - 1, -1)[region_map]


def region_means(region_map: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """(n, c) mean over each region of (c, H, W) layers."""
    bins = region_map.ravel().astype(np.intp) + 1
    runs = np.flatnonzero(np.diff(bins, prepend=-1))  # summing runs of pixels first is far quicker
    run_sums = np.add.reduceat(layers.reshape(len(layers), -1), runs, axis=1, dtype=np.float32)
    sums = np.stack([np.bincount(bins[runs], layer)[1:] for layer in run_sums], axis=1)
    return sums / np.bincount(bins)[1:, None]
