"""Blood smears with and without a platelet, as `python -m milcore.data.samples.build` cut them."""

from pathlib import Path

from milcore.data.dataset import Dataset
from milcore.data.images.cutting import Recipe
from milcore.data.samples import stored
from milcore.paths import SAMPLE_DATA

RECIPE = Recipe(regions="features", features="dinov2")
FOLDER = SAMPLE_DATA / "platelets"


def store(folder: Path = FOLDER) -> None:
    stored.store(folder, _names(folder), RECIPE, 1)


def load(folder: Path = FOLDER) -> Dataset:
    return stored.load(folder, _names(folder), RECIPE, 1)


def _names(folder: Path) -> list[str]:
    return sorted(f"{path.parent.name}/{path.name}" for path in folder.glob("images/*/*.jpg"))
