"""Collages of real handwritten digits, in which the witnesses are known."""

import numpy as np
from PIL import Image, ImageOps

from milcore.data.dataset import Dataset
from milcore.data.images.decoding import encode
from milcore.data.images.region_pictures import RegionPictures

POSITIVE, NEGATIVE = "with a 7", "no 7"

_WITNESS, _BAGS = 7, 120  # the digit that makes a collage positive, and how many are made
_ROWS, _COLUMNS, _CELL = 3, 4, 12  # a cell is a digit of 8 pixels and its margin
_SHOWN_SIZE = (384, 288)  # pixels


def load() -> Dataset:
    """Make bags of which every other holds one to three sevens, whatever its size."""
    from sklearn.datasets import load_digits

    pixels, digit = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    witnesses = iter(rng.permutation(np.flatnonzero(digit == _WITNESS)))
    others = iter(rng.permutation(np.flatnonzero(digit != _WITNESS)))
    positive = np.arange(_BAGS) % 2 == 0
    counts = rng.integers(1, 4, _BAGS) * positive
    members = [
        rng.permutation([next(witnesses if j < count else others) for j in range(size)])
        for size, count in zip(rng.integers(8, _ROWS * _COLUMNS + 1, _BAGS), counts, strict=True)
    ]
    images, maps = zip(*(_collage(pixels[rows]) for rows in members), strict=True)
    return Dataset(
        bags=[pixels[rows] for rows in members],
        y=np.where(positive, POSITIVE, NEGATIVE),
        bag_ids=[f"collage {i + 1:03}" for i in range(_BAGS)],
        class_names=[NEGATIVE, POSITIVE],
        feature_names=[f"row {r + 1}, column {c + 1}" for r, c in np.ndindex(8, 8)],
        instance_names=[[f"{digit[row]} (#{row})" for row in rows] for rows in members],
        # No digit is a witness of there being no seven, so that column is unknown.
        instance_truth=[
            np.column_stack([np.full(len(rows), np.nan), digit[rows] == _WITNESS])
            for rows in members
        ],
        pictures=RegionPictures(images, maps, [_SHOWN_SIZE] * _BAGS),
    )


def _collage(bag: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Draw the digits in reading order as ink on paper, and return the cell of each."""
    cells = np.zeros((_ROWS * _COLUMNS, _CELL, _CELL))
    cells[: len(bag), 2:-2, 2:-2] = bag.reshape(-1, 8, 8) * 255 / 16
    ink = cells.reshape(_ROWS, _COLUMNS, _CELL, _CELL).swapaxes(1, 2).reshape(_ROWS * _CELL, -1)
    picture = ImageOps.colorize(Image.fromarray(ink.astype(np.uint8)), "#fbf8f1", "#1c2340")
    grid = np.arange(_ROWS * _COLUMNS).reshape(_ROWS, _COLUMNS)
    return encode(picture, "PNG"), np.where(grid < len(bag), grid, -1)
