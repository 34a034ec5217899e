"""MIL with multiple-point concepts (Yuan and others, ICTAI 2018).

A concept is a set of instances, one from each of the m positive bags. Training takes five steps:

1. Each instance x of a positive bag gives a candidate C_x: its nearest neighbour in every positive
   bag (`candidates.Candidates.of`).
2. The members of C_x vote for their own neighbours, and the winners' votes are its relevance
   (`candidates.support_by_product`).
3. A candidate's novelty is the number of its members that no chosen concept holds
   (`selection.Selection.novelty`).
4. The candidate with the most relevance times novelty becomes a concept, and steps 3 and 4 repeat
   (`selection.Selection.first`).
5. A bag is embedded by its nearness to every member of a concept, and an SVM classifies it
   (`detector.Embedding` and `detector.Detector`).

`stages.Stages` runs the steps for one class, and `estimator.MILMPC` for all. The other modules
explain or store a fitted model.
"""

from milcore.models.milmpc.estimator import MILMPC
from milcore.models.milmpc.selection import ConceptSet

__all__ = ["MILMPC", "ConceptSet"]
