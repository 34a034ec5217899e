"""A claim of one of the papers: the experiment that tests it, and what its numbers allow."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import plotly.graph_objects as go

from milcore.data.dataset import Dataset
from milcore.data.samples import SAMPLES
from milcore.export.multi_dataset import TextTable
from milcore.progress import Progress

Ruling = Literal["Holds", "Mixed", "Not shown", "Contradicted"]
Results = Mapping[str, Any]  # what `measure` gave, by the title of each sample


class ClaimResult(NamedTuple):
    ruling: Ruling
    text: str
    sheet: TextTable
    figure: go.Figure | None = None


@dataclass(frozen=True)
class PaperClaim(ABC):
    """One claim, and the experiment that tests it.

    Attributes:
        name: What the address calls it.
        paper: "M3I" or "MILMPC".
        says: The claim, in our words.
        test: The experiment.
        wanted: The samples that it runs on, if they are installed.
    """

    name: str
    paper: str
    title: str
    says: str
    test: str
    wanted: tuple[str, ...]

    @property
    def samples(self) -> list[str]:
        return [name for name in self.wanted if SAMPLES[name].available]

    @abstractmethod
    def models(self) -> Mapping[str, Any]:
        """Build the experiment's unfitted estimators, by name."""

    @abstractmethod
    def seconds(self, data: Dataset) -> float:
        """Estimate how long `measure` takes."""

    @abstractmethod
    def measure(self, data: Dataset, progress: Progress) -> Any:
        """Run the experiment on one sample, and return JSON values."""

    @abstractmethod
    def judge(self, results: Results) -> ClaimResult: ...


def ruling_of(confirmed: Sequence[object], refuted: Sequence[object]) -> Ruling:
    """Rule from the cases that clearly went for the claim, and clearly against it."""
    if confirmed:
        return "Mixed" if refuted else "Holds"
    return "Contradicted" if refuted else "Not shown"


def joined(names: Sequence[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
