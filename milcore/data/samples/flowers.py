"""Photographs of flowers, with the features that `python -m milcore.data.samples.build` stored."""

import csv
from pathlib import Path

from milcore.data.dataset import Dataset
from milcore.data.images.cutting import Recipe
from milcore.data.samples import stored
from milcore.paths import SAMPLE_DATA

# By cut. Marks and runs in libraries of format 1 are on the first, which is never built again.
RECIPES = {
    1: Recipe(regions="slic", n_regions=20, features="dinov2", colour_profiles=False),
    2: Recipe(regions="features", features="dinov2"),
}
FOLDER = SAMPLE_DATA / "flowers"


def photographs(folder: Path = FOLDER) -> dict[str, str]:
    """Return each photograph's credit, by its path within `images`."""
    with (folder / "credits.csv").open(encoding="utf-8", newline="") as file:
        return {
            row["file"]: f"{row['photographer']}, {row['source']} (CC BY 2.0, resized)"
            for row in csv.DictReader(file)
        }


def store(folder: Path = FOLDER) -> None:
    stored.store(folder, list(photographs(folder)), RECIPES[max(RECIPES)], max(RECIPES))


def load(folder: Path = FOLDER, cut: int = max(RECIPES)) -> Dataset:
    credits = photographs(folder)
    return stored.load(folder, list(credits), RECIPES[cut], cut, list(credits.values()))
