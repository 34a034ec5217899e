"""Symmetric matrices as vectors of their upper triangle, with inner products kept."""

from functools import lru_cache
from math import isqrt

import numpy as np
from scipy.linalg import lapack


def pack(matrices: np.ndarray) -> np.ndarray:
    """Flatten (..., p, p) to (..., p (p + 1) / 2), so that `pack(a) @ pack(b)` is <a, b>."""
    upper, weight, _ = _layout(matrices.shape[-1])
    flat = matrices.reshape(*matrices.shape[:-2], -1).take(upper, axis=-1)
    flat *= weight.astype(flat.dtype)
    return flat


def unpack(vector: np.ndarray) -> np.ndarray:
    _, weight, slots = _layout(isqrt(2 * len(vector)))
    return (vector / weight).take(slots)


def nearest_psd(vector: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Project a packed symmetric matrix onto those with no eigenvalue below `floor`."""
    matrix = unpack(vector)
    matrix.flat[:: len(matrix) + 1] -= floor
    if lapack.dpotrf(matrix)[1] == 0:  # a Cholesky factor exists, at a tenth of eigh's cost
        return vector
    values, vectors = np.linalg.eigh(matrix)
    negative = vectors[:, values < 0]
    return vector - pack((negative * values[values < 0]) @ negative.T)


def root(metric: np.ndarray) -> np.ndarray:
    """Find L with `L @ L.T == metric`: Euclidean distance after mapping by L is the metric's."""
    factor, failed = lapack.dpotrf(metric, lower=True)
    if not failed:
        return factor
    values, vectors = np.linalg.eigh(metric)
    return vectors * np.sqrt(values.clip(0))


@lru_cache(maxsize=8)
def _layout(p: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = np.triu_indices(p)
    slots = np.empty((p, p), dtype=np.intp)
    slots[rows, columns] = slots[columns, rows] = np.arange(len(rows))
    return rows * p + columns, np.where(rows == columns, 1, np.sqrt(2)), slots
