"""What each sample is, whom to credit, and the settings that suit it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from milcore.data.dataset import Dataset
from milcore.data.samples import benchmarks, digits, scenes
from milcore.errors import DataError


@dataclass(frozen=True)
class Sample:
    """A sample's description.

    Attributes:
        settings: Estimator parameters, under "m3i" and "milmpc". They were chosen by
            cross-validation on this same sample, so scores with them lean to the high side.
        positive_class: For two classes, the one that witnesses define.
        synthetic: Whether the instances themselves are made by code.
    """

    title: str
    description: str
    credit: str
    settings: dict[str, dict[str, Any]]
    _load: Callable[[], Dataset] = field(repr=False)
    synthetic: bool = False
    positive_class: str | None = None
    needs_extra: bool = False

    @property
    def available(self) -> bool:
        """False while the `samples` extra that holds the data is not installed."""
        return not self.needs_extra or benchmarks.mil_folder() is not None


_DRAWN = "Synthetic pictures, drawn by MIL Explorer."
_MUSK = (
    "Chapman and Jain, UCI Machine Learning Repository, CC BY 4.0. "
    "Introduced by Dietterich, Lathrop and Lozano-Pérez (1997)."
)

SAMPLES = {
    "scenes": Sample(
        "Scenes",
        "120 drawn landscapes, each labelled balloon, beach, cottage or sunflowers. Skies, ground "
        "and decoys such as tents and windmills are shared between the classes, and only a beach "
        "has both sand and water.",
        _DRAWN,
        {"m3i": {"C": 100.0, "margin": 0.3}, "milmpc": {"nc": 10, "C": 100.0}},
        partial(scenes.load, "scenes"),
        synthetic=True,
    ),
    "scenes-multilabel": Sample(
        "Scenes, several labels",
        "120 drawn landscapes, each with one to three of the labels balloon, beach, cottage and "
        "sunflowers. The labels do not say which region shows which.",
        _DRAWN,
        {"m3i": {"C": 100.0, "margin": 0.3}, "milmpc": {"nc": 30, "C": 100.0}},
        partial(scenes.load, "scenes-multilabel"),
        synthetic=True,
    ),
    "digits": Sample(
        "Handwritten digits",
        "120 collages of 8 to 12 real handwritten digits. Half of them hold one to three sevens, "
        "and the label says only whether there is one. No digit is used twice.",
        "Alpaydin and Kaynak, UCI Machine Learning Repository, as shipped with scikit-learn.",
        {"m3i": {"C": 30.0, "margin": 0.3}, "milmpc": {"nc": 30, "C": 10.0}},
        digits.load,
        positive_class=digits.POSITIVE,
    ),
    "musk1": Sample(
        "MUSK1",
        "92 molecules, each a bag of the shapes that it can take, 476 in all. A molecule smells "
        "of musk if at least one of its shapes does.",
        _MUSK,
        {"m3i": {"C": 1000.0, "margin": 0.3}, "milmpc": {"nc": 10, "C": 100.0}},
        partial(benchmarks.load_musk, "musk1"),
        positive_class="musk",
    ),
    "musk2": Sample(
        "MUSK2",
        "102 molecules with 6,598 shapes: the task of MUSK1, with bags of 1 to 1,044 instances.",
        _MUSK,
        {"m3i": {"C": 1000.0, "margin": 0.1}, "milmpc": {"nc": 30, "C": 1000.0}},
        partial(benchmarks.load_musk, "musk2"),
        positive_class="musk",
    ),
    "elephant": Sample(
        "Elephant",
        "200 photographs as bags of segments with 230 features; half show an elephant. The "
        "photographs themselves are not included.",
        "Andrews, Tsochantaridis and Hofmann (2002). Read from the mil package.",
        {"m3i": {"C": 1000.0, "margin": 0.3}, "milmpc": {"nc": 30, "C": 10.0}},
        benchmarks.load_elephant,
        positive_class="elephant",
        needs_extra=True,
    ),
    "corel": Sample(
        "COREL 2000",
        "2,000 photographs in 20 categories, as bags of segments with 9 features of colour, "
        "texture and shape. The photographs themselves are not included.",
        "Chen and Wang (2004); Chen, Bi and Wang (2006). Read from the mil package.",
        {"m3i": {"C": 1000.0, "margin": 0.1}, "milmpc": {"nc": 30, "C": 10.0}},
        benchmarks.load_corel,
        needs_extra=True,
    ),
}


def load_sample(name: str) -> Dataset:
    """A fresh copy of one of the `SAMPLES`.

    >>> load_sample("musk1")
    Dataset('musk1': 92 bags, 476 instances, 166 features, 2 classes)
    """
    if name not in SAMPLES:
        raise DataError(f"There is no sample named {name!r}. Choose from {', '.join(SAMPLES)}.")
    return replace(SAMPLES[name]._load(), name=name)
