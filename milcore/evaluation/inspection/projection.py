"""Two-dimensional maps of instances and of bags. The app imports this at launch, so it is light."""

import warnings
from collections.abc import Hashable
from threading import Lock
from weakref import ref

import numpy as np
from cachetools import LRUCache, cached

from milcore.evaluation.run import Run
from milcore.numba_cache import ensure_numba_cache
from milcore.progress import Progress, silent
from milcore.reduction import principal_components, reduce_if_wide

MOST_POINTS = 4000  # on one map: a judgement, between detail and the wait for UMAP
FEWEST_FOR_UMAP = 10  # distinct points
_NEIGHBOURS = 15  # UMAP's default
_CACHED_BYTES = 30_000_000  # of sampled coordinates; a judgement


def _sample_key(run: Run, keep: np.ndarray | None = None) -> Hashable:
    """Make a cache key that runs with the same scaling share, and that keeps no run alive."""
    wanted = b"" if keep is None else keep.tobytes()
    return ref(run.model.scaler_), ref(run.data), run.train.tobytes(), wanted


@cached(LRUCache(_CACHED_BYTES, lambda sample: sample[1].nbytes), _sample_key, Lock())
def sample_instances(run: Run, keep: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Sample up to `MOST_POINTS` training instances: (n, 2) bag and position, and coordinates.

    The (bag, position) rows of `keep` are taken first, up to half of the points. Callers share
    the arrays, and must not change them.
    """
    sizes = run.data.sizes[run.train]
    bag = np.repeat(run.train, sizes)
    position = np.arange(len(bag)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    priority = np.random.default_rng(0).random(len(bag))
    if keep is not None:
        wanted = keep[: MOST_POINTS // 2] @ [sizes.max(), 1]
        priority[np.isin(bag * sizes.max() + position, wanted)] = -1
    ids = np.column_stack([bag, position])[np.sort(np.argsort(priority)[:MOST_POINTS])]
    rows = np.array([run.data.bags[i][j] for i, j in ids])
    return ids, run.model.scaler_.transform([rows]).instances


def pca_map(points: np.ndarray) -> np.ndarray:
    """Project points on their first two principal components."""
    axes = principal_components(points, 2) if np.ptp(points, axis=0).any() else points[:, :0]
    return np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])


def umap_map(points: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Lay out points by UMAP. Equal rows get one place, or UMAP would make a cluster of them.

    The first call in a process compiles UMAP, which can take a minute. Do not call it from two
    threads at once: numba's default threading layer aborts the process.
    """
    distinct, inverse = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) < FEWEST_FOR_UMAP:
        raise ValueError(f"UMAP needs at least {FEWEST_FOR_UMAP} distinct points.")
    progress(0, "Preparing UMAP")
    ensure_numba_cache()
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    distinct = reduce_if_wide(distinct)
    count = min(_NEIGHBOURS, len(distinct) - 1)
    distances, neighbours = NearestNeighbors(n_neighbors=count).fit(distinct).kneighbors(distinct)
    progress(0.3, "Laying out the points")
    with warnings.catch_warnings(action="ignore"):  # of transform, which we never call
        layout = UMAP(
            n_neighbors=count,
            precomputed_knn=(neighbours, distances.astype(np.float32)),
            n_epochs=200,
            min_dist=0.3,
            init=pca_map(distinct),
            random_state=0,
        ).fit_transform(distinct)
    return layout[inverse]
