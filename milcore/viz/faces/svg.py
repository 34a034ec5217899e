"""A small SVG canvas. Plotly is too slow and too large for a gallery of a hundred drawings."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from milcore.viz.faces.contract import Drawing

INK = "currentColor"
FONT_SIZE = 11  # pixels: the least that stays legible when a small drawing shrinks
CHARACTER = 0.56 * FONT_SIZE  # the usual width of one, in a sans-serif font


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def inset(self, by: float) -> "Box":
        return Box(self.left + by, self.top + by, self.width - 2 * by, self.height - 2 * by)

    def x(self, values: ArrayLike, low: float, high: float) -> np.ndarray:
        """Place values across the box, with `low` at its left edge and `high` at its right."""
        return self.left + self.width * _share(values, low, high)

    def y(self, values: ArrayLike, low: float, high: float) -> np.ndarray:
        """Place values up the box, with `low` at its bottom and `high` at its top."""
        return self.bottom - self.height * _share(values, low, high)


class Canvas:
    """Collects shapes. Keyword arguments become attributes, with hyphens for underscores."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._shapes: list[str] = []

    def add(self, tag: str, text: str = "", tooltip: str = "", /, **attributes: object) -> None:
        written = "".join(
            f' {name.replace("_", "-")}="{_attribute(value)}"' for name, value in attributes.items()
        )
        title = f"<title>{escape(tooltip)}</title>" if tooltip else ""
        self._shapes.append(f"<{tag}{written}>{title}{escape(text)}</{tag}>")

    def rect(self, box: Box, fill: str, tooltip: str = "", **attributes: object) -> None:
        place = {"x": box.left, "y": box.top, "width": box.width, "height": box.height}
        self.add("rect", "", tooltip, **place, fill=fill, **attributes)

    def line(self, x: ArrayLike, y: ArrayLike, stroke: str = INK, **attributes: object) -> None:
        self.add("path", d=_path(x, y), fill="none", stroke=stroke, **attributes)

    def uprights(
        self,
        x: ArrayLike,
        start: ArrayLike,
        end: ArrayLike,
        stroke: str = INK,
        **attributes: object,
    ) -> None:
        """Draw vertical lines as one path. One that ends where it starts is a dot."""
        if path := "".join(_path([at, at], ends) for at, *ends in np.broadcast(x, start, end)):
            self.add("path", d=path, fill="none", stroke=stroke, **attributes)

    def area(self, x: np.ndarray, lower: np.ndarray, upper: np.ndarray, opacity: float) -> None:
        outline = _path(np.append(x, x[::-1]), np.append(lower, upper[::-1]))
        self.add("path", d=f"{outline}Z", fill=INK, opacity=opacity)

    def label(self, x: float, y: float, text: str, anchor: str = "start", room: float = 0) -> None:
        """Write quiet text, shortened to the width `room` if that is given."""
        if room and len(text) > (fits := max(2, int(room / CHARACTER))):
            text = f"{text[: fits - 1]}…"
        quiet = {"fill": INK, "opacity": 0.7, "pointer_events": "none"}
        self.add("text", text, x=x, y=y, text_anchor=anchor, **quiet)

    def drawing(self, description: str) -> Drawing:
        html = (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width:g} {self.height:g}" '
            f'role="img" aria-label="{escape(description)}" font-size="{FONT_SIZE}" '
            'stroke-linejoin="round" stroke-linecap="round" style="display:block;width:100%">'
            f"{''.join(self._shapes)}</svg>"
        )
        return Drawing(Markup(html), self.width / self.height)


def downsample_line(values: np.ndarray, columns: float) -> np.ndarray:
    """Choose the points that keep a long line's shape: the lowest and highest of each column."""
    if len(values) <= 2 * columns:
        return np.arange(len(values))
    parts = np.array_split(np.arange(len(values)), int(columns))
    return np.unique([(part[values[part].argmin()], part[values[part].argmax()]) for part in parts])


def round_ticks(low: float, high: float, most: int) -> np.ndarray:
    """Choose at most `most` values in a range, in steps of 1, 2 or 5 times a power of ten."""
    if not high > low:
        return np.array([low])
    least = (high - low) / most
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least][0]
    multiples = np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    return multiples * step + 0.0  # adding 0 turns -0 into 0


def _share(values: ArrayLike, low: float, high: float) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    return ((values - low) / (high - low)).clip(0, 1) if high > low else np.full_like(values, 0.5)


def _path(x: ArrayLike, y: ArrayLike) -> str:
    return "M" + " ".join(f"{value:g}" for value in np.column_stack([x, y]).round(1).flat)


def _attribute(value: object) -> str:
    return f"{round(value, 2):g}" if isinstance(value, float) else escape(value)
