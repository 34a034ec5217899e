"""Bags of any size, checked once and stacked into one array."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from milcore.data.spill import streamed
from milcore.data.wording import listed
from milcore.errors import DataError

BagsLike = Iterable[ArrayLike]


def check_bags(
    bags: BagsLike, n_features: int | None = None, feature_names: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return the bags as finite 2-D float arrays of one width. Such arrays are not copied.

    The columns of data frames are put in the order of `feature_names`, or of the first frame.
    """
    checked = []
    for i, given in enumerate(streamed(cast(Iterable[np.ndarray], bags))):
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
        if not np.isfinite(bag).all():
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
        return cls(np.concatenate(bags), np.array([len(bag) for bag in bags]))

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
    def homes(self) -> list[int]:
        """`own`, also when every bag is new."""
        return [-1] * len(self) if self.own is None else self.own.tolist()

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Values given per instance, as one array per bag."""
        return np.split(values, self.starts[1:])

    def rows_of(self, chosen: np.ndarray) -> np.ndarray:
        """The ascending rows of the instances of some bags."""
        return np.flatnonzero(np.isin(np.arange(len(self)), chosen)[self.owner])

    def thinned(self, kept: np.ndarray) -> "Bags":
        """Only the instances marked in `kept`, of which every bag must have one."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return replace(self.select(rows), own=self.own, kept=(self.sizes, rows))

    @property
    def given_sizes(self) -> np.ndarray:
        """(N,) `sizes` before any thinning."""
        return self.sizes if self.kept is None else self.kept[0]

    def given_positions(self, rows: np.ndarray) -> np.ndarray:
        """Where the instances at `rows` were in their bags before any thinning."""
        starts = np.cumsum(self.given_sizes) - self.given_sizes
        return (rows if self.kept is None else self.kept[1][rows]) - starts[self.owner[rows]]

    def restored(self, values: np.ndarray, fill: float) -> list[np.ndarray]:
        """As `split`, with `fill` for the instances that thinning took out."""
        if self.kept is None:
            return self.split(values)
        sizes, rows = self.kept
        whole = np.full((sizes.sum(), *values.shape[1:]), fill, values.dtype)
        whole[rows] = values
        return np.split(whole, np.cumsum(sizes)[:-1])

    def select(self, rows: np.ndarray) -> "Bags":
        """The instances at the ascending `rows`, in their bags. Bags left empty are dropped."""
        sizes = np.bincount(self.owner[rows])
        return Bags(self.instances[rows], sizes[sizes > 0])

    def mapped(self, matrix: np.ndarray) -> "Bags":
        """The same bags with every instance multiplied by `matrix`."""
        return replace(self, instances=self.instances @ matrix.astype(self.instances.dtype))

    def blocks(self, max_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Groups of equally large bags, which NumPy can treat as one 3-D array.

        Yields the (b,) bags of a group and the (b, size) rows of their instances. A group has at
        most `max_rows` instances, unless one bag alone is larger.
        """
        for size in np.unique(self.sizes):
            alike = np.flatnonzero(self.sizes == size)
            step = max(1, max_rows // size)
            for first in range(0, len(alike), step):
                group = alike[first : first + step]
                yield group, self.starts[group, None] + np.arange(size)


def fair_size(sizes: np.ndarray) -> int:
    """The most instances that one bag may have a say with, so that a giant does not drown all."""
    return max(32, 4 * int(np.quantile(sizes, 0.75, method="lower")))
