"""Repair of damaged entries from a good copy of their data, which has just been added again."""

import hashlib
from contextlib import suppress
from pathlib import Path

from milcore.data.files.disk_bags import stream_bags
from milcore.library.entries import ENTRY, DataEntry, FileDigest, describe_file
from milcore.library.folder import Folder, link_or_copy
from milcore.library.runs import MODEL
from milcore.storage.arrays import chunks, index_tree, read_arrays

# Two entries hold the same data if the `_DEFINING` files agree: the features and the labels, or a
# model without bags. Other files also hold notes and options, which differ between releases.
_BAGS = "bags.bin"
_DEFINING = (_BAGS, "labels.bin", MODEL)


def repair(disk: Folder, old: DataEntry, home: Path, new: DataEntry, draft: Path) -> bool:
    """Replace what is damaged in `home` by files of `draft`. Needs the folder locked.

    Returns:
        Whether `old` was a damaged copy of `new`. Another outcome of the same bags is not, though
        the files that it shares with `new` are replaced too.
    """
    readable = bool(old.files)  # whether its entry.json is
    files = old.files or {name: file for name in _DEFINING if (file := _found(home / name))}
    if _may_be_widened(files, new) and not old.is_intact(home) and _is_widened(files, draft):
        files = files | {name: new.files[name] for name in (_BAGS, "bags.json")}
        if readable:
            old = old.but(files=files)
            disk.write(home / ENTRY, old.dump())
    same_classes = not readable or set(old.present_names) == set(new.classes)
    if same_classes and all(files.get(name) == new.files.get(name) for name in _DEFINING):
        if old.is_intact(home):
            return False
        for name, file in new.files.items():
            _restore(disk, draft / name, home / name, file)
        for name in old.files.keys() - new.files.keys():
            disk.discard(home / name)
        entry = old.but(files=new.files, content=new.content) if readable else new
        disk.write(home / ENTRY, entry.dump())
        return True
    for name, file in old.files.items():
        if new.files.get(name) == file:
            _restore(disk, draft / name, home / name, file)
    return False


def _may_be_widened(files: dict[str, FileDigest], new: DataEntry) -> bool:
    """Tell by sizes alone whether `files` may hold the new bags at a higher precision."""
    sizes = [each[_BAGS].size if _BAGS in each else 0 for each in (new.files, files)]
    return sizes[0] < sizes[1] <= 2 * sizes[0]


def _is_widened(files: dict[str, FileDigest], draft: Path) -> bool:
    """Tell whether `files` held the draft's half-precision bags in single, as format 1 did."""
    arrays, content = index_tree(read_arrays(draft / "bags"))[1], hashlib.sha256()
    for chunk in chunks(a.astype("f4") if a.dtype == "f2" else a for a in stream_bags(arrays)):
        content.update(chunk)
    return content.hexdigest() == files[_BAGS].sha256


def _found(path: Path) -> FileDigest | None:
    with suppress(OSError):
        return describe_file(path)
    return None


def _restore(disk: Folder, good: Path, target: Path, file: FileDigest) -> None:
    """Put `good` at `target`, unless that is `file` already."""
    if _found(target) != file:
        link_or_copy(good, copy := good.with_suffix(".copy"))
        disk.put(copy, target)
