"""How a method saves its fitted state, and reads it back without trusting the file."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Generic, TypeVar

import numpy as np
from numpy.lib import format as npy
from pydantic import BaseModel, ConfigDict

from milcore.models.base import BagClassifier

# An array is stored under its name plus ".npy", and a list of arrays as `storage.arrays` does.
ZipMembers = dict[str, np.ndarray | bytes | list[np.ndarray]]


def require(condition: object, fault: str) -> None:
    """Refuse a file whose parts do not fit each other. The user is told that it is damaged."""
    if not condition:
        raise ValueError(fault)


class Archive:
    """Reads the members of a saved model's ZIP. In a shape, None stands for any length."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.zip = archive
        self._sizes = {member.filename: member.file_size for member in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._sizes

    def read(self, name: str) -> bytes:
        require(name in self, f"{name} is missing")
        return self.zip.read(name)

    def array(self, name: str, kinds: str, *shape: int | None) -> np.ndarray:
        """Read an array of one of NumPy's dtype `kinds`, after checking its header's claims."""
        name += ".npy"
        require(name in self, f"{name} is missing")
        with self.zip.open(name) as file:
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


class Part(BaseModel):
    """Base of the pydantic models that validate a saved model's `model.json`.

    A codec subclasses it for the plain values that its method saves. A method that saves only
    arrays uses `Part` itself, which has no fields.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


Estimator = TypeVar("Estimator", bound=BagClassifier)
State = TypeVar("State", bound=Part)


@dataclass(frozen=True)
class Codec(Generic[Estimator, State]):
    """One estimator class as JSON fields and arrays, and back.

    Parameters, classes, scaling and calibration are saved for every method alike.

    Attributes:
        name: What the file calls the method.
        state: The class of the plain values that `write` returns and `read` is given.
        write: Adds the model's arrays to the members, under names that start with `name`, and
            returns the plain values.
        read: Sets the fitted attributes. It trusts nothing in the archive: see `require`.
        trained_on: Whether the model's references to training instances suit bags of these (N,)
            sizes and (N, K) classes.
    """

    name: str
    estimator: type[Estimator]
    state: type[State]
    write: Callable[[Estimator, ZipMembers], State]
    read: Callable[[Estimator, State, Archive], None]
    trained_on: Callable[[Estimator, np.ndarray, np.ndarray], bool] = lambda *_: True
