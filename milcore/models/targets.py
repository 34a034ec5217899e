"""Labels as a table of which bag has which class."""

import numpy as np
from numpy.typing import ArrayLike

from milcore.errors import DataError


def read_labels(y: ArrayLike | None, n_bags: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the classes, the (N, K) membership, and whether a bag may have several classes."""
    if y is None:
        raise DataError("The bags have no labels, and training needs them.")
    labels = np.asarray(y)
    if labels.ndim not in (1, 2) or len(labels) != n_bags:
        raise DataError(f"There are {n_bags} bags, but the labels have the shape {labels.shape}.")
    if labels.ndim == 2 and labels.shape[1] > 1:
        if not np.isin(labels, (0, 1)).all():
            raise DataError("A matrix of labels may hold only 0 and 1.")
        if (labels == labels[0]).all():
            raise DataError("Every bag has the same labels. Training needs bags that differ.")
        return np.arange(labels.shape[1]), labels.astype(bool), True
    if any(label is None or label != label for label in labels.ravel().tolist()):
        raise DataError("A bag's label is missing. Label that bag or leave it out.")
    classes, codes = np.unique(labels.ravel(), return_inverse=True)
    if len(classes) < 2:
        raise DataError(f"There is only one class, {classes[0]}. Training needs two.")
    if _is_continuous(classes, len(codes)):
        raise DataError(
            f"The label is continuous: {len(classes)} different numbers from {classes[0]} to "
            f"{classes[-1]} among {len(codes)} bags. These methods do no regression. "
            "Cut the measurement into a few classes, such as low and high."
        )
    return classes, codes[:, None] == np.arange(len(classes)), False


def read_groups(groups: ArrayLike | None, n_bags: int) -> np.ndarray | None:
    """Number the bags' groups from 0. Return None if no two bags share a group, or all do."""
    if groups is None:
        return None
    names = np.asarray(groups)
    if names.shape != (n_bags,):
        raise DataError(f"There are {n_bags} bags, but the groups have the shape {names.shape}.")
    codes = np.unique(names.astype(str), return_inverse=True)[1]
    return codes if 0 < codes.max() < n_bags - 1 else None


def _is_continuous(classes: np.ndarray, n_bags: int) -> bool:
    """Tell whether labels are numbers that few bags share. Grades and codes are classes."""
    try:
        values = classes.astype(float)
    except (TypeError, ValueError):
        return False
    if (values % 1 == 0).all():
        return len(values) > max(5, n_bags / 2)
    return len(values) > max(2, min(n_bags / 3, 12))


def bags_of_each_class(membership: np.ndarray, count: int) -> np.ndarray:
    """Draw about `count` bags at random, ascending, with the classes as even as may be."""
    if len(membership) <= count:
        return np.arange(len(membership))
    order = np.random.default_rng(0).permutation(len(membership))
    sides = np.column_stack([membership, ~membership.any(axis=1)])[order]
    turn = np.where(sides, sides.cumsum(axis=0), len(order)).min(axis=1)
    return np.sort(order[np.argsort(turn, kind="stable")[: max(count, 2 * sides.shape[1])]])
