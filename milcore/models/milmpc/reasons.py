"""Why MILMPC gives a bag its scores: the concepts that each of its instances answers."""

from typing import NamedTuple

import numpy as np

from milcore.models.method import Reasons
from milcore.models.milmpc.concepts import concept_sets, detector_of
from milcore.models.milmpc.detector import MemberMatches
from milcore.models.quantities import ScoredInstance


class MatchedConcept(NamedTuple):
    """A concept, some of whose members have one instance as their nearest in the bag.

    Attributes:
        number: The concept's number, from 1.
        size: How many members it has.
        members: Those that the instance answers, with their nearness h, the nearest first.
        loss: How far the concept's mean nearness to the bag falls without the instance.
    """

    number: int
    size: int
    members: list[ScoredInstance]
    loss: float


class ConceptReasons(Reasons):
    def concept_class(self, k: int) -> int:
        """Return the class whose concepts decide class k. Of two, it is the positive one."""
        sets = concept_sets(self.run)
        return k if k in sets else next(iter(sets))

    def answers(self, instance: int, k: int) -> list[MatchedConcept]:
        """List the concepts that this instance answers, from the one that needs it most."""
        k = self.concept_class(k)
        found, (position, h, without) = concept_sets(self.run)[k], self._answered(k)
        nearest, column, answers = np.append(self.on, -1)[position], found.column, []
        for number, concept in enumerate(found.concepts, 1):
            mine = concept[nearest[column[concept]] == instance]
            mine = mine[np.argsort(-h[column[mine]], kind="stable")]
            if len(mine):
                bags, rows = self.run.train[found.bag[mine]], column[mine]
                instances = map(
                    ScoredInstance, bags.tolist(), found.instance[mine].tolist(), h[rows].tolist()
                )
                loss = float((h[rows] - without[rows]).sum() / len(concept))
                answers.append(MatchedConcept(number, len(concept), list(instances), loss))
        return sorted(answers, key=lambda answer: -answer.loss)

    def _own_terms(self, k: int, rest: float) -> list[tuple[str, float]]:
        """Split the rest in two: evidence by removal misses what several instances share."""
        whose = self.concept_class(k)
        detector = detector_of(self.run, whose)
        start, _ = detector.svm.credit(self._answered(whose).h[None] * detector.emphasis)
        start *= 1 if whose == k else -1
        return [
            ("an average bag", start),
            (f"{self.run.data.nouns.instance}s in combination", rest - start),
        ]

    def _answered(self, k: int) -> MemberMatches:
        return self.model.answers(self.instances, self.model.classes_.tolist()[k], self.own)
