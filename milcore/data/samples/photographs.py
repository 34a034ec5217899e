"""Samples of photographs, stored with their regions and features so that they load offline."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from milcore.data.dataset import Dataset
from milcore.data.images.cutting import ImageRecipe, cut, regions_on
from milcore.data.images.region_pictures import RegionPictures
from milcore.paths import SAMPLE_DATA


@dataclass(frozen=True)
class Photographs:
    """One sample.

    Attributes:
        folder: Holds `images/<class>/`, perhaps `masks/<class>/` and `credits.csv`, the tokens in
            `tokens.npz`, and for each cut into regions a `cut<number>.npz`.
        recipes: Of cut 1, cut 2 and so on. Only the last is ever built again.
    """

    folder: Path
    recipes: tuple[ImageRecipe, ...]

    def store(self) -> None:
        """Cut and describe the photographs afresh, and write what `load` reads."""
        names, images = list(self._credits()), self.folder / "images"
        cuts = [cut((images / name).read_bytes(), name, self.recipes[-1]) for name in names]
        bags, maps, sizes, _, patches = zip(*cuts, strict=True)
        truth = [
            regions_on(Image.open(path).convert("L"), region_map)
            if (path := self._mask(name)).exists()
            else np.full(len(bag), np.nan)
            for name, bag, region_map in zip(names, bags, maps, strict=True)
        ]
        np.savez_compressed(
            self.folder / f"cut{len(self.recipes)}.npz",
            maps=np.concatenate(maps, axis=None),
            shapes=[region_map.shape for region_map in maps],
            features=np.concatenate(bags, dtype=np.float16),
            bag_sizes=[len(bag) for bag in bags],
            truth=np.concatenate(truth, dtype=np.float16),
        )
        np.savez(  # these hardly compress, and would open more slowly
            self.folder / "tokens.npz",
            patches=np.frombuffer(b"".join(patches), dtype=np.uint8),
            patch_sizes=[len(packed) for packed in patches],
            picture_sizes=sizes,
        )

    def load(self, number: int | None = None) -> Dataset:
        """Read one cut, or the last. A photograph's folder is its class, which its mask shows."""
        number, credits = number or len(self.recipes), self._credits()
        recipe = self.recipes[number - 1]
        with np.load(self.folder / f"cut{number}.npz") as cut_file:
            stored = dict(cut_file)
        with np.load(self.folder / "tokens.npz") as token_file:
            tokens = dict(token_file)
        shapes, starts = stored["shapes"], np.cumsum(stored["bag_sizes"])[:-1]
        maps = np.split(stored["maps"], np.cumsum(shapes.prod(axis=1))[:-1])
        patches = np.split(tokens["patches"], np.cumsum(tokens["patch_sizes"])[:-1])
        pictures = RegionPictures(
            [(self.folder / "images" / name).read_bytes() for name in credits],
            [flat.reshape(shape) for flat, shape in zip(maps, shapes, strict=True)],
            [(width, height) for width, height in tokens["picture_sizes"].tolist()],
            packed_patches=[packed.tobytes() for packed in patches],
            credits=list(credits.values()),
            masks=[p.read_bytes() if p.exists() else None for p in map(self._mask, credits)],
        )
        bags = np.split(stored["features"].astype(np.float32), starts)
        y = np.array([name.split("/")[0] for name in credits])
        classes = np.unique(y)
        data = Dataset(bags, y, list(credits), classes.tolist(), recipe.feature_names)
        data.pictures, data.recipe = pictures, recipe.options
        if any(pictures.masks):
            shown = zip(y, np.split(stored["truth"].astype(float), starts), strict=True)
            data.instance_truth = [np.where(classes == k, t[:, None], np.nan) for k, t in shown]
        return data

    def _credits(self) -> dict[str, str | None]:
        """Return each photograph's own credit, if it has one, by its path within `images`."""
        if not (self.folder / "credits.csv").exists():
            paths = self.folder.glob("images/*/*.jpg")
            return dict.fromkeys(sorted(f"{path.parent.name}/{path.name}" for path in paths))
        with (self.folder / "credits.csv").open(encoding="utf-8", newline="") as file:
            return {
                row["file"]: f"{row['photographer']}, {row['source']} (CC BY 2.0, resized)"
                for row in csv.DictReader(file)
            }

    def _mask(self, name: str) -> Path:
        return (self.folder / "masks" / name).with_suffix(".png")


_BY_FEATURES = ImageRecipe(regions="features", features="dinov2")
# Marks and runs in libraries of format 1 are on this first cut of the flowers.
_BY_COLOUR = ImageRecipe(regions="slic", n_regions=20, features="dinov2", colour_profiles=False)
FLOWERS = Photographs(SAMPLE_DATA / "flowers", (_BY_COLOUR, _BY_FEATURES))
PLATELETS = Photographs(SAMPLE_DATA / "platelets", (_BY_FEATURES,))
