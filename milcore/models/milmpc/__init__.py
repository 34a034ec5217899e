"""MIL with multiple-point concepts (Yuan and others, ICTAI 2018)."""

from milcore.models.milmpc.estimator import MILMPC
from milcore.models.milmpc.selection import ConceptSet

__all__ = ["MILMPC", "ConceptSet"]
