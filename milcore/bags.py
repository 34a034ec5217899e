"""Bags of any size, checked once and stacked into one array."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from milcore.data.files.disk_bags import all_finite, stream_bags
from milcore.data.wording import listed
from milcore.errors import DataError

BagsLike = Iterable[ArrayLike]
IN_MEMORY_BYTES = 2**27  # a larger array of instances is kept in a temporary file
# How many rows of such a file are read before its pages are released. Scattered rows each bring
# their neighbours into memory, so fewer are read at once. Both are judgements.
_TAKEN_ROWS, _COPIED_ROWS = 500, 20_000


def check_bags(
    bags: BagsLike, n_features: int | None = None, feature_names: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return the bags as finite 2-D float arrays of one width. Such arrays are not copied.

    The columns of data frames are put in the order of `feature_names`, or of the first frame.
    """
    checked = []
    for i, given in enumerate(stream_bags(cast(Iterable[np.ndarray], bags))):
        if (names := column_names(given)) is not None:
            feature_names = names if feature_names is None else feature_names
            given = _by_name(given, names.tolist(), feature_names.tolist(), i)
        try:
            bag = np.asarray(given)
            bag = bag if bag.dtype in (np.float16, np.float32, np.float64) else bag.astype(float)
        except (TypeError, ValueError) as error:
            raise DataError(f"Bag {i} is not an array of numbers: {error}") from error
        if bag.ndim != 2 or not bag.size:
            raise DataError(
                f"Bag {i} has the shape {bag.shape}. Pass a list with one (instances, features) "
                "array per bag, each with at least one instance."
            )
        n_features = n_features or bag.shape[1]
        if bag.shape[1] != n_features:
            raise DataError(f"Bag {i} has {bag.shape[1]} features, but {n_features} are expected.")
        if not all_finite(bag):
            raise DataError(f"Bag {i} has a missing or infinite value. Drop or fill it.")
        checked.append(bag)
    if not checked:
        raise DataError("There are no bags. Pass at least one.")
    return checked


def column_names(bag: ArrayLike) -> np.ndarray | None:
    """Return the column names of a data frame, if all are text, as scikit-learn requires."""
    names = list(getattr(bag, "columns", ()))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def _by_name(frame: Any, names: list[str], expected: list[str], position: int) -> Any:
    if names == expected:
        return frame
    if missing := set(expected) - set(names):
        raise DataError(f"Bag {position} lacks the columns {listed(sorted(missing))}.")
    if unknown := set(names) - set(expected):
        raise DataError(f"Bag {position} has unexpected columns: {listed(sorted(unknown))}.")
    if len(set(names)) < len(names):
        raise DataError(f"Bag {position} has two columns of one name. Rename one of them.")
    return frame[expected]


