"""Likeness as a quantity of runs. It depends on no model, so all runs of one split share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from milcore.data.dataset import Dataset
from milcore.matching import nearest
from milcore.models.likeness import Likeness
from milcore.models.maps.dense import Mapper, fit_levels
from milcore.models.maps.scorers import likeness_scorer
from milcore.models.quantities import Quantity, Trained
from milcore.models.targets import bags_of_each_class

# Judgements that limit memory and time:
_SPLITS = 3  # of a data set, whose likeness is cached
_PROBES = 4000  # training instances on which the witness class is judged


@dataclass
class Shared:
    """One split's likeness, and what has been computed from it so far."""

    fitted: Likeness
    values: dict[int, np.ndarray] = field(default_factory=dict)
    mapper: Mapper | None = None
    witness_class: int | None = None


_SHARED: WeakKeyDictionary[Dataset, dict[bytes, Shared]] = WeakKeyDictionary()


def shared_likeness(run: Trained) -> Shared:
    """Fit or look up a split's likeness. Other marks make another data set, and key."""
    known, split = _SHARED.get(run.data, {}), run.train.tobytes()
    if split not in known:
        fitted = Shared(Likeness.fit(run.data.subset(run.train)))
        known = _SHARED[run.data] = dict([*known.items(), (split, fitted)][-_SPLITS:])
    return known[split]


def likeness_mapper(run: Trained) -> Mapper:
    """Return what draws likeness pixel by pixel, with levels from the run's training bags."""
    shared = shared_likeness(run)
    if shared.mapper is None:
        scorer, membership = likeness_scorer(shared.fitted), run.data.membership[run.train]
        levels = fit_levels(scorer, run.data, run.train, membership, run.own(run.train))
        shared.mapper = Mapper(scorer, levels)
    return shared.mapper


def witness_class(run: Trained) -> int:
    """Return which of two classes has the witnesses, judged on the run's training bags.

    A witness is nearer to the other bags of its class than to the bags of the other class, on
    average. The other class has only background, which is as near to both.
    """
    shared = shared_likeness(run)
    if shared.witness_class is None:
        reference, membership = shared.fitted.reference, shared.fitted.membership
        chosen = bags_of_each_class(membership, int(_PROBES / reference.sizes.mean()))
        bags, classes = reference.select(reference.rows_of(chosen)), membership[chosen].argmax(1)
        distances = nearest(bags.instances, bags).distance  # 0 to an instance's own bag
        alike = classes[:, None] == classes[bags.owner]
        within = distances.sum(axis=0, where=alike) / (alike.sum(axis=0) - 1).clip(1)
        peaks = np.maximum.reduceat(distances.mean(axis=0, where=~alike) - within, bags.starts)
        shared.witness_class = int(peaks[classes == 1].mean() > peaks[classes == 0].mean())
    return shared.witness_class


def _likeness(run: Any, bags: Sequence[int]) -> list[np.ndarray]:
    if run.trained:
        return run.likeness.values([run.data.bags[i] for i in bags])
    shared = shared_likeness(run)
    fitted, known = shared.fitted, shared.values
    missing = [i for i in bags if i not in known]
    found = fitted.values([run.data.bags[i] for i in missing], run.own(missing))
    known.update(zip(missing, found, strict=True))
    return [known[i] for i in bags]


LIKENESS = Quantity(
    "likeness",
    "Likeness",
    "What looks like the class?",
    "How much each {noun} looks like what the class's training bags share and other bags lack.",
    "any",
    "signed",
    ("unlike the class", "like the class"),
    _likeness,
)
