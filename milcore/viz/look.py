"""The reader's choices of how a map is drawn, which pages and downloads share."""

from typing import Any, NamedTuple

import numpy as np

from milcore.data.dataset import Dataset
from milcore.viz.faces import View, face_of
from milcore.viz.overlay import OPACITY

GALLERY_SIDE = 320  # pixels along a picture's longer side: sharp in a gallery of four columns
_FIRST = 12  # instances: the most profiles that a drawing holds


class Look(NamedTuple):
    """How a map is drawn. Only pictures have a `style` and an `opacity`.

    Attributes:
        original: Whether the bare picture stands beside the map. If not, pointing shows it.
        masks: Whether to show the truth: a picture's mask as an outline, other instances by stars.
        first: As in `View`. It makes drawings of one bag that are compared show the same instances.
    """

    style: Any = "spotlight"
    opacity: float = OPACITY
    original: bool = True
    masks: bool = False
    first: tuple[int, ...] = ()

    def led_by(self, values: np.ndarray) -> "Look":
        """Return the look that shows first the instances whose values are largest in size."""
        order = np.argsort(-np.abs(np.nan_to_num(values)), kind="stable")
        return self._replace(first=tuple(order[:_FIRST].tolist()))

    def view(self, data: Dataset, i: int, k: int, side: int = GALLERY_SIDE) -> View:
        """Return how a face is to draw class k in bag i."""
        view = View(
            overlay={"style": self.style, "opacity": self.opacity}, side=side, first=self.first
        )
        return face_of(data).with_truth(view, i, k) if self.masks else view
