"""The container: a ZIP whose members are checked against what the reader expects of them."""

import zipfile
from math import prod

import numpy as np
from numpy.lib import format as npy

Members = dict[str, np.ndarray | bytes]  # an array is stored under its name plus ".npy"


class Inconsistent(ValueError):
    """Parts of a file that do not fit each other."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Inconsistent(fault)


def write_members(archive: zipfile.ZipFile, members: Members) -> None:
    """Write members without time stamps, so that equal content gives equal files."""
    for name, content in members.items():
        if isinstance(content, bytes):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            continue
        member = zipfile.ZipInfo(f"{name}.npy")
        if content.dtype.kind != "f":  # measurements barely compress, and take long to
            member.compress_type = zipfile.ZIP_DEFLATED
        with archive.open(member, "w", force_zip64=True) as file:
            npy.write_array(file, content, version=(1, 0), allow_pickle=False)


class Archive:
    """Reads members. In a shape, None stands for any length."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip = archive
        self._sizes = {member.filename: member.file_size for member in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._sizes

    def read(self, name: str) -> bytes:
        require(name in self, f"{name} is missing")
        return self._zip.read(name)

    def array(self, name: str, kinds: str, *shape: int | None) -> np.ndarray:
        """Read an array of one of NumPy's dtype `kinds`, after checking its header's claims."""
        name += ".npy"
        require(name in self, f"{name} is missing")
        with self._zip.open(name) as file:
            require(npy.read_magic(file) == (1, 0), f"{name} is not in NPY format 1.0")
            found, _, dtype = npy.read_array_header_1_0(file)
            require(dtype.kind in kinds and dtype.itemsize, f"{name} holds values of type {dtype}")
            fits = all(wanted in (None, n) for wanted, n in zip(shape, found, strict=False))
            require(fits and len(found) == len(shape), f"{name} has the wrong shape, {found}")
            size = file.tell() + prod(found) * dtype.itemsize
            require(size == self._sizes[name], f"{name} is not as long as its shape says")
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)

    def numbers(self, name: str, *shape: int | None) -> np.ndarray:
        """Read an array of finite floating-point numbers."""
        values = self.array(name, "f", *shape)
        require(values.dtype in (np.float32, np.float64), f"{name} has an unknown precision")
        require(np.isfinite(values).all(), f"{name} has missing or infinite values")
        return values

    def integers(self, name: str, allowed: range, *shape: int | None) -> np.ndarray:
        values = self.array(name, "iu", *shape)
        inside = not values.size or (int(values.min()) in allowed and int(values.max()) in allowed)
        require(inside, f"{name} has values out of range")
        return values.astype(int)
