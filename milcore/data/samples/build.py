"""Make the samples of pictures afresh: `python -m milcore.data.samples.build [SAMPLE ...]`."""

import sys
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from milcore.data.images.cutting import CutImage, cut, regions_on
from milcore.data.images.decoding import encode
from milcore.data.samples.drawing.scene import CLASSES, draw_scene
from milcore.data.samples.examples import zipped
from milcore.data.samples.photographs import FLOWERS, PLATELETS
from milcore.data.samples.scenes import NEW_SCENES, RECIPE
from milcore.data.samples.sequences import store_terms
from milcore.paths import SAMPLE_DATA

_QUALITY = 80  # of the JPEG files
_ONES, _TWOS, _THREES = (list(combinations(CLASSES, count)) for count in (1, 2, 3))

# Each sample's first seed, and the classes of its pictures in order.
PLANS = {
    "scenes": (0, _ONES * 30),
    "scenes-multilabel": (1000, [*_TWOS, *_THREES, *_ONES, *_TWOS] * 6),
}
_NEW_SEED = 2000  # of the scenes to predict on; beyond the seeds of every sample


def store(path: Path, first_seed: int, labels: Sequence[Sequence[str]]) -> None:
    """Draw one scene per entry of `labels`, and write the file that `scenes.load` reads."""
    made = [_scene(first_seed + i, classes) for i, classes in enumerate(labels)]
    files, images, truth = zip(*made, strict=True)
    membership = np.array([np.isin(CLASSES, classes) for classes in labels], dtype=int)
    np.savez_compressed(
        path,
        y=membership if membership.sum() > len(labels) else np.concatenate(labels),
        bag_ids=[f"scene {i + 1:03}" for i in range(len(labels))],
        class_names=CLASSES,
        feature_names=RECIPE.feature_names,
        features=np.concatenate([image.bag for image in images]),
        bag_sizes=[len(image.bag) for image in images],
        truth=np.concatenate(truth),
        maps=[image.region_map for image in images],
        picture_sizes=[image.size for image in images],
        jpeg=np.frombuffer(b"".join(files), dtype=np.uint8),
        jpeg_sizes=[len(file) for file in files],
    )


def _scene(seed: int, classes: Sequence[str]) -> tuple[bytes, CutImage, np.ndarray]:
    """Draw a scene, and compute its features from the JPEG file, as an upload would."""
    picture, masks = draw_scene(seed, classes)
    file = encode(picture, quality=_QUALITY)
    image = cut(file, f"scene {seed}", RECIPE)
    truth = np.zeros((len(image.bag), len(CLASSES)), dtype=bool)
    for name, mask in masks.items():
        levels = Image.fromarray(mask).convert("L")
        truth[:, CLASSES.index(name)] = regions_on(levels, image.region_map)
    return file, image, truth


_STORES = {"flowers": FLOWERS.store, "platelets": PLATELETS.store, "terms": store_terms}


def main(names: Sequence[str] = ()) -> None:
    names = names or ["flowers", "platelets", *PLANS]
    for name in names:
        if name in _STORES:
            _STORES[name]()
        else:
            store(SAMPLE_DATA / f"{name}.npz", *PLANS[name])
    if "scenes" in names:
        drawn = (draw_scene(_NEW_SEED + i, classes).picture for i, classes in enumerate(_ONES * 2))
        new = {f"new-{i + 1}.jpg": encode(scene, quality=_QUALITY) for i, scene in enumerate(drawn)}
        (SAMPLE_DATA / NEW_SCENES).write_bytes(zipped(new))


if __name__ == "__main__":
    main(sys.argv[1:])
