"""Every kind of data that the app takes, under names that a careless page would interpret."""

from dataclasses import replace
from functools import cache

import numpy as np

from milcore import load_sample
from milcore.data.tiles import TilePictures

CLASSES = [
    "![i](http://127.0.0.1:9/i.png) :smile:",
    "**b** $x$ <b>h</b>",
    "=1+1 :red[r] -> a",
    "[l](u)_x_",
]
KINDS = [
    (form, labels) for form in ("images", "coordinates", "table") for labels in (2, 3, "multi")
]


@cache
def awkward(form, labels):
    """A few dozen scenes, as `form` of data with 2 or 3 classes or "multi" labels."""
    if labels == "multi":
        data = replace(load_sample("scenes-multilabel").subset(range(36)), class_names=CLASSES)
    else:
        scenes = load_sample("scenes")
        data = scenes.subset(np.flatnonzero(scenes.membership[:, :labels].any(axis=1))[:36])
        data.y = np.array(CLASSES)[data.membership.argmax(axis=1)]
        data.class_names = CLASSES[:labels]
        data.instance_truth = [truth[:, :labels] for truth in data.instance_truth]
    data.name = "*my* <i>file</i>.zip"
    data.bag_ids = [f"<u>{i}</u> `{i}`" for i in range(len(data))]
    data.feature_names = ["<b>f</b>", "2020-01", "1", *data.feature_names[3:]]
    if form != "images":
        data.pictures = data.instance_truth = None
    if form == "coordinates":
        data.coords = [256 * np.column_stack(np.divmod(np.arange(size), 5)) for size in data.sizes]
        data.pictures = TilePictures.from_coords(data.coords)
    return data
