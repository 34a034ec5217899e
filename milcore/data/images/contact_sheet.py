"""A folder as a bag: each picture is an instance, and the bag is drawn as a contact sheet."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from io import BytesIO
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import Spill, Spilled, take
from milcore.data.files.sources import SourceFile
from milcore.data.images import classic, dinov2
from milcore.data.images.decoding import Size, UnreadableImage, decode, encode
from milcore.data.images.depth import Levels, as_eight_bit, levels_note, shared_levels
from milcore.data.media.thread_pool import picture_pool
from milcore.data.media.tiles import TilePictures
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.progress import Progress, silent

_SIDE = 224  # pixels at which a picture is described and kept: what DINOv2 was trained on
_SHEET_SIDE = 4096  # the widest sheet; the cells of a large bag shrink to fit
_ASPECT = 4 / 3  # of a sheet, like the photographs that the pages are laid out for
_GAP = 0.04  # between cells, as a share of a cell's side
_PAPER = (250, 250, 250)
_CACHE_LAYOUT = 1  # raise it whenever a picture comes to give another `_Described`


@dataclass(eq=False)
class ContactSheets(TilePictures):
    """Each bag's pictures in rows on one sheet. `edges` says where each lies on it."""

    def subset(self, indices: Sequence[int]) -> "ContactSheets":
        members = self.edges, self.sizes, self.thumbnails
        return ContactSheets(*(take(member, indices) for member in members))  # type: ignore[arg-type]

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
        square = Image.new("RGB", (side, side), _PAPER)
        square.paste(picture, ((side - picture.width) // 2, (side - picture.height) // 2))
        return np.array(square)


class _Described(NamedTuple):
    """A picture's (p,) features, and a JPEG of it that fits `_SIDE`."""

    features: np.ndarray
    small: bytes


def read_picture_bags(
    name: str,
    bags: Mapping[str, Sequence[SourceFile]],
    *,
    features: str = "dinov2",
    levels: Levels = None,
    colour_profiles: bool = True,
    cache: Any = None,
    progress: Progress = silent,
) -> Dataset:
    """Read unlabelled bags whose instances are whole pictures, in the order given.

    Pictures that cannot be decoded are skipped with a note, and so is a bag that has no other.
    """
    feature_names = list((dinov2 if features == "dinov2" else classic).FEATURE_NAMES)
    files = [entry for entries in bags.values() for entry in entries]
    limits.check_cells(len(files), len(feature_names), name)
    levels = levels or shared_levels(files)
    if features == "dinov2":
        dinov2.download(progress)
    describe = partial(
        _describe, features=features, levels=levels, colour_profiles=colour_profiles, cache=cache
    )
    instances, sheets, done = Spill(), Spill(), 0
    names: dict[str, list[str]] = {}
    skipped, edges, sizes = [], [], []
    with picture_pool() as pool:
        for bag, entries in bags.items():
            usable = {}
            for entry, result in zip(entries, pool.map(describe, entries), strict=True):
                done += 1
                progress(done / len(files), f"Picture {done:,} of {len(files):,}")
                if result is None:
                    skipped.append(entry.path)
                else:
                    usable[entry.path] = result
            if not usable:
                continue
            common = len({path.parent for path in usable}) == 1
            names[bag] = [path.name if common else str(path) for path in usable]
            instances.add(np.array([result.features for result in usable.values()], np.float32))
            sheet, boxes = _sheet([result.small for result in usable.values()])
            sheets.add(np.frombuffer(encode(sheet), np.uint8))
            edges.append(boxes)
            sizes.append(sheet.size)
    if not names:
        raise DataError(f"{name} holds no picture that can be decoded. Check the files.")
    notes = levels_note(levels)
    if skipped:
        notes.append(
            f"Skipped {counted(len(skipped), 'picture')} that cannot be decoded: "
            f"{listed(skipped, 20)}."
        )
    if empty := [bag for bag in bags if bag not in names]:
        notes.append(f"Skipped {counted(len(empty), 'bag')} with no picture: {listed(empty, 20)}.")
    recipe: dict[str, Any] = {"features": features, "colour_profiles": colour_profiles}
    if levels is not None:
        recipe["levels"] = levels if isinstance(levels, str) else list(map(float, levels))
    return Dataset(
        instances.bags(),
        None,
        list(names),
        [],
        feature_names,
        notes=notes,
        name=name,
        instance_names=list(names.values()),
        pictures=ContactSheets(edges, sizes, Spilled(sheets.bags())),
        recipe=recipe,
    )


def describe_whole(square: Image.Image, features: str) -> np.ndarray:
    """Return the (p,) features of a picture or tile that is one instance."""
    if features == "dinov2":
        return dinov2.embed(np.asarray(square))
    # The classic textures are measured at twice the size of the region map.
    return classic.describe(square, np.zeros((square.height // 2, square.width // 2), np.intp))[0]


def _describe(
    entry: SourceFile, features: str, levels: Levels, colour_profiles: bool, cache: Any
) -> _Described | None:
    """Describe one file, or return None if it cannot be decoded."""
    try:
        file = as_eight_bit(entry.read(), str(entry.path), levels)
        settings = f"picture {_CACHE_LAYOUT} {features} {dinov2.VERSION} {colour_profiles} "
        key = sha256(settings.encode() + file).hexdigest()
        if cache is not None and (known := cache.get(key)):
            with suppress(Exception):  # damage, of whatever kind, only means computing it again
                stored = np.load(BytesIO(known))
                return _Described(stored["features"], stored["small"].tobytes())
        picture = decode(file, str(entry.path), 2 * _SIDE, colour_profiles)
    except UnreadableImage:
        return None
    values = describe_whole(picture.resize((_SIDE, _SIDE)), features)
    picture.thumbnail((_SIDE, _SIDE))
    small = encode(picture, quality=95)
    if cache is not None:
        np.savez(packed := BytesIO(), features=values, small=np.frombuffer(small, np.uint8))
        cache[key] = packed.getvalue()
    return _Described(values, small)


def _sheet(files: Sequence[bytes]) -> tuple[Image.Image, np.ndarray]:
    """Lay pictures out in reading order, each whole. Return the sheet and their (n, 4) edges."""
    shapes = np.array([Image.open(BytesIO(file)).size for file in files])
    shape = np.median(shapes / shapes.max(axis=1, keepdims=True), axis=0)  # of the usual picture
    shape = (shape / shape.max()).clip(0.25)
    rows = max(1, round(sqrt(len(files) * shape[0] / shape[1] / _ASPECT)))
    columns = ceil(len(files) / rows)
    grid = np.array([columns, ceil(len(files) / columns)])
    side = min(_SIDE, _SHEET_SIDE / (grid * (shape + _GAP)).max())
    cell, gap = (side * shape).astype(int).clip(1), round(side * _GAP)
    size: Size = tuple((grid * (cell + gap) + gap).tolist())
    sheet, edges = Image.new("RGB", size, _PAPER), np.empty((len(files), 4))
    for j, file in enumerate(files):
        picture = decode(file)
        fitted = (shapes[j] * (cell / shapes[j]).min()).round().astype(int).clip(1)
        corner = np.array([j % columns, j // columns]) * (cell + gap) + gap + (cell - fitted) // 2
        sheet.paste(picture.resize(tuple(fitted.tolist())), tuple(corner.tolist()))
        edges[j] = *corner, *(corner + fitted)
    return sheet, edges
