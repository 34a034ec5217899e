"""Repair of damaged entries from a good copy of their data, which has just been added again."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from milcore.library.entries import ENTRY, DataEntry, File, describe_file
from milcore.library.folder import Folder
from milcore.library.runs import MODEL

# These hold the features and the labels, or a model without bags. The other files also hold notes
# and options, which differ between releases for the same data.
_DEFINING = ("bags.bin", "labels.bin", MODEL)


def repair(disk: Folder, old: DataEntry, home: Path, new: DataEntry, draft: Path) -> bool:
    """Replace what is damaged in `home` by files of `draft`. Needs the folder locked.

    Returns:
        Whether `old` was a damaged copy of `new`. Another outcome of the same bags is not, though
        the files that it shares with `new` are replaced too.
    """
    readable = bool(old.files)  # whether its entry.json is
    files = old.files or {name: file for name in _DEFINING if (file := _found(home / name))}
    same_classes = not readable or set(old.present_names) == set(new.classes)
    if same_classes and all(files.get(name) == new.files.get(name) for name in _DEFINING):
        if old.sound(home):
            return False
        for name, file in new.files.items():
            _restore(disk, draft / name, home / name, file)
        for name in old.files.keys() - new.files.keys():
            disk.discard(home / name)
        entry = old.dump(files=new.files, content=new.content) if readable else new.dump()
        disk.write(home / ENTRY, entry)
        return True
    for name, file in old.files.items():
        if new.files.get(name) == file:
            _restore(disk, draft / name, home / name, file)
    return False


def _found(path: Path) -> File | None:
    with suppress(OSError):
        return describe_file(path)
    return None


def _restore(disk: Folder, good: Path, target: Path, file: File) -> None:
    """Put `good` at `target`, unless that is `file` already."""
    if _found(target) != file:
        copy = good.with_suffix(".copy")
        try:
            os.link(good, copy)
        except OSError:  # FAT, and some network drives, have no hard links
            shutil.copy(good, copy)
        disk.put(copy, target)
