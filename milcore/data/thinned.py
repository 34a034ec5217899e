"""Pictures of bags from which some instances were dropped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from milcore.data.pictures import Pictures


@dataclass(eq=False)
class ThinnedPictures(Pictures):
    """`whole`, showing only the instances where each bag's boolean mask in `kept` is true."""

    whole: Pictures
    kept: list[np.ndarray]

    def full_size(self, i: int) -> tuple[int, int]:
        return self.whole.full_size(i)

    def image(self, i: int, max_side: int | None = None) -> np.ndarray:
        return self.whole.image(i, max_side)

    def region_map(self, i: int, max_side: int | None = None) -> np.ndarray:
        renumbered = np.where(self.kept[i], np.cumsum(self.kept[i]) - 1, -1)
        return np.append(renumbered, -1)[self.whole.region_map(i, max_side)]

    def boxes(self, i: int) -> np.ndarray:
        return self.whole.boxes(i)[self.kept[i]]

    def subset(self, indices: Sequence[int]) -> "ThinnedPictures":
        return ThinnedPictures(self.whole.subset(indices), [self.kept[i] for i in indices])

    def paint(self, i: int, values: np.ndarray, max_side: int | None = None) -> np.ndarray:
        spread = np.full(len(self.kept[i]), np.nan)
        spread[self.kept[i]] = values
        return self.whole.paint(i, spread, max_side)
