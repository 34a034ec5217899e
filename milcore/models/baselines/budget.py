"""Keeps the baselines whose cost grows with the square of the instances affordable."""

import numpy as np

from milcore.bags import Bags
from milcore.models.base import spread_out


def within_budget(bags: Bags, budget: int) -> Bags:
    """Subsample the largest bags until `budget` instances are left, or one in each bag."""
    caps = np.arange(1, min(bags.sizes.max(), budget) + 1)
    totals = np.cumsum(len(bags) - np.searchsorted(np.sort(bags.sizes), caps))
    return bags.select(np.flatnonzero(spread_out(bags, max(1, int((totals <= budget).sum())))))
