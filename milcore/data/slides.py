"""One file of embeddings per bag, as CLAM, Trident and torchmil write them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from milcore.data import bag_files, limits
from milcore.data.dataset import Dataset
from milcore.data.images.decoding import SUFFIXES, UnreadableImage, decode_with_size
from milcore.data.labels import Labelling, encode_labels
from milcore.data.slide_files import H5_SUFFIXES, as_bag, read_h5, read_npy
from milcore.data.sources import Entry
from milcore.data.tiles import TilePictures
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.progress import Progress, silent

_ARRAYS = (*H5_SUFFIXES, ".npy")
_PICKLES = (".pt", ".pth")
# What a folder holds, by its name. The innermost folder that has such a name decides.
_FOLDERS = {
    "features": r"(features?|feats|embeddings)([_-].*)?|(h5|npy)_files",
    "coords": r"coords|coordinates|patches",
    "truth": r"(patch|inst|instance|tile)_labels",
    "label": r"(bag_)?labels",
    "drawing": r"masks|stitches|contours|visuali[sz]ations?|heatmaps",
}
_ENDING = re.compile(r"[_.-](patches|coords|thumb|thumbnail)$", re.IGNORECASE)

_Companions = dict[tuple[str, str], list[Entry]]


@dataclass
class _Slide:
    bag: np.ndarray
    coords: np.ndarray | None
    patch_size: float | None
    width: float | None


def holds_slides(entries: Sequence[Entry]) -> bool:
    """Whether there are per-bag arrays. One stray array among photographs does not count."""
    arrays = sum(entry.suffix in _ARRAYS + _PICKLES for entry in entries)
    return arrays > 0 and 8 * arrays >= sum(entry.suffix in SUFFIXES for entry in entries)


def read_slides(
    entries: Sequence[Entry],
    *,
    name: str = "slides",
    labels: Entry | None = None,
    patch_size: float | None = None,
    coordinate_scale: float | None = None,
    progress: Progress = silent,
) -> Dataset:
    """One bag per file of features, labelled by a table, a `labels` folder or class folders.

    `patch_size` is a tile's side in the units of the coordinates, and `coordinate_scale` is those
    units per thumbnail pixel. Each is taken from the files, or else inferred, when omitted.
    """
    files, companions = _sorted_out(entries, name)
    paths = [entry.path for entry in files]
    ids = [path.stem for path in paths]
    if len(set(ids)) < len(ids):
        ids = [str(path.with_suffix("")) for path in bag_files.without_common_folders(paths)]

    def beside(role: str) -> list[Entry | None]:
        return [_companion(companions, role, path) for path in paths]

    labelling = _labelling(entries, labels, ids, paths, beside("label"))
    slides: list[_Slide] = []
    count = 0
    for entry, coords in zip(files, beside("coords"), strict=True):
        progress(len(slides) / len(files), f"Bag {len(slides) + 1:,} of {len(files):,}")
        slides.append(_read_slide(entry, coords))
        (rows, width), first = slides[-1].bag.shape, slides[0].bag.shape[1]
        if width != first:
            raise DataError(
                f"{entry.path} has {width} features, and {paths[0]} has {first}. "
                "Every bag needs the same features, one column each."
            )
        count += rows
        limits.check_cells(count, width, name)
    features = [f"f{j + 1}" for j in range(slides[0].bag.shape[1])]
    data = labelling.onto(Dataset([s.bag for s in slides], None, ids, [], features, name=name))
    _add_truth(data, beside("truth"))
    full = np.flatnonzero(data.sizes)
    if 0 < len(full) < len(data):
        empty = listed(path for path, size in zip(paths, data.sizes, strict=True) if not size)
        data = data.subset(full)
        data.notes.append(f"Skipped files without any instance: {empty}.")
    if len(full):
        thumbnails = beside("thumbnail")
        chosen = [slides[i] for i in full], [thumbnails[i] for i in full]
        _add_pictures(data, *chosen, patch_size, coordinate_scale)
    return data


def _role(path: PurePosixPath) -> str | None:
    for folder in path.parts[-2::-1]:
        for role, pattern in _FOLDERS.items():
            if re.fullmatch(pattern, folder, re.IGNORECASE):
                return role
    return None


def _sorted_out(entries: Sequence[Entry], name: str) -> tuple[list[Entry], _Companions]:
    """The files of features, and the other files by their role and their slide's name."""
    files, companions = [], defaultdict(list)
    for entry in entries:
        role, slide = _role(entry.path), _ENDING.sub("", entry.path.stem)
        if entry.suffix in SUFFIXES and role != "drawing":
            companions["thumbnail", slide].append(entry)
        elif entry.suffix in _ARRAYS:
            if entry.path.stem.lower().endswith(("_coords", "_patches")) and role != "features":
                role = "coords"
            if role in (None, "features"):
                files.append(entry)
            else:
                companions[role, slide].append(entry)
    if not files:
        pickled = [entry.path for entry in entries if entry.suffix in _PICKLES]
        reason = f" {listed(pickled, 2)} would need unpickling, which is unsafe." if pickled else ""
        raise DataError(
            f"{name} holds no .h5 or .npy file of features.{reason} Give one such file per bag, "
            "such as those in CLAM's h5_files folder."
        )
    for stem, count in Counter(entry.path.stem for entry in files).items():
        twins = [entry.path for entry in files if entry.path.stem == stem] if count > 1 else []
        if twins and len({_class_path(path).parent for path in twins}) < count:
            raise DataError(
                f"{name} holds several sets of features for {stem}: {listed(twins)}. Keep one set."
            )
    return files, companions


