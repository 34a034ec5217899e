"""Why M3I gives a bag its distances: the training instances behind each of its instances."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from milcore.models.m3i.super_bag import Matches
from milcore.models.method import Reasons


class MatchedInstances(NamedTuple):
    """The m training instances that M3I matched to one instance, by falling evidence.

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


class MatchReasons(Reasons):
    @cached_property
    def distances(self) -> np.ndarray:
        """(K,) C2B distances."""
        return self.model.c2b_distances([self.instances], [self.own])[0]

    @cached_property
    def baselines(self) -> np.ndarray:
        """(K,) the mean distance from each class to the bags without it."""
        return self.model.reference_distances([self.own])[0]

    def terms(self, k: int, other: int | None) -> list[tuple[str, float]]:
        """Set class k's distance, which is its baseline less the evidence, against the rival's."""
        names, evidence = self.run.data.class_names, float(self.evidence[self.on, k].sum())
        if not np.isfinite(self.distances[k]):
            return [("no training bag has it", float(self.scores[k]))]
        usual = (f"usual distance to {names[k]}", -float(self.baselines[k]))
        if other is not None:
            return [(f"distance to {names[other]}", float(self.distances[other])), usual]
        # The threshold may be on relative distances, and so differ from bag to bag.
        return [("threshold", float(self.scores[k]) - evidence - usual[1]), usual]

    def matched(self, instance: int, k: int) -> MatchedInstances:
        """List the instances of class k's super-bag whose nearest in the bag is this one."""
        pooled = self.model.super_bags_[k]
        if k not in self._matches:
            self._matches[k] = self.model.matches(self.instances, k, self.own)
        position, distance, evidence, weights = self._matches[k]
        rows = np.flatnonzero(np.append(self.on, -1)[position] == instance)
        direction = 1 if evidence[rows].sum() >= 0 else -1
        rows = rows[np.argsort(-direction * evidence[rows], kind="stable")]
        x = self.model.scaler_.transform([self.bag[[instance]]]).instances
        gaps = (pooled.points[rows] - x).astype(float)
        # Eq. 5 as a sum of squares. The terms of g * (M g) would add up too, but can be negative.
        values, vectors = np.linalg.eigh(pooled.metric)
        stretched = gaps @ (vectors * np.sqrt(values.clip(0))) @ vectors.T
        return MatchedInstances(
            self.run.train[pooled.bag[rows]],
            pooled.instance[rows],
            pooled.weights[rows],
            distance[rows],
            evidence[rows],
            weights[rows] @ np.square(stretched),
        )

    @cached_property
    def _matches(self) -> dict[int, Matches]:
        return {}
