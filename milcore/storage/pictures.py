"""Any `Pictures` as a folder, without pickle.

`pictures.json` names the kind and gives each of its fields in one of three ways: as a JSON value,
as a `FileSequence` of arrays or bytes, or as more pictures in a subfolder. The fields' names are
the stored format, and a new field needs a default.
"""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from milcore.data.files.disk_bags import FileSequence, stream_bags
from milcore.data.images.contact_sheet import ContactSheets
from milcore.data.images.region_pictures import RegionPictures
from milcore.data.media.pictures import Pictures, ThinnedPictures
from milcore.data.media.tiles import TilePictures
from milcore.errors import DataError

KINDS: dict[str, type[Pictures]] = {
    "regions": RegionPictures,
    "tiles": TilePictures,
    "sheets": ContactSheets,
    "thinned": ThinnedPictures,
}
_CONTENTS = "pictures.json"


def write_pictures(pictures: Pictures, folder: Path) -> None:
    """Store `pictures` in `folder`, holding no more than one bag's share in memory."""
    folder.mkdir(parents=True, exist_ok=True)
    kind = next(name for name, kind in KINDS.items() if type(pictures) is kind)
    contents: dict[str, Any] = {"kind": kind, "values": {}, "columns": [], "pictures": []}
    for name in (field.name for field in fields(pictures)):  # type: ignore[arg-type]
        value = getattr(pictures, name)
        if isinstance(value, Pictures):
            write_pictures(value, folder / name)
            contents["pictures"].append(name)
        elif _is_column(value):
            FileSequence.write(folder / f"{name}.bin", stream_bags(value))
            contents["columns"].append(name)
        else:
            contents["values"][name] = value
    text = json.dumps(contents, default=lambda number: number.tolist())
    (folder / _CONTENTS).write_text(text, encoding="utf-8")


def read_pictures(folder: Path) -> Pictures:
    """Open the pictures in `folder`. Each is read when it is drawn, and they pickle as paths."""
    try:
        contents = json.loads((folder / _CONTENTS).read_bytes())
        values = {name: _with_tuples(value) for name, value in contents["values"].items()}
        columns = {name: FileSequence.open(folder / f"{name}.bin") for name in contents["columns"]}
        inner = {name: read_pictures(folder / name) for name in contents["pictures"]}
        return KINDS[contents["kind"]](**values, **columns, **inner)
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
