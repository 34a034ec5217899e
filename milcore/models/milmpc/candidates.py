"""Candidate concepts and their relevance: steps 1 and 2 of the method."""

from dataclasses import dataclass

import numpy as np

from milcore.bags import Bags
from milcore.matching import nearest
from milcore.progress import Progress, portion, silent

COMPILED_FROM = 2500  # instances; below this a matrix product beats starting numba


@dataclass(frozen=True, eq=False)
class Candidates:
    """One candidate C_x for each of the n instances x of the m positive bags.

    Attributes:
        bags: The positive bags.
        position: (m, n): where in each bag the member of C_x lies.
        support: (n,) the winners' votes, summed over the bags. Relevance is this divided by m.
    """

    bags: Bags
    position: np.ndarray
    support: np.ndarray

    @classmethod
    def of(cls, bags: Bags, progress: Progress = silent) -> "Candidates":
        """Form the candidates (step 1), and count their votes (step 2)."""
        position = nearest(bags.instances, bags, portion(progress, 0, 2)).position
        everyone = np.arange(len(bags.instances))
        position[bags.owner, everyone] = everyone - bags.starts[bags.owner]  # x itself, not a copy
        count = support_by_product if len(everyone) < COMPILED_FROM else support_by_loop
        return cls(bags, position, count(bags, position, portion(progress, 1, 2)))

    @property
    def relevance(self) -> np.ndarray:
        """(n,) r(C_x), between 1 and m."""
        return self.support / len(self.bags)

    def members(self, x: int) -> np.ndarray:
        """Return the (m,) instances of C_x, one per bag."""
        return self.bags.starts + self.position[:, x]

    def votes(self, x: int) -> np.ndarray:
        """Count the votes of C_x's members for each instance. Each bag's winner is in V_x."""
        ballots = self.bags.starts[:, None] + self.position[:, self.members(x)]
        return np.bincount(ballots.ravel(), minlength=len(self.support))


def support_by_product(bags: Bags, position: np.ndarray, progress: Progress) -> np.ndarray:
    """Count support: if A[z, x] = 1 where z is in C_x, column x of A @ A holds C_x's votes."""
    progress(0, "Counting votes")
    n = position.shape[1]
    holds = np.zeros((n, n), dtype=np.float32)
    holds[bags.starts[:, None] + position, np.arange(n)] = 1
    votes = holds @ holds
    winners = [votes[rows].max(axis=1).sum(axis=0, dtype=int) for _, rows in bags.blocks(n)]
    return np.sum(winners, axis=0)


def support_by_loop(bags: Bags, position: np.ndarray, progress: Progress) -> np.ndarray:
    """Count the same support without an (n, n) matrix."""
    from milcore.models.milmpc.compiled import count_support  # importing numba takes a second

    by_candidate = np.ascontiguousarray(position.T)
    n, m = by_candidate.shape
    starts = bags.starts.astype(np.uint32)
    support = np.empty(n, dtype=int)
    step = max(1, 100_000_000 // (m * m + n))
    for first in range(0, n, step):
        progress(first / n, "Counting votes")
        count_support(by_candidate, starts, first, support[first : first + step])
    return support
