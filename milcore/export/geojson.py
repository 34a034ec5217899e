"""A slide's top tiles and marks as GeoJSON, which QuPath opens as annotations."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.media.tiles import slide_tiles
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.export.overlays import file_name, zip_of

TOP = 20  # tiles exported per slide by default: few enough to look through
_TOP_COLOUR = [255, 214, 10]
_MARK_COLOURS = {"is": [0, 158, 115], "is not": [213, 94, 0], "ignore": [150, 150, 150]}


def has_positions(data: Dataset) -> bool:
    """Tell whether the tiles of any bag have a known place in its slide's pixels."""
    return any(slide_tiles(data.pictures, i) for i in range(len(data)))


def slide_geojson(run: Run, i: int, k: int, top: int = TOP, quantity: str = "evidence") -> str:
    """Outline bag i's `top` tiles for class k, and its marks, in the pixels of level 0."""
    data, about = run.data, run.quantity(quantity)
    if not (tiles := slide_tiles(data.pictures, i)):
        raise DataError(
            f"Where the tiles of {data.bag_ids[i]} lie in its slide's pixels is not known. Read "
            "the features with their coordinates, and with the slides if those are in microns."
        )
    boxes = tiles.boxes
    if tiles.slide:  # QuPath counts from where the scanned part begins
        boxes = boxes - np.tile([tiles.slide.left, tiles.slide.top], 2)
    values, label = run.values(quantity, [i])[0][:, k], data.class_names[k]
    order = np.argsort(values if about.shape == "order" else -values, kind="stable")
    features = [
        _annotation(
            boxes[j],
            f"{label} {rank}",
            f"Top tiles for {label}",
            _TOP_COLOUR,
            {"Tile": j, "Rank": rank, about.title: float(values[j])},
        )
        for rank, j in enumerate(order[np.isfinite(values[order])][:top].tolist(), 1)
    ]
    for mark in (mark for mark in data.marks if mark.bag == data.bag_ids[i]):
        said = f"{mark.kind} {mark.label or ''}".strip()
        box, colour = boxes[mark.instance], _MARK_COLOURS[mark.kind]
        features.append(_annotation(box, said, f"Marked {said}", colour, {"Tile": mark.instance}))
    return json.dumps({"type": "FeatureCollection", "features": features})


def geojson_zip(
    run: Run, k: int, bags: Iterable[int] | None = None, top: int = TOP, quantity: str = "evidence"
) -> bytes:
    """Zip `<bag>.geojson` of these bags: by default, for all whose tiles have a known place."""
    if bags is None:
        bags = [i for i in range(len(run.data)) if slide_tiles(run.data.pictures, i)] or [0]
    ids = run.data.bag_ids
    files = ((file_name(ids[i]), slide_geojson(run, i, k, top, quantity)) for i in bags)
    return zip_of(files, ".geojson")


def _annotation(
    box: np.ndarray, name: str, kind: str, colour: list[int], measurements: dict[str, float]
) -> dict[str, Any]:
    left, top, right, bottom = box.round(2).tolist()
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "properties": {
            "objectType": "annotation",
            "name": name,
            # QuPath takes a colon in a class's name for a subclass, and refuses a line break.
            "classification": {"name": " ".join(kind.replace(":", " ").split()), "color": colour},
            "measurements": measurements,
        },
    }
