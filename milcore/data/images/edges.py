"""A coarse map, redrawn with the edges of its picture."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageFilter

from milcore.data.images.colour import to_lab

# These were set on the photographs and masks of msrc8.
SIDE, _CELL = 320, 4  # pixels along the result's longer side, and along a cell
_REACH, _STEP = 9, 3  # values spread to cells up to this far away, taken in such steps
_COLOUR = 6.0  # the difference in CIELAB at which they begin to stop
_ROUNDS, _KEPT = 3, 0.15  # each round keeps this share of the coarse map


def upsample_map(coarse: np.ndarray, picture: Image.Image, spread: float = 1.0) -> np.ndarray:
    """Redraw a map of any size that covers `picture`, as float32 with about `SIDE` pixels a side.

    Values first spread between nearby cells of similar colour, which fills large objects and would
    wash out small ones: `spread` is how much, from 0 to 1. Each pixel then takes the values of the
    cells around it that have its colour (joint bilateral upsampling; Kopf and others, 2007).
    """
    columns, rows = (max(1, round(SIDE / _CELL * s / max(picture.size))) for s in picture.size)
    fine = picture.resize((columns * _CELL, rows * _CELL), Image.Resampling.BILINEAR)
    cells = to_lab(fine.reduce(_CELL)).astype(np.float32)
    values = resize_map(coarse, (columns, rows))
    if spread:
        values += spread * (_diffuse(values, cells) - values)
    weights = _neighbour_weights(fine, cells)
    result = np.einsum("abyxij,abij->yxij", weights, _around(values, 1, 1))
    return _as_picture(result / weights.sum(axis=(0, 1)))


def upsample_labels(labels: np.ndarray, picture: Image.Image, cell: int) -> np.ndarray:
    """Enlarge a grid of labels `cell` times. Each pixel takes a vote of the nine cells around."""
    rows, columns = labels.shape
    fine = picture.resize((columns * cell, rows * cell), Image.Resampling.BILINEAR)
    fine = fine.filter(ImageFilter.GaussianBlur(1))  # or texture would fray the borders
    weights = _neighbour_weights(fine, to_lab(fine.reduce(cell)).astype(np.float32))
    weights = weights.reshape(9, cell * cell, -1).transpose(2, 1, 0)
    candidates = _around(labels, 1, 1).reshape(9, -1).T
    same = (candidates[:, :, None] == candidates[:, None]).astype(np.float32)
    # Rare labels count more, so a lone cell survives unless its label has many others elsewhere.
    votes = weights @ same / np.cbrt(np.bincount(labels.ravel()))[candidates][:, None]
    winners = np.take_along_axis(candidates, votes.argmax(axis=2), axis=1)
    return _as_picture(winners.T.reshape(cell, cell, rows, columns))


def _diffuse(start: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Spread (H, W) values between nearby cells whose (3, H, W) colours are similar."""
    offsets = np.arange(-_REACH, _REACH + 1, _STEP, dtype=np.float32)
    weights = _alike(_around(cells, _REACH, _STEP), cells[:, None, None], _COLOUR)
    weights *= np.exp(-np.add.outer(offsets**2, offsets**2) / _REACH**2)[..., None, None]
    weights /= weights.sum(axis=(0, 1))
    values = start
    for _ in range(_ROUNDS):
        averaged = np.einsum("abij,abij->ij", weights, _around(values, _REACH, _STEP))
        values = _KEPT * start + (1 - _KEPT) * averaged
    return values


def _neighbour_weights(fine: Image.Image, cells: np.ndarray) -> np.ndarray:
    """Weigh the nine cells around each pixel by their nearness to it, in place and in colour.

    The axes are the neighbouring cell (a, b), the pixel within its cell (y, x) and the cell (i, j).
    """
    _, rows, columns = cells.shape
    cell = fine.width // columns
    pixels = to_lab(fine).astype(np.float32).reshape(3, rows, cell, columns, cell)
    pixels = np.ascontiguousarray(pixels.transpose(0, 2, 4, 1, 3))[:, None, None]
    apart = np.subtract.outer(np.arange(-1, 2), (np.arange(cell) + 0.5) / cell - 0.5)
    near = np.exp(-(apart**2), dtype=np.float32)
    weights = _alike(_around(cells, 1, 1)[:, :, :, None, None], pixels, 2 * _COLOUR) + 1e-3
    return weights * np.einsum("ay,bx->abyx", near, near)[..., None, None]


def _as_picture(blocks: np.ndarray) -> np.ndarray:
    """Lay out values with the axes (y, x, i, j) of `_neighbour_weights` as one (H, W) map."""
    return blocks.transpose(2, 0, 3, 1).reshape(len(blocks) * blocks.shape[2], -1)


def resize_map(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize an (H, W) map, as float32."""
    layer = Image.fromarray(values.astype(np.float32))
    return np.array(layer.resize(size, Image.Resampling.BILINEAR))


def _around(layers: np.ndarray, reach: int, step: int) -> np.ndarray:
    """Shift (..., H, W) layers by each offset up to `reach`, giving (..., a, b, H, W)."""
    padded = np.pad(layers, [(0, 0)] * (layers.ndim - 2) + [(reach, reach)] * 2, mode="edge")
    return sliding_window_view(padded, layers.shape[-2:], axis=(-2, -1))[..., ::step, ::step, :, :]


def _alike(these: np.ndarray, those: np.ndarray, width: float) -> np.ndarray:
    """Weigh colours from 1, if equal, to 0. The first axis of each is CIELAB."""
    distance = sum(np.square(this - that) for this, that in zip(these, those, strict=True))
    return np.exp(distance * np.float32(-0.5 / width**2))
