"""The drawn scenes, as `python -m milcore.data.samples.build` stored them."""

from pathlib import Path

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.images.cutting import ImageRecipe
from milcore.data.images.region_pictures import RegionPictures
from milcore.paths import SAMPLE_DATA

RECIPE = ImageRecipe(regions="slic", n_regions=20, features="classic")
NEW_SCENES = "new-scenes.zip"


def load(name: str, folder: Path = SAMPLE_DATA) -> Dataset:
    with np.load(folder / f"{name}.npz") as stored:
        starts = np.cumsum(stored["bag_sizes"])[:-1]
        files = np.split(stored["jpeg"], np.cumsum(stored["jpeg_sizes"])[:-1])
        sizes = [(width, height) for width, height in stored["picture_sizes"].tolist()]
        return Dataset(
            bags=np.split(stored["features"], starts),
            y=stored["y"],
            bag_ids=stored["bag_ids"].tolist(),
            class_names=stored["class_names"].tolist(),
            feature_names=stored["feature_names"].tolist(),
            instance_truth=np.split(stored["truth"].astype(float), starts),
            pictures=RegionPictures([f.tobytes() for f in files], list(stored["maps"]), sizes),
            recipe=RECIPE.options,
        )
