"""Distances of training bags to super-bags that were weighted without them, for calibration."""

from collections.abc import Iterator

import numpy as np

from milcore.models.calibration import inner_folds
from milcore.models.m3i.steps import Steps
from milcore.progress import Progress, portion

_FOLDS, _ENOUGH_BAGS = 3, 75
_GAP = 0.03  # a rough optimum gives scores of the right size


def held_out_distances(
    steps: Steps, learns: bool, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Per inner fold, (N,) which bags are held out, and the (N, K) distances of all.

    Only the weight step is repeated, if the variant `learns` weights, and on the first matches.
    Nothing is matched again, and the metric step, which saw every bag, plays no part.
    """
    problem, scored = steps.problem, 0
    training = problem.training
    folds = inner_folds(
        training.membership, problem.distances(problem.start).sum(axis=1), _FOLDS, training.groups
    )
    for fold in range(_FOLDS):
        held = folds == fold
        if not held.any() or np.min(scored) >= _ENOUGH_BAGS / training.membership.shape[1] * 2:
            return
        inner = problem.without(held)
        state = inner.start
        if learns and len(inner.margins):
            rough = Steps(inner, steps.C, steps.margin, steps.shrinkage)
            state, _ = rough.weights(state, portion(progress, fold, _FOLDS, "Calibrating"), _GAP)
        scored += training.membership[held].sum(axis=0)
        yield held, np.where(inner.defined, inner.distances(state), np.inf)
