"""Cut a picture into regions. A region map gives each pixel's region, counted from 0, or -1."""

import math

import numpy as np
from PIL import Image, ImageFilter

from milcore.data.images.colour import to_lab
from milcore.data.images.edges import upsample_labels

DEFAULT_REGIONS, MAX_REGIONS = 20, 1024  # of one image. Both are judgements
TOKEN_SIDE = 8  # pixels of a region map along one DINOv2 token

_BLANK_SHARE = 0.9  # of bare pixels, from which a region is blank; a judgement
# Some groups are a stray token or two, so there are more groups than regions were asked for. With
# 20 groups a platelet often shares one, and more than 24 gained nothing.
_GROUPS_PER_REGION = 1.2
_COMPACTNESS = 22  # the difference in CIELAB that weighs as much as one region's width


def working_side(n_regions: int) -> int:
    """Choose a region map's longer side: small for speed, yet with enough pixels per region."""
    return max(160, 16 * math.isqrt(n_regions))


def slic_regions(picture: Image.Image, n_regions: int) -> np.ndarray:
    """Cut about `n_regions` connected patches of similar colour (Achanta and others, 2012)."""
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
    """Cut the picture into about `n_regions` equal, nearly square cells, in reading order."""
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


def token_clusters(tokens: np.ndarray, n_regions: int) -> np.ndarray:
    """Group (rows, columns, p) tokens by average linkage, and return each one's group.

    A group need not be connected, so a repeated background takes few groups, and a small thing
    that is unlike the rest of its picture keeps one to itself.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    flat = tokens.reshape(-1, tokens.shape[2])
    products = flat @ flat.T
    squared = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    tree = linkage(squareform(np.sqrt(squared.clip(0)), checks=False), "average")
    groups = fcluster(tree, round(n_regions * _GROUPS_PER_REGION), "maxclust")
    return groups.reshape(tokens.shape[:2]) - 1


def cluster_regions(picture: Image.Image, clusters: np.ndarray) -> np.ndarray:
    """Draw groups of tokens as regions whose borders follow the picture's edges."""
    region_map = upsample_labels(clusters, picture, TOKEN_SIDE)
    while len(lost := np.setdiff1d(clusters, region_map)):  # they get their tokens' squares back
        squares = clusters.repeat(TOKEN_SIDE, axis=0).repeat(TOKEN_SIDE, axis=1)
        region_map = np.where(np.isin(squares, lost), squares, region_map)
    return region_map


def token_areas(region_map: np.ndarray, shape: tuple[int, int], count: int) -> np.ndarray:
    """Return the (count, t) area that each region shares with each of a grid of t tokens.

    A whole token has the area `TOKEN_SIDE` squared.
    """
    rows, columns = shape
    size = (columns * TOKEN_SIDE, rows * TOKEN_SIDE)
    regions = Image.fromarray(region_map.astype(np.int32)).resize(size, Image.Resampling.NEAREST)
    y, x = np.ogrid[: size[1], : size[0]]
    pairs = (np.asarray(regions) + 1) * rows * columns + y // TOKEN_SIDE * columns + x // TOKEN_SIDE
    areas = np.bincount(pairs.ravel(), minlength=(count + 1) * rows * columns)
    return areas.reshape(count + 1, -1)[1:].astype(np.float32)


def drop_blank_regions(picture: Image.Image, region_map: np.ndarray) -> np.ndarray:
    """Put -1 over regions of bare white or black, such as paper, glass or a border."""
    pixels = np.asarray(picture)
    darkest, brightest = pixels.min(axis=2), pixels.max(axis=2)
    bare = ((darkest > 215) & (brightest - darkest < 16)) | (brightest < 16)
    kept = region_means(region_map, bare[None])[:, 0] < _BLANK_SHARE
    return np.where(kept, np.cumsum(kept) - 1, -1)[region_map]


def region_means(region_map: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Return the (n, c) mean over each region of (c, H, W) layers."""
    bins = region_map.ravel().astype(np.intp) + 1
    runs = np.flatnonzero(np.diff(bins, prepend=-1))  # summing runs of pixels first is far quicker
    run_sums = np.add.reduceat(layers.reshape(len(layers), -1), runs, axis=1, dtype=np.float32)
    sums = np.stack([np.bincount(bins[runs], layer)[1:] for layer in run_sums], axis=1)
    return sums / np.bincount(bins)[1:, None]