@dataclass(frozen=True, eq=False)
class Bags:
    """N bags with n instances in all.

    Attributes:
        instances: (n, p), bag after bag.
        sizes: (N,) how many each bag has.
        own: (N,) which training bag each is, or is a part of; -1 for a new one. None if all are.
        kept: If instances were taken out, the sizes before that, and (n,) the rows that are left.
    """

    instances: np.ndarray
    sizes: np.ndarray
    own: np.ndarray | None = None
    kept: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def stack(cls, bags: Sequence[np.ndarray]) -> "Bags":
        """Stack bags, in at least single precision."""
        dtype = np.result_type(np.float32, *{bag.dtype for bag in bags})
        return cls(np.concatenate(bags, dtype=dtype), np.array([len(bag) for bag in bags]))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, i: int) -> np.ndarray:
        return self.instances[self.starts[i] : self.starts[i] + self.sizes[i]]

    @cached_property
    def starts(self) -> np.ndarray:
        """(N,) row of each bag's first instance."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owner(self) -> np.ndarray:
        """(n,) bag of each instance."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def own_or_new(self) -> list[int]:
        """`own` as a list, with -1 throughout if it is None."""
        return [-1] * len(self) if self.own is None else self.own.tolist()

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Split values given per instance into one array per bag."""
        return np.split(values, self.starts[1:])

    def rows_of(self, chosen: np.ndarray) -> np.ndarray:
        """Return the ascending rows of the instances of some bags."""
        return np.flatnonzero(np.isin(np.arange(len(self)), chosen)[self.owner])

    def thinned(self, kept: np.ndarray) -> "Bags":
        """Keep only the instances marked in `kept`, of which every bag must have one."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return replace(self.select(rows), own=self.own, kept=(self.sizes, rows))

    @property
    def given_sizes(self) -> np.ndarray:
        """(N,) `sizes` before any thinning."""
        return self.sizes if self.kept is None else self.kept[0]

    def given_positions(self, rows: np.ndarray) -> np.ndarray:
        """Find where the instances at `rows` were in their bags before any thinning."""
        starts = np.cumsum(self.given_sizes) - self.given_sizes
        return (rows if self.kept is None else self.kept[1][rows]) - starts[self.owner[rows]]

    def restored(self, values: np.ndarray) -> list[np.ndarray]:
        """Split as `split` does, with 0 for the instances that thinning took out."""
        if self.kept is None:
            return self.split(values)
        sizes, rows = self.kept
        whole = np.zeros((sizes.sum(), *values.shape[1:]), values.dtype)
        whole[rows] = values
        return np.split(whole, np.cumsum(sizes)[:-1])

    def select(self, rows: np.ndarray) -> "Bags":
        """Copy the instances at the ascending `rows`, in their bags. Empty bags are dropped."""
        sizes = np.bincount(self.owner[rows])
        selected = allocate(len(rows), self.instances.shape[1], self.instances.dtype)
        for part in _parts(len(rows), self.instances, selected):
            selected[part] = self.instances[rows[part]]
        return Bags(selected, sizes[sizes > 0])

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Copy the instances at `rows`."""
        taken = np.empty((len(rows), self.instances.shape[1]), self.instances.dtype)
        for first in range(0, len(rows), _TAKEN_ROWS):
            taken[first : first + _TAKEN_ROWS] = self.instances[rows[first : first + _TAKEN_ROWS]]
            release(self.instances)
        return taken

    def mapped(self, matrix: np.ndarray) -> "Bags":
        """Multiply every instance by `matrix`."""
        matrix = matrix.astype(self.instances.dtype)
        mapped = allocate(len(self.instances), matrix.shape[1], matrix.dtype)
        for part in _parts(len(mapped), self.instances, mapped):
            np.matmul(self.instances[part], matrix, out=mapped[part])
        return replace(self, instances=mapped)

    def blocks(self, max_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield groups of equally large bags, which NumPy can treat as one 3-D array.

        Yields the (b,) bags of a group and the (b, size) rows of their instances. A group has at
        most `max_rows` instances, unless one bag alone is larger.
        """
        for size in np.unique(self.sizes):
            alike = np.flatnonzero(self.sizes == size)
            step = max(1, max_rows // size)
            for first in range(0, len(alike), step):
                group = alike[first : first + step]
                yield group, self.starts[group, None] + np.arange(size)


def allocate(n_rows: int, n_columns: int, dtype: DTypeLike) -> np.ndarray:
    """Make an array for instances. A large one is mapped from a file that vanishes with it."""
    size = int(n_rows) * n_columns * np.dtype(dtype).itemsize
    if size <= IN_MEMORY_BYTES:
        return np.empty((n_rows, n_columns), dtype)
    if shutil.disk_usage(folder := tempfile.gettempdir()).free < size:
        raise DataError(
            f"The scaled features need {size / 1e9:.1f} GB in {folder}. Make room there, or name "
            "another folder in the environment variable TMPDIR."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=(int(n_rows), n_columns)))


def release(*arrays: np.ndarray) -> None:
    """Give back the memory of those arrays that are mapped from a file. Their values stay."""
    for _ in stream_bags(arrays):
        pass


def _parts(n_rows: int, *arrays: np.ndarray) -> Iterator[slice]:
    """Yield slices that cover the rows, and release the arrays after each."""
    for first in range(0, n_rows, _COPIED_ROWS):
        yield slice(first, first + _COPIED_ROWS)
        release(*arrays)


def size_cap(sizes: np.ndarray) -> int:
    """Return how many of one bag's instances may count, so that a giant bag does not dominate.

    The factor and the minimum are judgements, meant to leave ordinary bags whole.
    """
    return max(32, 4 * int(np.quantile(sizes, 0.75, method="lower")))
