"""What a learned metric does, told through features and instances rather than matrix entries."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from milcore.data.wording import listed
from milcore.models.m3i.estimator import VARIANTS
from milcore.models.quantities import ScoredInstance, TrainedModel

# Both are judgements.
_UNMOVED = 0.1  # a metric whose eigenvalues differ by less than this share is reported as unmoved
_MOST_INSTANCES = 20_000  # training instances that are searched for examples


class FeatureWeight(NamedTuple):
    """`factor` is what training multiplied the cost of a step in this feature by."""

    name: str
    factor: float


class Direction(NamedTuple):
    """An eigenvector of M.

    Attributes:
        factor: Its eigenvalue: above 1 it was stretched, and differences along it count more.
        low, high: Training instances from its two ends, the most extreme first, each from another
            bag. Their value is their place along it, in standard deviations.
        features: Its leading features, each with its signed part of the unit vector.
    """

    factor: float
    low: list[ScoredInstance]
    high: list[ScoredInstance]
    features: list[tuple[str, float]]

    @property
    def change(self) -> str:
        moved, side = ("Stretched", "more") if self.factor > 1 else ("Shrunk", "less")
        return f"{moved}: a difference along it counts {abs(self.factor - 1):.0%} {side}"

    @property
    def sentence(self) -> str:
        parts = listed(f"{'more' if part > 0 else 'less'} {name}" for name, part in self.features)
        return f"{self.change}. Its high end has {parts}."


class NearestInstances(NamedTuple):
    """An instance's nearest training instances, one per bag, with their squared distances."""

    before: list[ScoredInstance]
    after: list[ScoredInstance]
    sentence: str


