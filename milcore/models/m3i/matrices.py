"""The symmetric matrices of the metric step: the metrics, and each bag's scatter of matches.

Both are packed as vectors of their upper triangle, so that a C2B distance is their dot product.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import isqrt

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csc_array

from milcore.bags import Bags, release
from milcore.progress import Progress, silent

_BLOCK_VALUES = 250_000  # computed at once, within the processor's cache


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


def metric_root(metric: np.ndarray) -> np.ndarray:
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


def scatter_matrices(
    super_bag: np.ndarray,
    weights: np.ndarray,
    bags: Bags,
    position: np.ndarray,
    progress: Progress = silent,
) -> np.ndarray:
    """Pack, per bag, S = sum_j w_j (s_j - x)(s_j - x)', so that eq. 5 is <M, S>.

    `position` is (N, m): the instance x of each bag that each s_j is matched to. Expanding the
    square gives a term common to all bags and one outer product per instance, not per match:

        S = sum_j w_j s_j s_j' + sym sum_x x (c_x x - 2 t_x)'

    where c_x and t_x sum w_j and w_j s_j over the matches of x.
    """
    p = super_bag.shape[1]
    packed = np.empty((len(bags), p * (p + 1) // 2), super_bag.dtype)
    for group, x, u in _pairs(super_bag, weights, bags, position, progress):
        half = x.mT @ u
        packed[group] = pack(half + half.mT)
    packed += pack((super_bag.T * weights.astype(super_bag.dtype)) @ super_bag)
    return packed


def scatter_diagonals(
    super_bag: np.ndarray, weights: np.ndarray, bags: Bags, position: np.ndarray
) -> np.ndarray:
    """Return the (N, p) diagonals of S: each feature's part in a Euclidean eq. 5."""
    parts = np.tile(weights @ np.square(super_bag), (len(bags), 1))
    for group, x, u in _pairs(super_bag, weights, bags, position, silent):
        parts[group] += 2 * (x * u).sum(axis=1)
    return parts


def _pairs(
    super_bag: np.ndarray, weights: np.ndarray, bags: Bags, position: np.ndarray, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield groups of b equally large bags, with their (b, size, p) x and c_x x / 2 - t_x."""
    (m, p), dtype = super_bag.shape, super_bag.dtype
    weighted = np.column_stack([super_bag, np.ones(m, dtype)]) * weights.astype(dtype)[:, None]
    smallest = int(bags.sizes.min())
    bags_per_block = max(1, _BLOCK_VALUES // max(m, p * p, p * smallest))
    done = 0
    for group, rows in bags.blocks(bags_per_block * smallest):
        progress(done / len(bags), "Summing matches")
        done += len(group)
        matched = position[group].T + np.arange(0, rows.size, rows.shape[1], dtype=np.int32)
        columns = np.arange(0, matched.size + 1, len(group), dtype=np.int32)
        ones = np.ones(matched.size, dtype)
        matches = csc_array((ones, matched.ravel(), columns), shape=(rows.size, m))
        sums = (matches @ weighted).reshape(*rows.shape, p + 1)
        x = bags.instances[rows]
        release(bags.instances)
        yield group, x, sums[..., p:] * x / 2 - sums[..., :p]
