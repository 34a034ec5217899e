"""Masks as ground truth: find them, pair them with images, and mark the regions that they cover."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.images.cutting import regions_on
from milcore.data.images.decoding import SUFFIXES, UnreadableImage, decode, decode_mask, encode
from milcore.data.images.region_pictures import PREVIEW_SIDE, RegionPictures
from milcore.data.media.pictures import ThinnedPictures
from milcore.data.wording import counted, listed
from milcore.progress import Progress

_ENDING = re.compile(r"[_\-. ](mask|gt|seg|segmentation)$", re.IGNORECASE)
_SHAPE_TOLERANCE = 0.03  # by which a mask's aspect ratio may differ, as rounding makes it
HIT_DISTANCE = 1 / 40  # of a picture's longer side: half a DINOv2 token, the finest that maps get


def split_masks(entries: Sequence[SourceFile]) -> tuple[list[SourceFile], list[SourceFile]]:
    """Separate images from masks, which have an image's name and are in masks/ or end in _mask."""
    files = [entry for entry in entries if entry.suffix in SUFFIXES]
    inside = {e.path for e in files if {"mask", "masks"} & {p.lower() for p in e.path.parts[:-1]}}
    outside = [e.path for e in files if e.path not in inside]
    stems = {path.stem for path in outside}
    # Beside "no mask", a folder named "mask" is a class, even if both number their files alike.
    tops = {part.lower() for path in outside for part in path.parts[:-1]}
    if any("mask" in top for top in tops) or not any(_stem(path) in stems for path in inside):
        inside = set()
    inside |= {path for path in outside if _stem(path) != path.stem and _stem(path) in stems}
    return [e for e in files if e.path not in inside], [e for e in files if e.path in inside]


def truth_from_masks(
    data: Dataset, membership: np.ndarray, masks: Sequence[SourceFile], progress: Progress
) -> tuple[list[np.ndarray] | None, list[str]]:
    """Return `instance_truth` and notes, and keep the masks themselves in `data.pictures`.

    A mask shows the class of its folder, or else its image's.
    """
    pictures = data.pictures
    assert isinstance(pictures, RegionPictures)
    paths = [PurePosixPath(bag) for bag in data.bag_ids]
    repeats = Counter(path.stem for path in paths)
    by_stem = defaultdict(list)
    for mask in (mask for mask in masks if mask.suffix in SUFFIXES):
        by_stem[mask.path.stem if mask.path.stem in repeats else _stem(mask.path)].append(mask)
    truth = [np.full((len(bag), len(data.class_names)), np.nan) for bag in data.bags]
    unused = {m.path: "match no image" for group in by_stem.values() for m in group}
    packed = []
    for i, (path, member) in enumerate(zip(paths, membership, strict=True)):
        progress(i / len(paths), f"Reading masks: {i:,} of {len(paths):,}")
        layers: dict[int, np.ndarray] = {}
        for mask in by_stem[path.stem]:
            folders = mask.path.parts[:-1]
            if repeats[path.stem] > 1 and not set(path.parts[:-1]) <= set(folders):
                continue
            named = [data.class_names.index(f) for f in folders if f in data.class_names]
            columns = named[-1:] or np.flatnonzero(member).tolist()
            if len(columns) != 1:
                unused[mask.path] = "do not say which class they show; use masks/<class>/<image>"
                continue
            try:
                levels = decode_mask(mask.read(), str(mask.path), pictures.images[i])
            except UnreadableImage:
                unused[mask.path] = "cannot be read"
                continue
            stretch = np.divide(levels.size, pictures.full_size(i))
            if abs(stretch[0] / stretch[1] - 1) > _SHAPE_TOLERANCE:
                unused[mask.path] = "have another shape than their image"
                continue
            column = truth[i][:, columns[0]]
            column[:] = np.fmax(column, regions_on(levels, pictures.maps[i]))
            reduced = levels.resize(pictures.size(i, PREVIEW_SIDE), Image.Resampling.BOX)
            layers[columns[0]] = (np.asarray(reduced) > 0) | layers.get(columns[0], False)
            unused.pop(mask.path, None)
        packed.append(pack_masks([layers[k] for k in sorted(layers) if member[k]]))
    pictures.masks = packed
    marked = sum(not np.isnan(rows).all() for rows in truth)
    cover = f"Masks give the true regions of {counted(marked, 'image')} out of {len(paths):,}."
    notes = [cover] if marked < len(paths) else []
    for reason in dict.fromkeys(unused.values()):
        files = [path for path, why in unused.items() if why == reason]
        notes.append(f"Ignored masks that {reason}: {listed(files)}.")
    return (truth if marked else None), notes


def pack_masks(layers: Sequence[np.ndarray]) -> bytes | None:
    """Stack one picture's (H, W) boolean masks from top to bottom in a PNG.

    They are those of the picture's own classes that have a mask, in the order of the classes.
    """
    return encode(Image.fromarray(np.vstack(layers)), "PNG") if layers else None


def packed_masks(data: Dataset, i: int) -> bytes | None:
    """Return picture i's pixel masks as `pack_masks` wrote them, if it has any."""
    whole = data.pictures.whole if isinstance(data.pictures, ThinnedPictures) else data.pictures
    return whole.masks[i] if isinstance(whole, RegionPictures) else None


def near_mask(mask: np.ndarray) -> np.ndarray:
    """Widen a mask by `HIT_DISTANCE`: a map that peaks there has found the target."""
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(~mask) <= HIT_DISTANCE * max(mask.shape) if mask.any() else mask


def true_mask(data: Dataset, i: int, k: int, max_side: int | None = None) -> np.ndarray | None:
    """Return (H, W) booleans that say where class k truly is in picture i, or None if unknown.

    Without a pixel mask, they cover the instances that `instance_truth` marks.
    """
    if (pictures := data.pictures) is None or data.instance_truth is None:
        return None
    known = ~np.isnan(data.instance_truth[i]).all(axis=0)
    if not known[k]:
        return None
    packed, classes = packed_masks(data, i), np.flatnonzero(known & data.membership[i]).tolist()
    if not packed or k not in classes:
        return pictures.paint(i, data.instance_truth[i][:, k], max_side) > 0.5
    layer = np.array_split(np.asarray(decode(packed).convert("F")), len(classes))[classes.index(k)]
    cover = np.asarray(
        Image.fromarray(layer).resize(pictures.size(i, max_side), Image.Resampling.BOX)
    )
    return cover > cover.max() / 2  # a thin target must outlast a reduction


def _stem(path: PurePosixPath) -> str:
    return _ENDING.sub("", path.stem)
