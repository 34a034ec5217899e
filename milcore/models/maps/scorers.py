"""The two scores that maps are drawn from: a fitted model's activation, and likeness."""

from typing import Any

import numpy as np
from scipy.special import expit

from milcore.matching import threads_for
from milcore.models.likeness import Likeness
from milcore.models.maps.dense import Scorer
from milcore.models.registry import method_of

# The slope of the sigmoid that turns the marks' standardised regression into a factor. At 1, a
# strong distractor stays lit.
_STEEPNESS = 2
_BLOCK = 512  # vectors that are scored at once, so that their distances stay in the CPU's cache


def activation_scorer(model: Any) -> Scorer:
    """Score by the method's `activation`, which the "is" and "is not" marks can double or undo."""
    activation, scaler, guidance = method_of(model).activation, model.scaler_, model.guidance_
    assert activation is not None
    at = activation(model)

    def scores(features: np.ndarray, own: int) -> np.ndarray:
        points = scaler.transform([features], np.array([own])).instances
        with threads_for(_BLOCK):
            blocks = range(0, len(points), _BLOCK)
            found = np.vstack([at(points[first : first + _BLOCK], own) for first in blocks])
        if guidance is None:
            return found
        factors = 2 * expit(_STEEPNESS * guidance.shift(points))
        return found * factors * ~guidance.ignored(points)[:, None]

    def ignored(features: np.ndarray) -> np.ndarray:
        if guidance is None:
            return np.zeros(len(features), dtype=bool)
        return guidance.ignored(scaler.transform([features]).instances)

    return Scorer(scores, ignored)


def likeness_scorer(likeness: Likeness) -> Scorer:
    """Score by likeness, where it is for the class."""
    return Scorer(lambda bag, own: likeness.values([bag], [own])[0].clip(0), likeness.ignored)