def _class_path(path: PurePosixPath) -> PurePosixPath:
    """The path without the folders that only say what kind of file this is."""
    folders = [part for part in path.parts[:-1] if _role(PurePosixPath(part, "file")) is None]
    return PurePosixPath(*folders, path.name)


def _companion(companions: _Companions, role: str, path: PurePosixPath) -> Entry | None:
    """Of several files with this slide's name, the one that shares most folders with it."""
    candidates = companions.get((role, _ENDING.sub("", path.stem)), [])
    return max(candidates, key=lambda e: len(set(e.path.parts) & set(path.parts)), default=None)


def _labelling(
    entries: Sequence[Entry],
    given: Entry | None,
    ids: list[str],
    paths: list[PurePosixPath],
    label_files: list[Entry | None],
) -> Labelling:
    paths = [_class_path(path) for path in paths]
    classes = bag_files.class_folders(paths)
    if len(set(classes)) < 2 or not all(classes):  # a lone folder is named after the pipeline
        classes = [""] * len(paths)
    if given is None and any(label_files):
        pairs = zip(label_files, ids, strict=True)
        return Labelling(*encode_labels(_label(*pair) for pair in pairs), None, None, [])
    table, notes = bag_files.label_table(entries, given, ids, needed=not any(classes))
    labelling = table.lookup(ids) if table else bag_files.folder_labelling(paths, classes)
    return labelling._replace(notes=notes + labelling.notes)


def _label(entry: Entry | None, bag: str) -> str:
    if entry is None:
        raise DataError(
            f"The labels folder has no file for {bag}. Add {bag}.npy, or remove the bag."
        )
    values = read_npy(entry).ravel()
    if len(values) != 1 or values[0] != values[0]:
        raise DataError(
            f"{entry.path} must hold exactly one label. For several labels, use a label table."
        )
    return str(values.astype(int if values.dtype == bool else str)[0]).removesuffix(".0")


def _read_slide(entry: Entry, coords_file: Entry | None) -> _Slide:
    found: dict[str, Any] = {}
    for role, file in (("coords", coords_file), ("features", entry)):
        if file is not None:
            found |= read_h5(file) if file.suffix in H5_SUFFIXES else {role: read_npy(file)}
    if "features" not in found:
        raise DataError(
            f"{entry.path} has coordinates but no features. Extract the features first."
        )
    bag, coords = as_bag(found["features"], entry), found.get("coords")
    if coords is not None and len(bag):
        coords = coords[0] if coords.ndim == 3 and len(coords) == 1 else coords
        if coords.shape != (len(bag), 2) or coords.dtype.kind not in "fiu":
            raise DataError(
                f"{entry.path} has {counted(len(bag), 'row')} of features, but its coordinates "
                f"have the shape {coords.shape}. Give a numeric x and y for each row."
            )
    return _Slide(bag, coords, found.get("patch_size"), found.get("width"))


def _add_truth(data: Dataset, files: list[Entry | None]) -> None:
    """Instance labels of 0 and 1 mark the witnesses of the class 1."""
    if not any(files):
        return
    if data.class_names != ["0", "1"]:
        data.notes.append("Instance labels were ignored: they need bag labels of 0 and 1.")
        return
    data.instance_truth = [np.full((size, 2), np.nan) for size in data.sizes]
    for truth, entry in zip(data.instance_truth, files, strict=True):
        if entry is not None:
            values = read_npy(entry).ravel()
            if len(values) != len(truth):
                raise DataError(
                    f"{entry.path} has {counted(len(values), 'label')} for "
                    f"{counted(len(truth), 'instance')}. Give one for each."
                )
            truth[:, 1] = np.select([values == 1, values == 0], [1, 0], np.nan)


def _add_pictures(
    data: Dataset,
    slides: list[_Slide],
    thumbnails: list[Entry | None],
    patch_size: float | None,
    scale: float | None,
) -> None:
    coords = [slide.coords for slide in slides if slide.coords is not None]
    if len(coords) < len(slides):
        if coords or any(thumbnails):
            lacking = (i for i, s in zip(data.bag_ids, slides, strict=True) if s.coords is None)
            data.notes.append(f"No maps are drawn, since {listed(lacking)} has no coordinates.")
        return
    files: list[bytes | None] = [None] * len(slides)
    scales = [scale] * len(slides)
    for i, (slide, entry) in enumerate(zip(slides, thumbnails, strict=True)):
        if entry is None:
            continue
        try:
            file = entry.read()
            width = decode_with_size(file, str(entry.path), 1)[1][0]
        except UnreadableImage:
            data.notes.append(f"Ignored the thumbnail {entry.path}, which cannot be decoded.")
            continue
        files[i] = file
        if scale is None and slide.width:
            scales[i] = slide.width / width
    pictures = TilePictures.from_coords(
        coords,
        thumbnails=files,
        patch_size=[slide.patch_size for slide in slides] if patch_size is None else patch_size,
        scale=scales,
        names=data.bag_ids,
    )
    data.coords, data.pictures = coords, pictures
    data.notes += pictures.notes
