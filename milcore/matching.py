"""The nearest-neighbour kernel that both methods share."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from milcore.bags import Bags, release
from milcore.progress import Progress, silent

# These affect only speed.
_BLOCK_ROWS, _BLOCK_QUERIES = 1024, 2048  # a block of products that stays in the cache
_SMALL_BAG = 128  # up to this size a bag's positions fit a byte, and whole rows compare fastest
COMPILED_PAIRS = 2e8  # of query and instance, from which the compiled search is quicker
_COMPILED_VALUES = 500_000  # products in one block of the compiled search
_THREADED_INSTANCES = 15_000  # from which BLAS may use several threads


class Neighbours(NamedTuple):
    """For N bags and q queries: (N, q) position in the bag, and (N, q) squared distance."""

    position: np.ndarray
    distance: np.ndarray


def nearest(queries: np.ndarray, bags: Bags, progress: Progress = silent) -> Neighbours:
    """Find each query's Euclidean nearest instance in each bag; the first of equally near ones.

    For a Mahalanobis distance, map both sides by a square root of the metric. Distances come
    from |q|^2 - 2 q.x + |x|^2 in the precision of the input, so centre the data first.
    """
    dtype = bags.instances.dtype
    position = np.empty((len(bags), len(queries)), np.min_scalar_type(bags.sizes.max() - 1))
    distance = np.empty(position.shape, dtype)
    # One more column on each side lets a single product give |x|^2 - 2 q.x.
    right = np.hstack([-2 * queries, np.ones((len(queries), 1))], dtype=dtype)
    lengths = np.einsum("ij,ij->i", queries, queries).astype(dtype)
    if len(queries) * len(bags.instances) >= COMPILED_PAIRS:
        _search_compiled(right, lengths, bags, Neighbours(position, distance), progress)
        return Neighbours(position, distance)
    done = 0
    for group, rows in bags.blocks(_BLOCK_ROWS):
        progress(done / len(bags.instances), "Matching instances")
        done += rows.size
        instances = bags.instances[rows.T.ravel() if rows.shape[1] <= _SMALL_BAG else rows.ravel()]
        left = np.hstack([instances, np.einsum("ij,ij->i", instances, instances)[:, None]])
        release(bags.instances)
        least_of = _least_in_small if rows.shape[1] <= _SMALL_BAG else _least_in_large
        step = int(np.clip(2 * _BLOCK_ROWS * _BLOCK_QUERIES // rows.size, 16, _BLOCK_QUERIES))
        for first in range(0, len(queries), step):
            part = slice(first, first + step)
            position[group, part], least = least_of(left, right[part], len(group))
            least += lengths[part]
            distance[group, part] = np.maximum(least, 0, out=least)
    return Neighbours(position, distance)


def _search_compiled(
    right: np.ndarray, lengths: np.ndarray, bags: Bags, found: Neighbours, progress: Progress
) -> None:
    """Fill `found`, sharing runs of whole bags among as many threads as BLAS would use."""
    from milcore.matching_compiled import least_per_bag  # importing numba takes a second

    def search(run: tuple[int, int]) -> int:
        group = slice(*run)
        sizes, start = bags.sizes[group], bags.starts[run[0]]
        instances = bags.instances[start : start + sizes.sum()]
        left = np.hstack([instances, np.einsum("ij,ij->i", instances, instances)[:, None]])
        release(instances)
        step = max(64, _COMPILED_VALUES // len(left))
        room = np.empty(len(left) * min(step, len(right)), left.dtype)
        for first in range(0, len(right), step):
            part = right[first : first + step]
            products = room[: len(left) * len(part)].reshape(len(left), -1)
            np.matmul(left, part.T, out=products)
            outputs = found.position[group], found.distance[group]
            least_per_bag(products, lengths[first : first + step], sizes, first, *outputs)
        return start + len(left)

    cuts = np.flatnonzero(np.diff(bags.starts // _BLOCK_ROWS, prepend=-1, append=-1))
    blas = _thread_pools().select(user_api="blas")
    pool = ThreadPoolExecutor(max((one["num_threads"] for one in blas.info()), default=1))
    with blas.limit(limits=1):
        try:
            for done in pool.map(search, pairwise(cuts.tolist())):
                progress(done / len(bags.instances), "Matching instances")
        finally:
            pool.shutdown(cancel_futures=True)


def _least_in_small(left: np.ndarray, right: np.ndarray, n_bags: int) -> tuple[np.ndarray, ...]:
    """Take each bag's minimum. `left` has every bag's first instance, then every second, etc."""
    products = (left @ right.T).reshape(-1, n_bags, len(right))
    least = products.min(axis=0)
    # argmin is slow along a short or an outer axis. Marking each hit with a countdown is not.
    hits = (products == least).view(np.uint8)
    hits *= np.arange(len(products), 0, -1, dtype=np.uint8)[:, None, None]
    return len(products) - hits.max(axis=0), least


def _least_in_large(left: np.ndarray, right: np.ndarray, n_bags: int) -> tuple[np.ndarray, ...]:
    """Take each bag's minimum. `left` has one bag after another."""
    products = (right @ left.T).reshape(len(right), n_bags, -1)
    position = products.argmin(axis=2)
    return position.T, np.take_along_axis(products, position[..., None], 2)[..., 0].T


def closeness(points: np.ndarray, centres: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return the (q, c) max(0, limit - squared distance) of each point and centre, in float32."""
    # With two more columns, one product gives limit - |c|^2 + 2 c.x - |x|^2.
    left = np.column_stack([points, np.ones(len(points)), np.square(points).sum(axis=1)])
    offsets = limits - np.square(centres).sum(axis=1)
    right = np.column_stack([2 * centres, offsets, -np.ones(len(centres))])
    values: np.ndarray = left.astype(np.float32) @ right.astype(np.float32).T
    return np.maximum(values, 0, out=values)


def farthest_points(bags: Bags, limit: int | None) -> np.ndarray:
    """Mark up to `limit` instances per bag, each the farthest from those marked before it.

    Unlike a random sample, this keeps a rare kind of instance, which a witness often is.
    """
    if limit is None:
        return np.ones(len(bags.instances), dtype=bool)
    marked = (bags.sizes <= limit)[bags.owner]
    for i in np.flatnonzero(bags.sizes > limit).tolist():
        bag = np.array(bags[i])
        release(bags.instances)
        lengths = np.einsum("ij,ij->i", bag, bag)
        latest = (lengths - 2 * (bag @ bag.mean(axis=0))).argmin()  # the most central comes first
        gap = np.full(len(bag), np.inf)
        for _ in range(limit):
            marked[bags.starts[i] + latest] = True
            gap = np.minimum(gap, lengths - 2 * (bag @ bag[latest]) + lengths[latest])
            gap[latest] = -np.inf
            latest = gap.argmax()
    return marked


def threads_for(n_instances: int) -> AbstractContextManager[object]:
    """Limit BLAS to one thread for small work, which more threads only slow down."""
    limit = 1 if n_instances < _THREADED_INSTANCES else None
    return _thread_pools().limit(limits=limit, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
