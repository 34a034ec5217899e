"""Choosing concepts by relevance and novelty: steps 3 and 4 of the method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from milcore.models.milmpc.candidates import Candidates
from milcore.progress import Progress, silent

STOP_REASONS = {
    "nc": "The limit nc was reached.",
    "converged": "No further candidate was novel enough.",
    "exhausted": "Every positive instance was selected.",
    "empty": "The class has no training bags.",
}


@dataclass(eq=False)
class ConceptSet:
    """The concepts of one class. Indices count the instances of that class's bags, in input order.

    Attributes:
        relevance: r(C_x) of every instance's candidate; NaN for one that was left out.
        concepts: In the order selected, each an array with one index per voting bag.
        history: Per iteration a dict of `iteration`, the `size` of the set after it, the chosen
            candidate's `relevance` and `novelty`, and the `seed` instance that it grew from.
        stop_reason: A key of `STOP_REASONS`.
        bag: The training bag of each index.
        instance: The position of each index in its bag.
    """

    relevance: np.ndarray
    concepts: list[np.ndarray]
    history: list[dict[str, Any]]
    stop_reason: str
    bag: np.ndarray
    instance: np.ndarray

    @property
    def members(self) -> np.ndarray:
        """Every selected index once, in the order added: the columns of the embedding."""
        listed = np.concatenate([np.empty(0, dtype=int), *self.concepts])
        return listed[np.sort(np.unique(listed, return_index=True)[1])]

    @property
    def column(self) -> np.ndarray:
        """Per index, its position in `members`, or -1."""
        column, members = np.full(len(self.relevance), -1), self.members
        column[members] = np.arange(len(members))
        return column

    @property
    def first_concept(self) -> np.ndarray:
        """Per index, the earliest concept that holds it, or -1."""
        first = np.full(len(self.relevance), -1)
        for number, concept in reversed(list(enumerate(self.concepts))):
            first[concept] = number
        return first


@dataclass(eq=False)
class Selection:
    """The greedy order of candidates. It does not depend on nc, so it is extended on demand."""

    candidates: Candidates
    min_novelty: float
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        bags = self.candidates.bags
        self.novelty = np.full(len(bags.instances), len(bags))  # d(C_x) = |C_x \ C|
        self.selected = np.zeros(len(bags.instances), dtype=bool)

    def first(self, nc: int, progress: Progress = silent) -> tuple[list[dict[str, Any]], str]:
        """Select up to `nc` concepts (step 4). Return their history, and why it ends."""
        while len(self.history) < nc and self.merit().any():
            progress(len(self.history) / nc, "Selecting concepts")
            self._add(self._best())
        history = self.history[:nc]
        if len(self.history) > nc or self.merit().any():
            return history, "nc"
        return history, "exhausted" if self.selected.all() else "converged"

    def merit(self) -> np.ndarray:
        """Return the (n,) relevance times novelty, times m; 0 if the novelty is too low."""
        floor = self.min_novelty * len(self.candidates.bags) - 1e-9
        return self.candidates.support * self.novelty * (self.novelty >= floor)

    def _best(self) -> int:
        """Pick the highest merit. Feature values break ties, so that input order never does."""
        merit = self.merit()
        tied = np.flatnonzero(merit == merit.max())
        return min(tied.tolist(), key=lambda x: self.candidates.bags.instances[x].tolist())

    def _add(self, x: int) -> None:
        """Make C_x a concept, and update every candidate's novelty (step 3)."""
        members, position = self.candidates.members(x), self.candidates.position
        fresh = position[~self.selected[members]]  # the rows of the bags that gain a member
        self.novelty -= (fresh == fresh[:, [x]]).sum(axis=0, dtype=np.int32)
        self.selected[members] = True
        self.history.append(
            {
                "iteration": len(self.history) + 1,
                "size": int(np.count_nonzero(self.selected)),
                "relevance": int(self.candidates.support[x]) / len(members),
                "novelty": len(fresh),
                "seed": x,
            }
        )
