"""Gather the rows of a flat array into bags."""

import numpy as np


def first_met(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct ids in the order first met, and each row's position among them."""
    distinct, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order], np.argsort(order)[inverse]


def split_by(codes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Split rows into those whose code is 0, those whose code is 1, and so on, in order."""
    if (np.diff(codes) < 0).any():
        rows = rows[np.argsort(codes, kind="stable")]
    return np.split(rows, np.cumsum(np.bincount(codes))[:-1])
