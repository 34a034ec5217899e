"""New bags against the range of values that a model was trained on."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import streamed
from milcore.data.wording import counted, listed

# These limits are judgements, meant to catch a change of units and not ordinary drift.
_FAR = 3.0  # times the width of training's range, beyond its end
_MOSTLY, _ENOUGH = 0.5, 5  # a feature has moved if this share, in so many bags, is outside


def outside_notes(data: Dataset, extent: np.ndarray | None) -> list[str]:
    """Name the features that lie far outside the (2, p) least and greatest training values.

    Features that were constant in training do not count, since the model learned nothing of them.
    """
    if extent is None:
        return []
    least, most = extent
    width, outside, far_bags = most - least, np.zeros(len(least)), []
    low, high = np.full((2, len(least)), [[np.inf], [-np.inf]])
    far, varied = np.zeros(len(least), dtype=bool), width > 0
    for name, bag in zip(data.bag_ids, streamed(data.bags), strict=True):
        lowest, highest = bag.min(axis=0), bag.max(axis=0)
        low, high = np.minimum(low, lowest), np.maximum(high, highest)
        outside += ((bag < least) | (bag > most)).sum(axis=0)
        if (beyond := varied & (np.maximum(least - lowest, highest - most) > _FAR * width)).any():
            far |= beyond
            far_bags.append(name)
    moved = varied & (outside > _MOSTLY * data.sizes.sum()) & (len(data) >= _ENOUGH)

    def ranges(chosen: np.ndarray) -> str:
        return listed(
            (
                f"{data.feature_names[j][:30]} ({low[j]:.3g} to {high[j]:.3g}; trained on "
                f"{least[j]:.3g} to {most[j]:.3g})"
                for j in np.flatnonzero(chosen)
            ),
            limit=3,
        )

    notes = []
    if far.any():
        notes.append(
            f"Values far outside training's range are in {counted(len(far_bags), 'bag')} "
            f"({listed(far_bags, 3)}): {ranges(far)}. Such predictions are not to be trusted. "
            "Check the units, and any code for a missing value."
        )
    if (moved & ~far).any():
        notes.append(
            f"Most values lie outside training's range for {ranges(moved & ~far)}. The predictions "
            "are not to be trusted. Check the units."
        )
    return notes
