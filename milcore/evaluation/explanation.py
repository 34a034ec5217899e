"""Why a model gives one bag its scores: the training instances behind each of its instances."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from milcore.errors import DataError
from milcore.evaluation.run import Mark, Run
from milcore.models.m3i import M3I
from milcore.models.m3i.super_bag import Matches
from milcore.models.milmpc import MILMPC


class Matched(NamedTuple):
    """The m training instances that M3I matched to one instance, the most telling first.

    Attributes:
        bag: (m,) the bag of each, in the run's data.
        instance: (m,) its position there.
        significance: (m,) its weight w.
        distance: (m,) its squared distance to the instance, under the class's metric.
        evidence: (m,) what it adds to the instance's evidence, which is their sum.
        features: (r,) each axis's part of what these matches add to the C2B distance.
    """

    bag: np.ndarray
    instance: np.ndarray
    significance: np.ndarray
    distance: np.ndarray
    evidence: np.ndarray
    features: np.ndarray

    @property
    def share(self) -> np.ndarray:
        """(m,) signed shares of the evidence, whose sizes sum to 1."""
        return self.evidence / (np.abs(self.evidence).sum() or 1)


class Answer(NamedTuple):
    """A MILMPC concept, some of whose members have one instance as their nearest in the bag.

    Attributes:
        number: The concept's number, from 1.
        size: How many members it has.
        members: Those that the instance answers, with their nearness h, the nearest first.
        loss: How far the concept's mean nearness to the bag falls without the instance.
    """

    number: int
    size: int
    members: list[Mark]
    loss: float


@dataclass(eq=False)
class Explanation:
    """Bag `bag` of `shown`, without the instances `off`, as the model of `run` sees it.

    `shown` is `run` itself, or the same model on new bags. Instances keep their positions in the
    whole bag.
    """

    run: Run
    shown: Run
    bag: int
    off: frozenset[int] = frozenset()
    _matches: dict[int, Matches] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        whole = self.shown.data.bags[self.bag]
        self.on = np.setdiff1d(np.arange(len(whole)), list(self.off))
        if not len(self.on):
            raise DataError("A bag needs at least one instance. Switch one on again.")
        self.instances = whole[self.on]

    @cached_property
    def whole(self) -> "Explanation":
        """The same bag with every instance on."""
        return Explanation(self.run, self.shown, self.bag) if self.off else self

    @cached_property
    def scores(self) -> np.ndarray:
        """(K,) class scores. Those of a whole bag are the run's own."""
        if not self.off:
            return self.shown.scores[self.bag]
        return self.run.model.class_scores([self.instances])[0]

    @property
    def predicted(self) -> np.ndarray:
        """(K,) booleans."""
        return self.run.model.choose(self.scores[None])[0]

    @cached_property
    def evidence(self) -> np.ndarray:
        """(n_i, K), NaN for instances that are off."""
        if not self.off:
            return self.shown.values("evidence", [self.bag])[0]
        table = np.full((len(self.on) + len(self.off), len(self.scores)), np.nan)
        table[self.on] = self.run.model.explain([self.instances])[0]
        return table

    def ranked(self, k: int) -> np.ndarray:
        """The instances from the most evidence for class k to the least, then those off."""
        return np.argsort(-self.evidence[:, k], kind="stable")

    @cached_property
    def distances(self) -> np.ndarray:
        """M3I: (K,) C2B distances."""
        return self._m3i.c2b_distances([self.instances])[0]

    def baseline(self, k: int) -> float:
        """M3I: the distance to class k that the evidence is taken from."""
        return self._m3i.super_bags_[k].baseline

    def matched(self, instance: int, k: int) -> Matched:
        """M3I: the instances of class k's super-bag whose nearest in the bag is this one."""
        model, pooled = self._m3i, self._m3i.super_bags_[k]
        if k not in self._matches:
            self._matches[k] = model.matches(self.instances, k)
        position, distance, evidence = self._matches[k]
        rows = np.flatnonzero(self.on[position] == instance)
        direction = 1 if evidence[rows].sum() >= 0 else -1
        rows = rows[np.argsort(-direction * evidence[rows], kind="stable")]
        x = model.space_.transform([self.shown.data.bags[self.bag][[instance]]]).instances
        gaps = (pooled.points[rows] - x).astype(float)
        return Matched(
            self.run.train[pooled.bag[rows]],
            pooled.instance[rows],
            pooled.weights[rows],
            distance[rows],
            evidence[rows],
            pooled.scale * pooled.weights[rows] @ (gaps * (gaps @ pooled.metric)),  # eq. 5
        )

    def concept_class(self, k: int) -> int:
        """MILMPC: whose concepts decide class k. Two classes share the positive one's."""
        return k if k in self.run.concept_sets else next(iter(self.run.concept_sets))

    def answers(self, instance: int, k: int) -> list[Answer]:
        """MILMPC: the concepts that this instance answers, from the one that needs it most."""
        model, k = self.run.model, self.concept_class(k)
        assert isinstance(model, MILMPC)
        found, detector = self.run.concept_sets[k], model.detectors_[model.classes_.tolist()[k]]
        position, h, without = detector.answers(model.space_.transform([self.instances]).instances)
        column = np.empty(len(found.bag), dtype=int)
        column[found.members] = np.arange(len(h))
        answers = []
        for number, concept in enumerate(found.concepts, 1):
            mine = concept[self.on[position[column[concept]]] == instance]
            mine = mine[np.argsort(-h[column[mine]], kind="stable")]
            if len(mine):
                bags, rows = self.run.train[found.bag[mine]], column[mine]
                marks = map(Mark, bags.tolist(), found.instance[mine].tolist(), h[rows].tolist())
                loss = float((h[rows] - without[rows]).sum() / len(concept))
                answers.append(Answer(number, len(concept), list(marks), loss))
        return sorted(answers, key=lambda answer: -answer.loss)

    @property
    def _m3i(self) -> M3I:
        assert isinstance(self.run.model, M3I)
        return self.run.model
