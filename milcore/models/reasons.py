"""How one bag's scores come about. A method adds what is particular to it in a subclass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milcore.models.quantities import Trained


@dataclass(eq=False)
class Reasons:
    """The instances `on` of `bag`, as the model of `run` sees them.

    Attributes:
        own: The bag's position among the training bags, or -1.
        scores: (K,) their class scores.
        evidence: (n_i, K) for the whole bag's positions, NaN where an instance is not on.
    """

    run: Trained
    bag: np.ndarray
    on: np.ndarray
    own: int
    scores: np.ndarray
    evidence: np.ndarray

    @property
    def model(self) -> Any:
        return self.run.model

    @property
    def instances(self) -> np.ndarray:
        return self.bag[self.on]

    def terms(self, k: int, other: int | None) -> list[tuple[str, float]]:
        """Name the terms that, with the evidence for class k, add up to its `lead` over `other`."""
        own = self.scores[k] - self.evidence[self.on, k].sum()
        terms = self._own_terms(k, float(own))
        if rival := self.lead(k, other) - float(self.scores[k]):
            terms.append((f"score of {self.run.data.class_names[other or 0]}", rival))
        return terms

    def lead(self, k: int, other: int | None) -> float:
        """Return class k's score less that of `other`, which is None for multi-label data."""
        many = other is not None and len(self.scores) > 2  # of two, one's score is its lead
        return float(self.scores[k] - (self.scores[other] if many else 0))

    def _own_terms(self, k: int, rest: float) -> list[tuple[str, float]]:
        """Name the `rest` of class k's score, which no instance's evidence accounts for."""
        return [("before any evidence", rest)]
