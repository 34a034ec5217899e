"""Watching this process's changes to files: to copy a library mid-write, or to act as Windows."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

_hooks = []


def _dispatch(event, details):
    for hook in _hooks:
        hook(event, details)


sys.addaudithook(_dispatch)  # an audit hook cannot be removed, so there is only this one


@contextmanager
def audited(hook):
    _hooks.append(hook)
    try:
        yield
    finally:
        _hooks.remove(hook)


def held_files(folder):
    """The files under `folder` that this process has open or mapped, deleted or not."""
    process, maps = psutil.Process(), Path("/proc/self/maps")
    if maps.exists():  # psutil also counts each mapping's pages, which is far slower
        lines = (line for line in maps.read_text().splitlines() if str(folder) in line)
        mapped = [line.split(maxsplit=5)[5] for line in lines]
    elif hasattr(process, "memory_maps"):
        mapped = [one.path for one in process.memory_maps()]
    else:
        pytest.skip("this system does not list a process's mapped files")
    paths = map(Path, [*(one.path for one in process.open_files()), *mapped])
    return {path for path in paths if path.is_relative_to(folder)}


def windows_rules(folder):
    """Refuse to delete, rename or replace a file that is open or mapped, or a folder with one."""

    def refuse(event, details):
        if event not in ("os.rename", "os.remove") or os.name == "nt":
            return
        paths = [Path(path) for path in details[: 2 if event == "os.rename" else 1]]
        if event == "os.remove" and details[1] not in (None, -1):
            paths = [Path(f"/proc/self/fd/{details[1]}").resolve() / paths[0]]
        for path in (path for path in paths if path.is_relative_to(folder)):
            if any(held.is_relative_to(path) for held in held_files(folder)):
                raise PermissionError(13, "The file is being used by another process", str(path))

    return audited(refuse)
