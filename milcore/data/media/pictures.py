"""What drawing code may ask about a bag's picture, whether of photo regions or slide tiles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from milcore.data.files.disk_bags import take
from milcore.data.media.patches import Patches


class Pictures(ABC):
    """One upright picture per bag, with the place of each instance on it.

    Wherever `max_side` is given, the result is reduced, never enlarged, so that its longer side
    fits: it has the size that `size(i, max_side)` gives. Implementations are dataclasses, which
    `storage.pictures` can store, and can be sent to a worker process.
    """

    @abstractmethod
    def full_size(self, i: int) -> tuple[int, int]:
        """Return width and height in pixels."""

    @abstractmethod
    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        """Return (H, W, 3) uint8 RGB."""

    @abstractmethod
    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        """Return (H, W) integers: the instance at each pixel, or -1."""

    @abstractmethod
    def boxes(self, i: int) -> np.ndarray:
        """Return (n_i, 4) left, top, right and bottom of each instance, in full-size pixels."""

    @abstractmethod
    def subset(self, indices: Sequence[int]) -> "Pictures":
        """Return the pictures of the chosen bags, in that order."""

    def patches(self, i: int) -> Patches | None:
        """Return features on a grid that is finer than the instances, if there are any."""
        return None

    def credit(self, i: int) -> str | None:
        """Return whom to credit wherever bag i's picture is shown, if anyone."""
        return None

    def size(self, i: int, max_side: int | None = None) -> tuple[int, int]:
        """Return width and height once reduced to `max_side`."""
        width, height = self.full_size(i)
        scale = min(1.0, max_side / max(width, height)) if max_side else 1.0
        return max(1, round(width * scale)), max(1, round(height * scale))

    def paint(self, i: int, values: np.ndarray, max_side: int | None = None) -> np.ndarray:
        """Return (H, W) floats: each instance's value over its pixels, and NaN elsewhere."""
        return np.append(np.asarray(values, dtype=float), np.nan)[self.region_map(i, max_side)]


@dataclass(eq=False)
class ThinnedPictures(Pictures):
    """`whole`, showing only the instances where each bag's boolean mask in `kept` is true."""

    whole: Pictures
    kept: Sequence[np.ndarray]

    def full_size(self, i: int) -> tuple[int, int]:
        return self.whole.full_size(i)

    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        return self.whole.image(i, max_side)

    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        renumbered = np.where(self.kept[i], np.cumsum(self.kept[i]) - 1, -1)
        return np.append(renumbered, -1)[self.whole.region_map(i, max_side)]

    def boxes(self, i: int) -> np.ndarray:
        return self.whole.boxes(i)[self.kept[i]]

    def patches(self, i: int) -> Patches | None:
        return self.whole.patches(i)

    def credit(self, i: int) -> str | None:
        return self.whole.credit(i)

    def subset(self, indices: Sequence[int]) -> "ThinnedPictures":
        return ThinnedPictures(self.whole.subset(indices), take(self.kept, indices))

    def paint(self, i: int, values: np.ndarray, max_side: int | None = None) -> np.ndarray:
        spread = np.full(len(self.kept[i]), np.nan)
        spread[self.kept[i]] = values
        return self.whole.paint(i, spread, max_side)
