"""What the lessons draw with: SVG elements as plain data, and instances in a plane.

An instance's position is its two features, and its shape its true kind. Colours that depend on
the theme are left to CSS classes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, PART_A, PART_B, WITNESS
from milcore.viz.style import NEUTRAL, class_colour

WIDTH, HEIGHT = 1000, 520  # of every lesson's canvas, in SVG units
INK = "currentColor"

# "key", "tag", "shape" (attributes) and "style" (CSS); perhaps "text", "title" and "pick".
SvgMark = dict[str, Any]
Box = tuple[float, float, float, float]  # left, top, width, height

COLOURS = (class_colour(0), class_colour(1))  # negative, positive
_EXTENT = np.array([5.6, 3.6])  # half of the width and height that are always in view
# Each corner's distance from the centre, and the first's angle. All have an area of about π.
_OUTLINES = {WITNESS: ([1.5, 0.72] * 5, 0), PART_A: ([1.5] * 3, 0), PART_B: ([1.25] * 4, np.pi / 4)}
_ARTEFACT = [1.25] * 4, 0


def element(key: str, tag: str, shape: dict[str, Any], look: str = "", **style: Any) -> SvgMark:
    """Describe an element. `look` holds CSS classes, and `style` CSS properties with _ for -."""
    shape = {name: v if isinstance(v, str) else f"{v:.1f}" for name, v in shape.items()}
    css = ";".join(f"{name.replace('_', '-')}:{value}" for name, value in style.items())
    return {"key": key, "tag": tag, "shape": shape, "look": look, "style": css}


def rect(key: str, box: Box, look: str = "", radius: float = 8, **style: Any) -> SvgMark:
    shape = dict(zip(("x", "y", "width", "height"), box, strict=True))
    return element(key, "rect", shape | {"rx": radius}, look, **style)


def circle(key: str, at: ArrayLike, radius: float, look: str = "", **style: Any) -> SvgMark:
    x, y = np.asarray(at)
    return element(key, "circle", {"cx": x, "cy": y, "r": radius}, look, **style)


def line(key: str, start: ArrayLike, end: ArrayLike, look: str = "", **style: Any) -> SvgMark:
    (x1, y1), (x2, y2) = np.asarray(start), np.asarray(end)
    return element(key, "line", {"x1": x1, "y1": y1, "x2": x2, "y2": y2}, look, **style)


def polygon(key: str, corners: np.ndarray, look: str = "", **style: Any) -> SvgMark:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners.tolist())
    return element(key, "polygon", {"points": points}, look, **style)


def text(key: str, at: ArrayLike, words: str, look: str = "", **style: Any) -> SvgMark:
    x, y = np.asarray(at)
    return element(key, "text", {"x": x, "y": y}, look, **style) | {"text": words}


def pickable(target: SvgMark, value: int, title: str) -> SvgMark:
    """Make `target` a button that gives this value to the control that the lesson `picks`."""
    return target | {"pick": value, "title": title}


def statistic(key: str, at: tuple[float, float], value: str, label: str, look: str = "") -> list:
    """Write a large number, with what it measures underneath."""
    return [
        text(f"{key} value", at, value, f"large {look}"),
        text(f"{key} label", (at[0], at[1] + 31), label, "muted"),
    ]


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

    def panel(self, key: str, look: str = "", **style: Any) -> SvgMark:
        return rect(key, self.box, f"panel {look}", **style)


def glyph(
    key: str, at: ArrayLike, kind: str, radius: float, look: str = "", **style: Any
) -> SvgMark:
    """Draw a dot for background, a star for a witness, and other shapes for other kinds."""
    if kind == BACKGROUND:
        return circle(key, at, radius, f"instance {look}", **style)
    reaches, turned = _OUTLINES.get(kind, _ARTEFACT)
    angles = np.linspace(0, 2 * np.pi, len(reaches), endpoint=False) + turned
    outline = np.column_stack([np.sin(angles), -np.cos(angles)]) * np.array(reaches)[:, None]
    corners = np.asarray(at) + radius * outline
    return polygon(key, corners, f"instance {look}", **style)


def glyphs(
    key: str, places: np.ndarray, kinds: Iterable[str], radius: float, **style: Any
) -> list[SvgMark]:
    pairs = enumerate(zip(places, kinds, strict=True))
    return [glyph(f"{key} {j}", at, kind, radius, **style) for j, (at, kind) in pairs]


def key_row(at: tuple[float, float], kinds: list[str]) -> list[SvgMark]:
    """Draw a legend of shapes, from left to right."""
    (x, y), marks = at, []
    for kind in kinds:
        marks.append(glyph(f"key {kind}", (x + 9, y), kind, 7, fill=NEUTRAL))
        marks.append(text(f"key {kind} name", (x + 24, y), kind, "muted"))
        x += 46 + 7.6 * len(kind)
    return marks


def kinds_of(data: Dataset, bag: int) -> list[str]:
    return [data.instance_name(bag, j) for j in range(len(data.bags[bag]))]


def class_instances(data: Dataset, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the instances of class k's bags in input order, and their kinds."""
    bags = np.flatnonzero(data.membership[:, k]).tolist()
    kinds = np.concatenate([kinds_of(data, i) for i in bags])
    return np.vstack([data.bags[i] for i in bags]), kinds
