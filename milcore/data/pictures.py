"""What drawing code may ask about a bag's picture, whether of photo regions or slide tiles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np


class Pictures(ABC):
    """One upright picture per bag, with the place of each instance on it.

    Wherever `max_side` is given, the result is reduced, never enlarged, so that its longer side
    fits: it has the size that `size(i, max_side)` gives. Implementations hold their pictures in
    memory and can be sent to a worker process.
    """

    @abstractmethod
    def full_size(self, i: int) -> tuple[int, int]:
        """Width and height in pixels."""

    @abstractmethod
    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""

    @abstractmethod
    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        """(H, W) integers: the instance at each pixel, or -1."""

    @abstractmethod
    def boxes(self, i: int) -> np.ndarray:
        """(n_i, 4) left, top, right and bottom of each instance, in full-size pixels."""

    @abstractmethod
    def subset(self, indices: Sequence[int]) -> "Pictures":
        """The pictures of the chosen bags, in that order."""

    def size(self, i: int, max_side: int | None = None) -> tuple[int, int]:
        """Width and height once reduced to `max_side`."""
        width, height = self.full_size(i)
        scale = min(1.0, max_side / max(width, height)) if max_side else 1.0
        return max(1, round(width * scale)), max(1, round(height * scale))

    def paint(self, i: int, values: np.ndarray, max_side: int | None = None) -> np.ndarray:
        """(H, W) floats: each instance's value over its pixels, NaN where there is no instance."""
        return np.append(np.asarray(values, dtype=float), np.nan)[self.region_map(i, max_side)]
