"""Instances drawn in a panel: position is the two features, and shape the true kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, PART_A, PART_B, WITNESS
from milcore.lessons.figures.marks import Box, Mark, circle, polygon, rect, text
from milcore.viz.style import NEUTRAL, class_colour

COLOURS = (class_colour(0), class_colour(1))  # negative, positive
_EXTENT = np.array([5.6, 3.6])  # half of the width and height that are always in view


def _outline(radii: list[float], turned: float = 0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False) + turned
    return np.column_stack([np.sin(angles), -np.cos(angles)]) * np.array(radii)[:, None]


# Each has about the area of a circle of radius 1.
_OUTLINES = {
    WITNESS: _outline([1.5, 0.72] * 5),
    PART_A: _outline([1.5] * 3),
    PART_B: _outline([1.25] * 4, np.pi / 4),
}
_ARTEFACT = _outline([1.25] * 4)


@dataclass(frozen=True, eq=False)
class Plane:
    """Shows features in `box` on the canvas, at one scale for both axes."""

    box: Box
    zoom: float

    @classmethod
    def showing(cls, box: Box, bags: list[np.ndarray], padding: float = 14) -> "Plane":
        extent = np.maximum(_EXTENT, np.abs(np.vstack(bags)).max(axis=0))
        return cls(box, float(((np.array(box[2:]) / 2 - padding) / extent).min()))

    def __call__(self, points: ArrayLike) -> np.ndarray:
        left, top, width, height = self.box
        return np.asarray(points) * [self.zoom, -self.zoom] + [left + width / 2, top + height / 2]

    def panel(self, key: str, look: str = "", **style: Any) -> Mark:
        return rect(key, self.box, f"panel {look}", **style)


def glyph(key: str, at: ArrayLike, kind: str, radius: float, look: str = "", **style: Any) -> Mark:
    """Draw a dot for background, a star for a witness, and other shapes for other kinds."""
    if kind == BACKGROUND:
        return circle(key, at, radius, f"instance {look}", **style)
    corners = np.asarray(at) + radius * _OUTLINES.get(kind, _ARTEFACT)
    return polygon(key, corners, f"instance {look}", **style)


def key_row(at: tuple[float, float], kinds: list[str], colour: str = NEUTRAL) -> list[Mark]:
    """Draw a legend of shapes, from left to right."""
    (x, y), marks = at, []
    for kind in kinds:
        marks.append(glyph(f"key {kind}", (x + 9, y), kind, 7, fill=colour))
        marks.append(text(f"key {kind} name", (x + 24, y), kind, "muted"))
        x += 46 + 7.6 * len(kind)
    return marks


def kinds_of(data: Dataset, bag: int) -> list[str]:
    return [data.instance_name(bag, j) for j in range(len(data.bags[bag]))]


def pooled(data: Dataset, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the instances of class k's bags in input order, and their kinds."""
    bags = np.flatnonzero(data.membership[:, k]).tolist()
    kinds = np.concatenate([kinds_of(data, i) for i in bags])
    return np.vstack([data.bags[i] for i in bags]), kinds
