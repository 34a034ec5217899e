"""Any `Pictures` as a folder, without pickle.

`pictures.json` names the kind and gives each of its stored fields in one of three ways: as a
JSON value, as a `FileSequence` of arrays or bytes, or as more pictures in a subfolder.
"""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from milcore.data.files.disk_bags import FileSequence, streamed
from milcore.data.images.contact_sheet import ContactSheets
from milcore.data.images.region_pictures import RegionPictures
from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.tiles import TilePictures
from milcore.errors import DataError

# Each kind's stored fields, in the order of its constructor's arguments. The names are the stored
# format: they stay as they are when a dataclass renames a field.
_TILES = ("edges", "sizes", "thumbnails", "notes", "frames", "slides")
KINDS: dict[str, tuple[type[Pictures], tuple[str, ...]]] = {
    "regions": (
        RegionPictures,
        ("images", "maps", "sizes", "previews", "packed_patches", "credits", "masks"),
    ),
    "tiles": (TilePictures, _TILES),
    "sheets": (ContactSheets, _TILES),
    "thinned": (ThinnedPictures, ("whole", "kept")),
}
_CONTENTS = "pictures.json"


def write_pictures(pictures: Pictures, folder: Path) -> None:
    """Store `pictures` in `folder`, holding no more than one bag's share in memory."""
    folder.mkdir(parents=True, exist_ok=True)
    kind = next(name for name, (kind, _) in KINDS.items() if type(pictures) is kind)
    contents: dict[str, Any] = {"kind": kind, "values": {}, "columns": [], "pictures": []}
    members = [field.name for field in fields(pictures) if field.init]  # type: ignore[arg-type]
    for name, member in zip(KINDS[kind][1], members, strict=True):
        value = getattr(pictures, member)
        if isinstance(value, Pictures):
            write_pictures(value, folder / name)
            contents["pictures"].append(name)
        elif _is_column(value):
            FileSequence.write(folder / f"{name}.bin", streamed(value))
            contents["columns"].append(name)
        else:
            contents["values"][name] = value
    text = json.dumps(contents, default=lambda number: number.tolist())
    (folder / _CONTENTS).write_text(text, encoding="utf-8")


def read_pictures(folder: Path) -> Pictures:
    """Open the pictures in `folder`. Each is read when it is drawn, and they pickle as paths."""
    try:
        contents = json.loads((folder / _CONTENTS).read_bytes())
        stored = (
            {"masks": ()}  # which libraries of format 1 lack
            | {name: _with_tuples(value) for name, value in contents["values"].items()}
            | {name: FileSequence.open(folder / f"{name}.bin") for name in contents["columns"]}
            | {name: read_pictures(folder / name) for name in contents["pictures"]}
        )
        kind, names = KINDS[contents["kind"]]
        return kind(*(stored[name] for name in names))
    except (OSError, ValueError, EOFError, LookupError, TypeError) as error:
        raise DataError(f"The pictures in {folder} are damaged. Add the data again.") from error


def _is_column(value: object) -> bool:
    if isinstance(value, FileSequence):
        return True
    return isinstance(value, Sequence) and any(isinstance(v, np.ndarray | bytes) for v in value)


def _with_tuples(value: Any) -> Any:
    """JSON makes lists of the tuples within a list, such as each picture's size."""
    if not isinstance(value, list):
        return value
    return [tuple(item) if isinstance(item, list) else item for item in value]
