"""What can be said of single instances, and so be drawn as a map."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from milcore.data.dataset import Dataset


class ScoredInstance(NamedTuple):
    """One instance and its value."""

    bag: int
    instance: int
    value: float


class TrainedModel(Protocol):
    """What a method sees of a run: `model`, fitted on the bags `train` of `data`."""

    data: Dataset
    model: Any
    train: np.ndarray

    def own(self, bags: Iterable[int]) -> np.ndarray:
        """Return each bag's position in `train`, or -1: the `own` that a model takes."""


@dataclass(frozen=True)
class Quantity:
    """A number per instance and class. Pages draw it from this description alone.

    Attributes:
        question: What its map answers.
        reading: How to read that map, with a slot `{noun}` for what an instance is called.
        bags: Whether it exists for "any" bag, or for "training" bags only.
        shape: A "weight" runs from low to high, a "signed" value lies about 0, and an "order"
            counts from 1.
        ends: What low and high values mean.
        values: For some bags of a run, one (n_i, K) array each, NaN where undefined. A quantity
            of training bags is asked for all of them, in the order of `train`.
        if_flat: What to do when a weight is the same everywhere.
    """

    name: str
    title: str
    question: str
    reading: str
    bags: Literal["any", "training"]
    shape: Literal["weight", "signed", "order"]
    ends: tuple[str, str]
    values: Callable[[Any, Sequence[int]], list[np.ndarray]]
    if_flat: str = ""


def _evidence(run: TrainedModel, bags: Sequence[int]) -> list[np.ndarray]:
    return run.model.explain([run.data.bags[i] for i in bags], run.own(bags))


def _activation(run: Any, bags: Sequence[int]) -> list[np.ndarray]:
    return run.mapper.values(run.data, bags, run.own(bags))


def _likeness(run: Any, bags: Sequence[int]) -> list[np.ndarray]:
    return run.likeness_values(bags)


ACTIVATION = Quantity(
    "activation",
    "Activation",
    "Where is it?",
    "Each {noun} is lit if the model responds to it more than to anything in most training bags "
    "without the class.",
    "any",
    "signed",
    ("as in other bags", "the class is here"),
    _activation,
)
EVIDENCE = Quantity(
    "evidence",
    "Evidence",
    "Why this label?",
    "How much each {noun} speaks for the class, or against it, in the model's decision.",
    "any",
    "signed",
    ("against the class", "for the class"),
    _evidence,
)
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
