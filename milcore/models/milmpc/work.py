"""Training one class against the rest, keeping each stage for the next setting that needs it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from milcore.matching import nearest
from milcore.models.milmpc.candidates import Candidates
from milcore.models.milmpc.detector import Detector, Embedding
from milcore.models.milmpc.selection import ConceptSet, Selection
from milcore.models.shortlist import MOST_BAGS, shortlisted
from milcore.models.targets import bags_of_each_class
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress, span

VOTING_BAGS = 250  # of a class, in a bounded fit


class Setting(NamedTuple):
    nc: int
    C: float
    min_novelty: float
    single: bool  # whether a concept is its seed alone


class ClassFit(NamedTuple):
    concepts: ConceptSet
    detector: Detector
    decisions: np.ndarray  # of the bags used, each without its own instances
    held_out: np.ndarray  # the same, from SVMs that did not see the bag


class Work:
    """The stages of fitting one training set.

    Attributes:
        used: The bags that are learned from: all, unless the work is `bounded`.
        sources: Their positions among the training bags.
    """

    def __init__(self, training: TrainingSet, bounded: bool, progress: Progress) -> None:
        self.training = self.used = training
        self.sources = np.arange(len(training.bags))
        if bounded:
            self.sources = bags_of_each_class(training.membership, MOST_BAGS)
            self.used = shortlisted(training.subset(self.sources), VOTING_BAGS, progress)
        self.bounded = bool(self.used.eligible.sum() < training.eligible.sum())
        self._rows = training.bags.rows_of(self.sources)
        bags = self.used.bags
        self._deal = np.add.reduceat(bags.instances.sum(axis=1, dtype=float), bags.starts)
        self._kept: dict[Any, Any] = {}

    def fit(self, k: int, setting: Setting, progress: Progress) -> ClassFit:
        rows = np.flatnonzero(self.training.membership[self.training.bags.owner, k])
        concepts = self._select(k, rows, setting, span(progress, 0, 0.5))
        members = self._rows.searchsorted(rows[concepts.members])
        # Every nc past convergence selects the same members, and so has the same detector.
        order = (k, setting.min_novelty, setting.single)
        if (key := ("detector", order, len(members), setting.C)) not in self._kept:
            bags = self.used.bags
            distances = self._distances(order, members, span(progress, 0.5, 1))
            points, home = bags.instances[members], bags.owner[members]
            embedding = Embedding(points, home, distances, self.used.membership[:, k])
            detector, held_out = embedding.detector(setting.C, self._deal, self.used.groups)
            detector = replace(detector, home=self.sources[home])
            self._kept[key] = detector, detector.svm.decision(embedding.svm.points), held_out
        return ClassFit(concepts, *self._kept[key])

    def _distances(self, order: tuple, members: np.ndarray, progress: Progress) -> np.ndarray:
        """A smaller nc selects a prefix of a larger one's members, so a sweep only adds columns."""
        bags, key = self.used.bags, ("distances", order)
        known = self._kept.get(key, np.empty((len(bags), 0), bags.instances.dtype))
        if len(members) > known.shape[1]:
            more = nearest(bags.instances[members[known.shape[1] :]], bags, progress).distance
            known = self._kept[key] = np.hstack([known, more])
        return known[:, : len(members)]

    def _select(self, k: int, rows: np.ndarray, setting: Setting, progress: Progress) -> ConceptSet:
        """`rows` are all instances of class k's bags; candidates come from the eligible ones."""
        bag, instance = self.training.bags.owner[rows], self.training.bags.given_positions(rows)
        relevance, eligible = np.full(len(rows), np.nan), self.used.pool(k)
        if not len(eligible):
            return ConceptSet(relevance, [], [], "empty", bag, instance)
        if k not in self._kept:
            self._kept[k] = Candidates.of(self.used.bags.select(eligible), span(progress, 0, 0.9))
        candidates, pool = self._kept[k], rows.searchsorted(self._rows[eligible])
        if (key := ("order", k, setting.min_novelty)) not in self._kept:
            self._kept[key] = Selection(candidates, setting.min_novelty)
        steps, stop_reason = self._kept[key].first(setting.nc, span(progress, 0.9, 1))
        relevance[pool] = candidates.relevance
        history = [step | {"seed": int(pool[step["seed"]])} for step in steps]
        if setting.single:
            concepts = [np.array([step["seed"]]) for step in history]
            history = [step | {"size": step["iteration"]} for step in history]
        else:
            concepts = [pool[candidates.members(step["seed"])] for step in steps]
        return ConceptSet(relevance, concepts, history, stop_reason, bag, instance)