def is_collapsed(metric: np.ndarray) -> bool:
    """Tell whether M is zero, or a quarter of its directions hold 99% of its trace."""
    spectrum = np.linalg.eigvalsh(metric)[::-1].clip(0)
    return bool(
        spectrum[0] < 1e-12 or spectrum[: len(spectrum) // 4].sum() >= 0.99 * spectrum.sum()
    )


class MetricAnalysis:
    """The metric of class k in an M3I run. Bag indices are those of the run's data."""

    def __init__(self, run: TrainedModel, k: int) -> None:
        self.run, self.k, self.name = run, k, run.data.class_names[k]
        self.metric: np.ndarray = run.model.super_bags_[k].metric
        self.factors, self.vectors = np.linalg.eigh(self.metric)
        self.factors = self.factors.clip(0)

    @property
    def state(self) -> Literal["collapsed", "unmoved", "moved"]:
        if is_collapsed(self.metric):
            return "collapsed"
        return "unmoved" if np.ptp(self.factors) <= _UNMOVED * self.factors.max() else "moved"

    @property
    def sentence(self) -> str:
        """What training did, with a next step if it did nothing of use."""
        if self.state == "collapsed":
            return (
                f"The metric of {self.name} has collapsed: it ignores nearly every direction, so "
                "unlike instances can match. Use the balanced formulation, or regularise it more."
            )
        if "metric" not in VARIANTS[self.run.model.variant]:
            return "This variant learns no metric, so M is the identity. Change it under Advanced."
        if self.state == "unmoved":
            return (
                f"The metric of {self.name} has hardly moved: all directions weigh the same to "
                f"within {_UNMOVED:.0%}, so its pattern means little. Raise C or the margin, or "
                "regularise it less."
            )
        return (
            f"Training weighs the directions of {self.name}'s metric from {self.factors[0]:.2f} to "
            f"{self.factors[-1]:.2f} times their Euclidean weight."
        )

    def features(self) -> list[FeatureWeight]:
        """List the features in use, from the most stretched to the most shrunk.

        A feature that training left alone has the factor 1, and so does the part of one that lies
        outside the principal components.
        """
        change = self.metric - np.eye(len(self.metric))
        factors = 1 + np.einsum("ij,ij->i", self._axes @ change, self._axes)
        order = np.argsort(-factors, kind="stable")
        return [FeatureWeight(self._names[j], float(factors[j])) for j in order]

    def directions(self, count: int = 2, ends: int = 4) -> list[Direction]:
        """List up to `count` of the most stretched directions, then as many of the most shrunk."""
        stretched = np.flatnonzero(self.factors > 1.01)[::-1][:count]
        shrunk = np.flatnonzero(self.factors < 0.99)[:count]
        return [self._direction(d, ends) for d in (*stretched, *shrunk)]

    def mapped(self, points: np.ndarray) -> np.ndarray:
        """Map points of the working coordinates, so that their Euclidean distance is M's."""
        return (points @ (self.vectors * np.sqrt(self.factors)) @ self.vectors.T).astype(
            points.dtype
        )

    def neighbours(self, bag: int, instance: int, count: int = 5) -> NearestInstances:
        """Search the other training bags of every class, by Euclidean distance and by M."""
        ids, points = self._instances
        x = self.run.model.scaler_.transform([self.run.data.bags[bag][[instance]]]).instances
        others = ids[:, 0] != bag
        squares = np.square((points[others] - x) @ self.vectors)
        before, after = (
            _least(ids[others], squares @ weights, count)
            for weights in (np.ones_like(self.factors), self.factors)
        )
        has = self.run.data.membership[:, self.k]
        was, now = (sum(has[one.bag] for one in instances) for instances in (before, after))
        new = len({one[:2] for one in after} - {one[:2] for one in before})
        sentence = (
            f"Learning replaced {new} of its {len(after)} nearest matches. Those from bags of "
            f"{self.name}: {was} before, and {now} after."
            if new
            else f"Learning left its {len(after)} nearest matches as they were."
        )
        return NearestInstances(before, after, sentence)

    def _direction(self, d: int, ends: int) -> Direction:
        (ids, points), parts = self._instances, self._axes @ self.vectors[:, d]
        sign = np.sign(parts[np.abs(parts).argmax()])  # an eigenvector has none of its own
        place = sign * points @ self.vectors[:, d]
        place = (place - place.mean()) / (place.std() or 1)
        high = [one._replace(value=-one.value) for one in _least(ids, -place, ends)]
        leading = np.argsort(-np.abs(parts), kind="stable")[:3]
        leading = leading[np.abs(parts[leading]) >= np.abs(parts).max() / 3]
        features = [(self._names[j], float(sign * parts[j])) for j in leading]
        return Direction(float(self.factors[d]), _least(ids, place, ends), high, features)

    @cached_property
    def _axes(self) -> np.ndarray:
        """Each scaled feature in working coordinates, and then any that the scaler adds."""
        components = self.run.model.scaler_.components
        if components is None:
            return np.eye(len(self.metric))
        return block_diag(components, np.eye(len(self.metric) - components.shape[1]))

    @cached_property
    def _names(self) -> list[str]:
        return self.run.model.scaler_.axis_names(self.run.data.feature_names, projected=False)

    @cached_property
    def _instances(self) -> tuple[np.ndarray, np.ndarray]:
        """(n, 2) bag and position of evenly spaced training instances, and their coordinates."""
        data, train = self.run.data, self.run.train.tolist()
        step = 1 + int(data.sizes[train].sum()) // _MOST_INSTANCES
        ids = np.array([(i, j) for i in train for j in range(0, len(data.bags[i]), step)])
        return ids, self.run.model.scaler_.transform(
            [data.bags[i][::step] for i in train]
        ).instances


def _least(ids: np.ndarray, values: np.ndarray, count: int) -> list[ScoredInstance]:
    """Pick the instances of the least values, at most one from each bag."""
    order = np.argsort(values, kind="stable")
    first = np.sort(np.unique(ids[order, 0], return_index=True)[1])[:count]
    return [
        ScoredInstance(int(ids[row, 0]), int(ids[row, 1]), float(values[row]))
        for row in order[first]
    ]
