"""Whole slides that have moved, or that lie apart from their features."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from milcore.data.dataset import Dataset
from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.slide_files import SUFFIXES, TIFF_SUFFIXES, SlideFile, name_prefixes
from milcore.data.media.tiles import SlideTiles, TilePictures, slide_tiles
from milcore.errors import DataError


def slides_of(data: Dataset) -> dict[str, SlideTiles]:
    """Return, by id, the bags whose tiles have a known place on a slide, labelled or not."""
    every = data.whole or data
    placed = ((bag, slide_tiles(every.pictures, i)) for i, bag in enumerate(every.bag_ids))
    return {bag: tiles for bag, tiles in placed if tiles}


def find_slides(data: Dataset, folder: Path) -> tuple[dict[str, SlideFile], list[str]]:
    """Look under `folder` for the slides that `data` lacks.

    A slide that has moved must be the one that was read. For a bag that never had a slide, one
    file must have the bag's name, up to any dot as in TCGA's names, and hold all its tiles.

    Returns:
        The slides by bag id, and the bags for which files have the name but none fits, or several.
    """
    folder, named = folder.resolve(), dict[str, list[Path]]()
    for path in sorted(folder.rglob("*")):
        is_slide = path.suffix.lower() in (*SUFFIXES, *TIFF_SUFFIXES)
        if is_slide and path.resolve().is_relative_to(folder):
            for start in name_prefixes(path.name):
                named.setdefault(start, []).append(path)
    found, misfits = {}, []
    for bag, tiles in slides_of(data).items():
        if tiles.slide and tiles.slide.at_hand:
            continue
        # A Windows path splits at both separators, and the library may come from either system.
        name = PureWindowsPath(tiles.slide.path).name if tiles.slide else PurePosixPath(bag).name
        fitting = [slide for path in named.get(name, ()) if (slide := _match(path, tiles))]
        if len(fitting) == 1:
            found[bag] = fitting[0]
        elif name in named:
            misfits.append(bag)
    return found, misfits


def with_slides(data: Dataset, slides: Mapping[str, Sequence[Any] | None]) -> Dataset:
    """Return `data` with these bags' slides, each given as the fields of its `SlideFile`."""
    if not slides or data.pictures is None:
        return data

    def placed(pictures: Pictures) -> Pictures:
        if isinstance(pictures, ThinnedPictures):
            return replace(pictures, whole=placed(pictures.whole))
        assert isinstance(pictures, TilePictures)
        pairs = zip(data.bag_ids, pictures.slides or [None] * len(data), strict=True)
        given = (slides.get(bag, old) for bag, old in pairs)
        return replace(pictures, slides=[tuple(slide) if slide else None for slide in given])

    whole = data.whole and with_slides(data.whole, slides)
    return replace(data, pictures=placed(data.pictures), whole=whole)


def only_slides_under(data: Dataset, folders: Sequence[Path]) -> Dataset:
    """Return `data` without the slides that lie in none of these folders."""
    outside = [
        bag
        for bag, tiles in slides_of(data).items()
        if tiles.slide and not any(map(Path(tiles.slide.path).is_relative_to, folders))
    ]
    return with_slides(data, dict.fromkeys(outside))


def _match(path: Path, tiles: SlideTiles) -> SlideFile | None:
    if tiles.slide:
        moved = tiles.slide._replace(path=str(path.resolve()))
        return moved if moved.at_hand else None
    with suppress(DataError):
        slide = SlideFile.at(path, path.name)
        if (tiles.boxes[:, :2] < (slide.width, slide.height)).all():
            return slide
    return None
