"""Instances or bags as points on a plane, in layers. Each layer is drawn over those before it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from milcore.evaluation.run import Run
from milcore.models.milmpc.concepts import Concept, members
from milcore.viz.style import NEUTRAL, class_colour

_CHOSEN = "#F03E3E"  # no class has this colour
_MOST_LABELS, _MOST_CLASSES = 8, 10  # concepts numbered, and classes coloured: more look cluttered


class Layer(NamedTuple):
    """`rows` are those of the map's points. Only a layer with a `name` is in the legend."""

    name: str
    rows: list[int]
    colour: str
    shape: Literal["dot", "ring", "diamond"] = "dot"
    radius: float = 2.5
    opacity: float = 1.0


class ConceptGroup(NamedTuple):
    """A concept's members on a map, with its label at the point `at`."""

    number: int
    rows: list[int]
    at: int
    chosen: bool


class PointMap(NamedTuple):
    """A titled scatter plot of instances or bags.

    Attributes:
        ids: (n, 2) the bag and instance of each point, or (n, 1) the bag.
        places: (n, 2)
        notes: For the bag of any point, its class in words, and what else is to be said of it.
    """

    title: str
    ids: np.ndarray
    places: np.ndarray
    layers: list[Layer]
    notes: dict[int, str]
    groups: Sequence[ConceptGroup] = ()


def instance_map(run: Run, k: int, ids: np.ndarray, places: np.ndarray, title: str) -> PointMap:
    """Colour training instances by the class of their bag, with class k on top."""
    notes = {i: run.names(run.truth[i]) for i in np.unique(ids[:, 0]).tolist()}
    layers = [
        Layer(name, rows.tolist(), colour, "dot", 2.6 if top else 2.0, 0.9 if top else 0.6)
        for name, rows, colour, top in _by_class(run, k, ids[:, 0])
    ]
    return PointMap(title, ids, places, layers, notes)


def with_concepts(
    plain: PointMap, run: Run, k: int, by_contribution: list[Concept], chosen: int
) -> PointMap:
    """Add the most used concepts to an `instance_map` as groups, then the chosen one."""
    row_of = {(i, j): row for row, (i, j) in enumerate(plain.ids.tolist())}
    used = [each.number for each in by_contribution if each.role != "background"][:_MOST_LABELS]
    groups = []
    for number in [*(n for n in reversed(used) if n != chosen), chosen]:
        if rows := [row_of[one[:2]] for one in members(run, k, number) if one[:2] in row_of]:
            places = plain.places[rows]
            nearest = np.linalg.norm(places - np.median(places, axis=0), axis=1).argmin()
            groups.append(ConceptGroup(number, rows, rows[nearest], number == chosen))
    own = {row for group in groups if group.chosen for row in group.rows}
    others = {row for group in groups for row in group.rows} - own
    marks = [
        Layer("most used concepts", sorted(others), "#FFFFFF", "diamond", 4),
        Layer(f"concept {chosen}", sorted(own), _CHOSEN, "diamond", 6),
    ]
    return plain._replace(layers=[*plain.layers, *marks], groups=groups)


def bag_map(run: Run, k: int, places: np.ndarray, title: str) -> PointMap:
    """Colour all bags by class, with class k on top. Held-out bags are rings."""
    bags, layers = np.arange(len(run.data)), []
    for name, rows, colour, top in _by_class(run, k, bags):
        trained, opacity = run.trained_on[rows], 1 if top else 0.65
        layers.append(Layer(name, rows[trained].tolist(), colour, "dot", 4.5, opacity))
        layers.append(Layer("", rows[~trained].tolist(), colour, "ring", 4.5, opacity))
    layers.append(Layer("held out" * bool(len(run.test)), [], NEUTRAL, "ring", 4.5))
    notes = {
        i: f"{run.names(run.truth[i])}; "
        + ("trained on" if run.trained_on[i] else f"predicted {run.names(run.predicted[i])}")
        for i in bags.tolist()
    }
    return PointMap(title, bags[:, None], places, layers, notes)


def _by_class(run: Run, k: int, bags: np.ndarray) -> list[tuple[str, np.ndarray, str, bool]]:
    """List each class's name, rows and colour, and whether it is k, which comes last."""
    names, truth = run.data.class_names, run.truth[bags]
    if run.data.multilabel or len(names) > _MOST_CLASSES:
        rest = [("other bags", np.flatnonzero(~truth[:, k]), NEUTRAL, False)]
    else:
        others = [c for c in range(len(names)) if c != k]
        rest = [(names[c], np.flatnonzero(truth[:, c]), class_colour(c), False) for c in others]
    return [*rest, (names[k], np.flatnonzero(truth[:, k]), class_colour(k), True)]
