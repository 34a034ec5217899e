"""A map of points on a page. What is drawn on top is what a click opens."""

from typing import NamedTuple

import numpy as np

from milcore.evaluation.run import Run
from milcore.ui.session import thumbnails_of
from milcore.ui.web import component
from milcore.viz.faces import face_of
from milcore.viz.points import PointMap

_points = component("points")
_DESCRIBED = 240  # characters of an instance's description, which fit a tooltip
_GRID = 2000  # steps across a map, to which places are rounded


class Picked(NamedTuple):
    """What the user just did: clicked a `point` or a `group`'s label, or drew a `lasso`."""

    point: int | None = None
    group: int | None = None
    lasso: list[int] | None = None


def point_map(
    run: Run,
    shown: PointMap,
    key: str,
    height: int = 440,
    pictured: bool = True,
    bare: bool = False,
) -> Picked:
    """Draw a map, with some points as thumbnails if `pictured`. A `bare` one has no title."""
    places = shown.places - shown.places.min(axis=0)
    places = np.rint(_GRID * places / np.where(places.any(axis=0), places.max(axis=0), 1))
    data, face = run.data, face_of(run)
    instances = shown.ids.tolist() if shown.ids.shape[1] == 2 else []
    content = {
        "name": key,
        "title": shown.title,
        "about": run.description,
        "height": height,
        "bare": bare,
        "grid": _GRID,
        "places": places.astype(int).tolist(),
        "ids": shown.ids.tolist(),
        "instances": [data.instance_name(i, j) for i, j in instances if data.instance_names],
        "descriptions": [_shortened(face.describe(i, j)) for i, j in instances],
        "noun": run.noun,
        "bags": {i: [data.bag_ids[i], note, face.credit(i)] for i, note in shown.notes.items()},
        "layers": [layer._asdict() for layer in shown.layers],
        "groups": [group._asdict() for group in shown.groups],
        "thumbnails": thumbnails_of(data),
        "pictured": pictured,
    }
    found = _points(data=content, key=key, on_picked_change=lambda: None).get("picked") or {}
    if found.pop("count", None) != len(shown.ids):  # from a map that has since been replaced
        return Picked()
    return Picked(**found)


def _shortened(text: str) -> str:
    return text[:_DESCRIBED] + "…" * (len(text) > _DESCRIBED)
