"""The five steps in turn, for one class against the rest, with each stage cached."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from milcore.data.files.disk_bags import stream_bags
from milcore.matching import nearest
from milcore.models.calibration import inner_folds
from milcore.models.milmpc.candidates import Candidates
from milcore.models.milmpc.detector import Detector, Embedding
from milcore.models.milmpc.selection import ConceptSet, Selection
from milcore.models.subsampling import Subsample, draw_subsample
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, span

VOTING_BAGS = 250  # of a class, in a bounded fit: counting votes grows with their cube
_FOLDS = 5  # inner folds of the SVM; a convention


class ClassParameters(NamedTuple):
    nc: int
    C: float
    min_novelty: float
    single: bool  # whether a concept is its seed alone


class ClassFit(NamedTuple):
    concepts: ConceptSet
    detector: Detector
    decisions: np.ndarray  # of the bags used, each without its own instances
    held_out: np.ndarray  # the same, from SVMs that did not see the bag; NaN if it was not needed


class Stages:
    """The stages of fitting one training set.

    Attributes:
        used: The bags that are learned from: all, unless the work is `bounded`.
        sources: Their positions among the training bags.
    """

    def __init__(self, training: TrainingSet, bounded: bool, progress: Progress) -> None:
        self.training = training
        self.used, self.sources, self.bounded = (
            draw_subsample(training, VOTING_BAGS, progress)
            if bounded
            else Subsample(training, np.arange(len(training.bags)), False)
        )
        self._rows = training.bags.rows_of(self.sources)
        bags, self._cache = self.used.bags, FitCache()
        self._fold_key = np.array(
            [bag.sum(dtype=float) for bag in stream_bags(bags.split(bags.instances))]
        )

    def fit(self, k: int, setting: ClassParameters, progress: Progress) -> ClassFit:
        """Select the concepts of class k (steps 1 to 4), and train its detector (step 5)."""
        rows = np.flatnonzero(self.training.membership[self.training.bags.owner, k])
        concepts = self._select(k, rows, setting, span(progress, 0, 0.5))
        members = self._rows.searchsorted(rows[concepts.members])
        order = (k, setting.min_novelty, setting.single)

        def train() -> tuple[Detector, np.ndarray, np.ndarray]:
            bags, positive, groups = self.used.bags, self.used.membership[:, k], self.used.groups
            distances = self._distances(order, members, span(progress, 0.5, 1))
            points, home = bags.take(members), bags.owner[members]
            folds = inner_folds(positive[:, None], self._fold_key, _FOLDS, groups)
            embedding = Embedding(points, home, distances, positive, groups)
            rivals = 1 if self.used.multilabel else self.used.membership.shape[1] - 1
            detector, held_out = embedding.cross_validated(setting.C, folds, rivals)
            decisions = detector.decision_at(distances, list(range(len(bags))))
            return replace(detector, home=self.sources[home]), decisions, held_out

        # Every nc past convergence selects the same members, and so has the same detector.
        key = ("detector", order, len(members), setting.C)
        return ClassFit(concepts, *self._cache.get_or_compute(key, train))

    def _distances(self, order: tuple, members: np.ndarray, progress: Progress) -> np.ndarray:
        """Match the members in every bag. A larger nc only adds columns to a smaller one's."""
        bags, key = self.used.bags, ("distances", order)
        known = self._cache.get(key, np.empty((len(bags), 0), bags.instances.dtype))
        if len(members) > known.shape[1]:
            more = nearest(bags.take(members[known.shape[1] :]), bags, progress).distance
            known = self._cache[key] = np.hstack([known, more])
        return known[:, : len(members)]

    def _select(
        self, k: int, rows: np.ndarray, setting: ClassParameters, progress: Progress
    ) -> ConceptSet:
        """Select among the eligible instances of class k's bags. `rows` are all its instances."""
        bag, instance = self.training.bags.owner[rows], self.training.bags.given_positions(rows)
        relevance, eligible = np.full(len(rows), np.nan), self.used.pool(k)
        if not len(eligible):
            return ConceptSet(relevance, [], [], "empty", bag, instance)
        candidates = self._cache.get_or_compute(
            ("candidates", k),
            lambda: Candidates.of(self.used.bags.select(eligible), span(progress, 0, 0.9)),
        )
        selection = self._cache.get_or_compute(
            ("selection", k, setting.min_novelty),
            lambda: Selection(candidates, setting.min_novelty),
        )
        steps, stop_reason = selection.first(setting.nc, span(progress, 0.9, 1))
        pool = rows.searchsorted(self._rows[eligible])
        relevance[pool] = candidates.relevance
        history = [step | {"seed": int(pool[step["seed"]])} for step in steps]
        if setting.single:
            concepts = [np.array([step["seed"]]) for step in history]
            history = [step | {"size": step["iteration"]} for step in history]
        else:
            concepts = [pool[candidates.members(step["seed"])] for step in steps]
        return ConceptSet(relevance, concepts, history, stop_reason, bag, instance)
