"""A sample of pictures whose regions and DINOv2 features are stored, so that it loads offline.

Its folder holds `images/<class>/`, perhaps `masks/<class>/`, the pictures' tokens in `tokens.npz`,
and for each cut into regions a `cut<number>.npz`.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from milcore.data.dataset import Dataset
from milcore.data.images.cutting import Recipe, cut, regions_on
from milcore.data.images.region_pictures import RegionPictures


def store(folder: Path, names: Sequence[str], recipe: Recipe, number: int) -> None:
    """Cut and describe the pictures at these paths within `images`, and write what `load` reads."""
    cuts = [cut((folder / "images" / name).read_bytes(), name, recipe) for name in names]
    bags, maps, sizes, _, patches = zip(*cuts, strict=True)
    truth = [
        regions_on(Image.open(path).convert("L"), region_map)
        if (path := _mask(folder, name)).exists()
        else np.full(len(bag), np.nan)
        for name, bag, region_map in zip(names, bags, maps, strict=True)
    ]
    np.savez_compressed(
        folder / f"cut{number}.npz",
        maps=np.concatenate(maps, axis=None),
        shapes=[region_map.shape for region_map in maps],
        features=np.concatenate(bags, dtype=np.float16),
        bag_sizes=[len(bag) for bag in bags],
        truth=np.concatenate(truth, dtype=np.float16),
    )
    np.savez(  # these hardly compress, and would open more slowly
        folder / "tokens.npz",
        patches=np.frombuffer(b"".join(patches), dtype=np.uint8),
        patch_sizes=[len(packed) for packed in patches],
        picture_sizes=sizes,
    )


def load(
    folder: Path, names: Sequence[str], recipe: Recipe, number: int, credits: Sequence[str] = ()
) -> Dataset:
    """Read one cut. A picture's class is its folder, and its mask shows that class."""
    y = np.array([name.split("/")[0] for name in names])
    classes, masks = np.unique(y), [_mask(folder, name) for name in names]
    with np.load(folder / f"cut{number}.npz") as stored, np.load(folder / "tokens.npz") as tokens:
        shapes, starts = stored["shapes"], np.cumsum(stored["bag_sizes"])[:-1]
        maps = np.split(stored["maps"], np.cumsum(shapes.prod(axis=1))[:-1])
        patches = np.split(tokens["patches"], np.cumsum(tokens["patch_sizes"])[:-1])
        pictures = RegionPictures(
            [(folder / "images" / name).read_bytes() for name in names],
            [flat.reshape(shape) for flat, shape in zip(maps, shapes, strict=True)],
            [(width, height) for width, height in tokens["picture_sizes"].tolist()],
            packed_patches=[packed.tobytes() for packed in patches],
            credits=credits,
            masks=[path.read_bytes() if path.exists() else None for path in masks],
        )
        truth = None
        if any(pictures.masks):
            shown = zip(y, np.split(stored["truth"].astype(float), starts), strict=True)
            truth = [np.where(classes == label, true[:, None], np.nan) for label, true in shown]
        return Dataset(
            np.split(stored["features"].astype(np.float32), starts),
            y,
            bag_ids=list(names),
            class_names=classes.tolist(),
            feature_names=recipe.feature_names,
            instance_truth=truth,
            pictures=pictures,
            recipe=recipe.options,
        )


def _mask(folder: Path, name: str) -> Path:
    return (folder / "masks" / name).with_suffix(".png")
