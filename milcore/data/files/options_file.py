"""milcore.toml: the options of `load_dataset`, kept beside the data."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from milcore.data.files.sources import (
    OPTIONS_FILE,
    InputFiles,
    SourceFile,
    Upload,
    list_files,
    parsing,
    resolve_under,
)
from milcore.data.wording import listed
from milcore.errors import DataError, merge_roles

_MOST_BYTES = 2**22  # room for the role of each of the most features that a table may have
UNSTATED = "text_model"  # a file must not choose a model to download or run
_FILES = ("labels", "masks", "slides")


def with_stated_options(
    source: InputFiles,
    entries: Sequence[SourceFile],
    options: Mapping[str, Any],
    allowed: Callable[[], list[str]],
) -> dict[str, Any]:
    """Add the options in the source's milcore.toml, if it has one. Those given take precedence."""
    given = {name: value for name, value in options.items() if value is not None}
    file = next((entry for entry in entries if str(entry.path) == OPTIONS_FILE), None)
    folder = file.file.parent if file and file.file else None
    if not file and isinstance(source, str | os.PathLike):
        beside = Path(source).expanduser()
        if beside.is_file() and beside.with_name(OPTIONS_FILE).is_file():
            (file,), folder = list_files(resolve_under(beside.parent, OPTIONS_FILE)), beside.parent
    if not file:
        return given
    with parsing(OPTIONS_FILE, "TOML"):
        stated = tomllib.loads(file.read(_MOST_BYTES).decode("utf-8-sig"))
    if odd := [name for name in stated if name not in allowed()]:
        raise DataError(
            f"{OPTIONS_FILE} cannot set {listed(odd)}. It takes {listed(allowed(), 30)}."
        )
    for name in stated.keys() & _FILES - given.keys():
        paths = stated[name] if isinstance(stated[name], list) else [stated[name]]
        found = [_inside(str(path), folder, entries) for path in paths]
        stated[name] = found if name == "labels" else found[0]
    if isinstance(stated.get("columns"), dict) and isinstance(given.get("columns"), dict):
        given["columns"] = merge_roles(stated["columns"], given["columns"])
    return stated | given


def as_toml(options: Mapping[str, Any]) -> str:
    """Write options, with files by name. JSON's strings, numbers and lists are also TOML's."""

    def lines(values: Mapping[str, Any], quoted: bool) -> list[str]:
        pairs = ((_json(name) if quoted else name, value) for name, value in values.items())
        return [f"{name} = {_json(value)}" for name, value in pairs]

    plain = lines({n: v for n, v in options.items() if n not in ("columns", UNSTATED)}, False)
    roles = ["", "[columns]", *lines(options["columns"], True)] if options.get("columns") else []
    return "\n".join(["# How MIL Explorer reads the data beside this file.", *plain, *roles, ""])


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _inside(path: str, folder: Path | None, entries: Sequence[SourceFile]) -> InputFiles:
    """Find a file or folder that milcore.toml names. It never lies outside the data."""
    if folder is not None:
        return resolve_under(folder, path)
    own = [entry for entry in entries if entry.path.is_relative_to(PurePosixPath(path))]
    if not own:
        raise DataError(f"{OPTIONS_FILE} names {path[:80]}, which is not among the files. Add it.")
    return [Upload(str(entry.path), entry.read()) for entry in own]
