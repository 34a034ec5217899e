"""What the folders of a bag's file say: its class, its group and its part of a split."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from milcore.data.labels.classes import Texts
from milcore.data.labels.splits import SPLIT_NAME, part_named, part_within, without_part

FOLDER, SUBFOLDER, SPLIT_FOLDER = "folder", "subfolder", "split folder"
_ID = re.compile(r"^(\d{4,}$|TCGA-|(patient|case|subject|slide|mouse)[\W_]*\d)", re.IGNORECASE)
_UNLABELLED = re.compile(r"(^|[\W_])(pred(ict(ion)?)?|unlabell?ed)$", re.IGNORECASE)
_CONTAINERS = {"images", "image", "imgs", "img", "photos", "pictures", "jpegimages", "data"}
_ALSO_CLASSES = {"train", "valid", "photos"}  # where they stand beside bus, invalid or drawings


def without_common_folders(paths: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    """Return the paths below the folders that all of them share."""
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [PurePosixPath(*path.parts[depth:]) for path in paths]


def folder_columns(files: Mapping[str, PurePosixPath]) -> dict[str, Texts]:
    """Return the class, the part of a split and the group of each bag whose folders name one."""
    paths = _with_plain_parts(list(files.values()))
    folders = [_named(path) for path in without_common_folders(paths)] if paths else []
    if _patients_first(folders):
        folders = [names[::-1] for names in folders]
    classes = _classes(paths, folders)
    parts, groups = list(map(_part, paths, classes)), ["".join(names[1:2]) for names in folders]
    return {
        name: {bag: text for bag, text in zip(files, texts, strict=True) if text}
        for name, texts in {FOLDER: classes, SPLIT_FOLDER: parts, SUBFOLDER: groups}.items()
        if any(texts)
    }


def _with_plain_parts(paths: list[PurePosixPath]) -> list[PurePosixPath]:
    """Rename `seg_train` beside `seg_test` as `train`, and `cats_train` as `train/cats`."""
    names = {name for path in paths for name in path.parts[:-1]}
    pairs = {name: (part_within(name), without_part(name)) for name in names if part_within(name)}
    counts = Counter(rest for _, rest in set(pairs.values()))
    stems = {rest for rest, count in counts.items() if count > 1}
    plain: dict[str, Sequence[str]] = {
        name: pair if len(stems - {""}) > 1 else pair[:1]
        for name, pair in pairs.items()
        if pair[1] in stems and not part_named(name)
    }
    plain |= {name: () for name in names if plain and _UNLABELLED.search(name)}
    return [
        PurePosixPath(
            *(new for name in path.parts[:-1] for new in plain.get(name, [name])), path.name
        )
        for path in paths
    ]


def _patients_first(folders: list[list[str]]) -> bool:
    """Tell whether the layout is patient/class/tile: many ids outside, and a few names within."""
    if {len(names) for names in folders} != {2}:
        return False
    outer, inner = map(set, zip(*folders, strict=True))
    return 1 < len(inner) <= len(outer) / 2 and all(map(_ID.search, outer))


def _classes(paths: Sequence[PurePosixPath], folders: list[list[str]]) -> list[str]:
    if not any(folders):  # a lone class, if there is one
        folders = [_named(path)[-1:] for path in paths]
    classes = [names[0] if names else "" for names in folders]
    pairs = list(zip((path.parent for path in paths), classes, strict=True))
    class_parents = {folder.parent for folder, name in pairs if name and name == folder.name}
    return [
        folder.name
        if not name and folder.parent in class_parents and folder.name.lower() in _ALSO_CLASSES
        else name
        for folder, name in pairs
    ]


def _part(path: PurePosixPath, class_name: str) -> str:
    folders = path.parts[: -2 if path.parent.name == class_name else -1]
    return next(filter(None, map(part_named, reversed(folders))), "")


def _named(path: PurePosixPath) -> list[str]:
    return [
        f for f in path.parts[:-1] if f.lower() not in _CONTAINERS and not SPLIT_NAME.fullmatch(f)
    ]
