"""The one split into training and held-out bags behind the app's pages."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.labels import given_test_bags
from milcore.evaluation.groups import divides_a_group, split_units, unit_counts
from milcore.models.method import Control

SPLIT_CONTROLS = (
    Control(
        "share",
        "Held out",
        "The share of bags kept out of training, to test on. Groups stay together.",
        (0.0, 0.1, 0.2, 0.25, 0.33, 0.5),
        "{:.0%}".format,
        url="held_out",
    ),
    Control("seed", "Split", "Another number holds out other bags.", tuple(range(10)), url="split"),
)


def has_own_split(data: Dataset) -> bool:
    """Tell whether the data names its test bags, so that `SPLIT_CONTROLS` do nothing."""
    return given_test_bags(data.folds) is not None


def holdout(data: Dataset, share: float = 0.25, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the training and held-out bags: the data's own split, if any.

    Otherwise about `share` of each class's bags are held out. A group stays on one side, and so
    does each of the data's own folds.
    """
    held = given_test_bags(data.folds)
    if held is None:
        held = np.zeros(len(data), dtype=bool)
        if data.folds is not None and share > 0:
            fold = np.unique_inverse(data.folds)[1]
            held = draw_held_out(data, fold, max(share, 1 / (fold.max() + 1)), seed)
        if not held.any() or divides_a_group(data, ~held, held):
            held = draw_held_out(data, split_units(data), share, seed)
    return np.flatnonzero(~held), np.flatnonzero(held)


def draw_held_out(data: Dataset, unit: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Draw about `share` of each class's bags, in whole units, as (N,) booleans.

    Every class keeps two other bags if it has them, so from very small data none may be drawn.
    """
    counts = unit_counts(data, unit)
    total = counts.sum(axis=0)
    held, taken = np.zeros(len(counts), dtype=bool), np.zeros_like(total)
    for u in np.random.default_rng(seed).permutation(len(counts)):
        after = taken + counts[u]
        closer = np.square(after - share * total).sum() < np.square(taken - share * total).sum()
        if closer and (total - after >= np.minimum(total, 2)).all():
            held[u], taken = True, after
    return held[unit]
