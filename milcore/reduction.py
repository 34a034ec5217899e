"""PCA of points that are to be plotted in two dimensions."""

import numpy as np

_MOST_FEATURES = 50  # the customary reduction before t-SNE or UMAP


def reduce_if_wide(points: np.ndarray) -> np.ndarray:
    """Reduce wide points to `_MOST_FEATURES` dimensions. Equal rows stay exactly equal."""
    if points.shape[1] <= _MOST_FEATURES:
        return points
    first: dict[bytes, int] = {}
    first_equal = [first.setdefault(row.tobytes(), i) for i, row in enumerate(points)]
    reduced = principal_components(points, _MOST_FEATURES) if len(first) > 1 else points[:, :1]
    return reduced[first_equal]


def principal_components(points: np.ndarray, count: int) -> np.ndarray:
    """Project onto up to `count` principal components."""
    from sklearn.decomposition import PCA

    return PCA(min(count, *points.shape), random_state=0).fit_transform(points)
