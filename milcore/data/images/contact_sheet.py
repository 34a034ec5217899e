"""A folder as a bag: each picture is an instance, and the bag is drawn as a contact sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from math import ceil, sqrt

import numpy as np
from PIL import Image

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import SpooledArrays, SpooledFiles
from milcore.data.files.sources import SourceFile
from milcore.data.images.cutting import WHOLE_SIDE, FeatureCache, ImageRecipe, cut_file
from milcore.data.images.decoding import Size, decode, encode
from milcore.data.images.depth import levels_note
from milcore.data.media.thread_pool import thread_pool
from milcore.data.media.tiles import PAPER, TilePictures
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.progress import Progress, silent

_SHEET_SIDE = 4096  # pixels of the widest sheet, by judgement; a large bag's cells shrink to fit
_ASPECT = 4 / 3  # of a sheet, like the photographs that the pages are laid out for
_GAP = 0.04  # between cells, as a share of a cell's side


@dataclass(eq=False)
class ContactSheets(TilePictures):
    """Each bag's pictures in rows on one sheet. `edges` says where each lies on it."""

    def close_up(self, i: int, instance: int, side: int) -> np.ndarray:
        """Cut one picture from the sheet, and centre it on a square without its neighbours."""
        left, top, right, bottom = self.edges[i][instance]
        needed = ceil(max(self.sizes[i]) * side / max(right - left, bottom - top))
        sheet = decode(self.thumbnails[i] or b"", max_side=needed)
        box = self.edges[i][instance] * sheet.width / self.sizes[i][0]
        start = np.ceil(box[:2]).clip(None, np.subtract(sheet.size, 1))
        picture = sheet.crop((*start, *np.maximum(np.floor(box[2:]), start + 1)))
        scale = side / max(picture.size)
        picture = picture.resize(
            np.rint(np.multiply(picture.size, scale)).clip(1).astype(int).tolist()
        )
        square = Image.new("RGB", (side, side), PAPER)
        square.paste(picture, ((side - picture.width) // 2, (side - picture.height) // 2))
        return np.array(square)


def read_picture_bags(
    name: str,
    bags: Mapping[str, Sequence[SourceFile]],
    recipe: ImageRecipe,
    cache: FeatureCache | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read unlabelled bags of pictures, in the order given. The recipe's `regions` is "whole".

    Pictures that cannot be decoded are skipped with a note, and so is a bag that has no other.
    """
    files = [entry for entries in bags.values() for entry in entries]
    limits.check_cells(len(files), len(recipe.feature_names), name)
    recipe = recipe.prepared(files, progress)
    describe = partial(cut_file, recipe=recipe, cache=cache)
    instances, sheets, done = SpooledArrays(), SpooledArrays(), 0
    names: dict[str, list[str]] = {}
    skipped, edges, sizes = [], [], []
    with thread_pool() as pool:
        for bag, entries in bags.items():
            usable = {}
            for entry, result in zip(entries, pool.map(describe, entries), strict=True):
                done += 1
                progress(done / len(files), f"Picture {done:,} of {len(files):,}")
                if isinstance(result, str):
                    skipped.append(entry.path)
                else:
                    usable[entry.path] = result[1]
            if not usable:
                continue
            common = len({path.parent for path in usable}) == 1
            names[bag] = [path.name if common else str(path) for path in usable]
            instances.add(np.vstack([image.bag for image in usable.values()], dtype=np.float32))
            sheet, boxes = _sheet([image.preview or b"" for image in usable.values()])
            sheets.add(np.frombuffer(encode(sheet), np.uint8))
            edges.append(boxes)
            sizes.append(sheet.size)
    if not names:
        raise DataError(f"{name} holds no picture that can be decoded. Check the files.")
    notes = levels_note(recipe.levels)
    if skipped:
        notes.append(
            f"Skipped {counted(len(skipped), 'picture')} that cannot be decoded: "
            f"{listed(skipped, 20)}."
        )
    if empty := [bag for bag in bags if bag not in names]:
        notes.append(f"Skipped {counted(len(empty), 'bag')} with no picture: {listed(empty, 20)}.")
    return Dataset(
        instances.bags(),
        None,
        list(names),
        [],
        recipe.feature_names,
        notes=notes,
        name=name,
        instance_names=list(names.values()),
        pictures=ContactSheets(edges, sizes, SpooledFiles(sheets.bags())),
        recipe=recipe.options,
    )


def _sheet(files: Sequence[bytes]) -> tuple[Image.Image, np.ndarray]:
    """Lay pictures out in reading order, each whole. Return the sheet and their (n, 4) edges."""
    shapes = np.array([Image.open(BytesIO(file)).size for file in files])
    shape = np.median(shapes / shapes.max(axis=1, keepdims=True), axis=0)  # of the usual picture
    shape = (shape / shape.max()).clip(0.25)
    rows = max(1, round(sqrt(len(files) * shape[0] / shape[1] / _ASPECT)))
    columns = ceil(len(files) / rows)
    grid = np.array([columns, ceil(len(files) / columns)])
    side = min(WHOLE_SIDE, _SHEET_SIDE / (grid * (shape + _GAP)).max())
    cell, gap = (side * shape).astype(int).clip(1), round(side * _GAP)
    size: Size = tuple((grid * (cell + gap) + gap).tolist())
    sheet, edges = Image.new("RGB", size, PAPER), np.empty((len(files), 4))
    for j, file in enumerate(files):
        picture = decode(file)
        fitted = (shapes[j] * (cell / shapes[j]).min()).round().astype(int).clip(1)
        corner = np.array([j % columns, j // columns]) * (cell + gap) + gap + (cell - fitted) // 2
        sheet.paste(picture.resize(tuple(fitted.tolist())), tuple(corner.tolist()))
        edges[j] = *corner, *(corner + fitted)
    return sheet, edges
