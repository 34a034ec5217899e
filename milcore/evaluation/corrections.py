"""Help with marking a run's training instances: which to mark, and what a mark would reach."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.models.marks import IndexedMark, MarkEffects, index_marks
from milcore.models.quantities import ScoredInstance

# All are judgements.
_BAGS, _INSTANCES = (8, 100), 20_000  # of a class, that suggestions are drawn from
_PREVIEWED = 200_000  # training instances searched for look-alikes, which takes about a second
_LEADING = 4  # instances of each bag, by likeness, that may be suggested
_WIDTH = 0.5  # of the similarity between two of them, as a share of the total variance


class Suggestion(NamedTuple):
    """Ask whether this instance of a training bag is class k. `bags` counts those like it."""

    bag: int
    instance: int
    k: int
    bags: int


def look_alikes(run: Run, bag: int | str, instance: int) -> list[ScoredInstance]:
    """List the training instances that "ignore" on this one would leave out, nearest first.

    Each value is the squared distance from the marked instance. Of very large data, only evenly
    spaced training bags are searched.
    """
    bag = run.data.bag_index(bag)
    (own,) = run.own([bag]).tolist()
    if own < 0:
        raise DataError(f"{run.data.bag_ids[bag]} is held out. Only marks on training bags count.")
    scaler = getattr(run.model, "scaler_", None) or run.likeness.scaler
    bags = run.train
    if (total := run.data.sizes[bags].sum()) > _PREVIEWED:
        bags = np.union1d(bags[:: -(-total // _PREVIEWED)], bag)
    scaled, own = scaler.transform([run.data.bags[i] for i in bags]), bags.tolist().index(bag)
    mark_effects = MarkEffects.fit(scaled, run.truth[bags], [IndexedMark(own, instance, "ignore")])
    rows = np.flatnonzero(~mark_effects.kept(scaled))
    distances = cdist(mark_effects.centres, scaled.instances[rows], "sqeuclidean")[0]
    owners = scaled.owner[rows]
    columns = (bags[owners], rows - scaled.starts[owners], distances)
    instances = map(ScoredInstance, *(column.tolist() for column in columns))
    return sorted(instances, key=lambda one: one.value)


def ignored(run: Run, bag: np.ndarray) -> np.ndarray:
    """Return the positions of the instances of an (n_i, p) bag that the model leaves out."""
    if (mark_effects := getattr(run.model, "mark_effects_", None)) is None:
        return np.empty(0, dtype=int)
    return np.flatnonzero(~mark_effects.kept(run.model.scaler_.transform([bag])))


def suggestions(run: Run, count: int = 6, k: int | str | None = None) -> list[Suggestion]:
    """List the instances whose marks would help most, for class k or for each class in turn.

    They are typical of what likeness now puts first, and unlike each other and those already
    marked. So one answer confirms or corrects the maps of many bags.
    """
    classes = range(run.truth.shape[1]) if k is None else [run.data.class_index(k)]
    turns = zip_longest(*(_for_class(run, each, -(-count // len(classes))) for each in classes))
    return [found for turn in turns for found in turn if found is not None][:count]


def _for_class(run: Run, k: int, count: int) -> list[Suggestion]:
    """Choose among each bag's top instances by greedy facility location."""
    mixed = np.random.default_rng(0).permutation(run.train[run.truth[run.train, k]])
    affordable = np.cumsum(run.data.sizes[mixed]).searchsorted(_INSTANCES)
    bags = mixed[: np.clip(affordable, *_BAGS)].tolist()
    leading = [
        (i, j, rank)
        for i, values in zip(bags, run.values("likeness", bags), strict=True)
        for rank, j in enumerate(np.argsort(-values[:, k])[:_LEADING].tolist())
    ]
    if not leading:
        return []
    marks = [mark for mark in index_marks(run.data.subset(run.train)) if mark.k in (k, None)]
    marked = [(run.train[mark.bag], mark.instance) for mark in marks]
    rows = [run.data.bags[i][j] for i, j, *_ in [*leading, *marked]]
    points = run.likeness.scaler.transform([np.array(rows)]).instances
    distances = cdist(points, points[: len(leading)], "sqeuclidean")
    alike = np.exp(-distances / (_WIDTH * run.likeness.variance))
    covered, alike = alike[len(leading) :].max(axis=0, initial=0), alike[: len(leading)]
    ranks, chosen = np.array(leading)[:, 2], []
    for _ in range(count):
        gains = (alike - covered).clip(0) @ (1 / (1 + ranks))
        if gains.max() <= 1e-6:
            break
        best = int(gains.argmax())
        reached = {leading[j][0] for j in np.flatnonzero(alike[best] > np.exp(-1))}
        chosen.append(Suggestion(*leading[best][:2], k, len(reached)))
        covered = np.maximum(covered, alike[best])
    return chosen
