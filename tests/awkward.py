"""Every kind of data that the app takes, under names that a careless page would interpret."""

from dataclasses import replace
from functools import cache

import numpy as np

from milcore import load_sample
from milcore.data.media.tiles import TilePictures

CLASSES = [
    "![i](http://127.0.0.1:9/i.png) :smile:",
    "**b** $x$ <b>h</b>",
    "=1+1 :red[r] -> a",
    "[l](u)_x_",
]
ODD_NAMES = ["<img src=x onerror=alert(1)></script>", "=SUM(A1)", "**b** [a](http://x.y) $z$ ../"]
KINDS = [
    (form, labels) for form in ("images", "coordinates", "table") for labels in (2, 3, "multi")
]


def scenes_named(classes, count):
    """So many scenes of the first classes, which take these names."""
    scenes, names = load_sample("scenes"), sorted(classes)
    data = scenes.subset(np.flatnonzero(scenes.membership[:, : len(names)].any(axis=1))[:count])
    return replace(
        data,
        y=np.array(names)[data.membership.argmax(axis=1)],
        class_names=names,
        instance_truth=[truth[:, : len(names)] for truth in data.instance_truth],
    )


def odd_names():
    """Scenes under names that would run in a report or a spreadsheet, or lead out of a ZIP."""
    bag_ids = [f"{ODD_NAMES[i % 3]}{i}" for i in range(24)]
    return replace(scenes_named(ODD_NAMES, 24), name=ODD_NAMES[0], bag_ids=bag_ids)


@cache
def awkward(form, labels):
    """A few dozen scenes, as `form` of data with 2 or 3 classes or "multi" labels."""
    if labels == "multi":
        data = replace(load_sample("scenes-multilabel").subset(range(36)), class_names=CLASSES)
    else:
        data = scenes_named(CLASSES[:labels], 36)
    data.name = "*my* <i>file</i>.zip"
    data.bag_ids = [f"<u>{i}</u> `{i}`" for i in range(len(data))]
    data.feature_names = ["<b>f</b>", "2020-01", "1", *data.feature_names[3:]]
    if form != "images":
        data.pictures = data.instance_truth = None
    if form == "coordinates":
        data.coords = [256 * np.column_stack(np.divmod(np.arange(size), 5)) for size in data.sizes]
        data.pictures = TilePictures.from_coords(data.coords)
    return data
