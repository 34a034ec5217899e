"""SVG elements as plain data. Colours that depend on the theme are left to CSS classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

WIDTH, HEIGHT = 1000, 520  # of every lesson's canvas, in SVG units
INK = "currentColor"

# "key", "tag", "shape" (attributes) and "style" (CSS); perhaps "text", "title" and "pick".
Mark = dict[str, Any]
Box = tuple[float, float, float, float]  # left, top, width, height


def mark(key: str, tag: str, shape: dict[str, Any], look: str = "", **style: Any) -> Mark:
    """Describe an element. `look` holds CSS classes, and `style` CSS properties with _ for -."""
    shape = {name: v if isinstance(v, str) else f"{v:.1f}" for name, v in shape.items()}
    css = ";".join(f"{name.replace('_', '-')}:{value}" for name, value in style.items())
    return {"key": key, "tag": tag, "shape": shape, "look": look, "style": css}


def rect(key: str, box: Box, look: str = "", radius: float = 8, **style: Any) -> Mark:
    shape = dict(zip(("x", "y", "width", "height"), box, strict=True))
    return mark(key, "rect", shape | {"rx": radius}, look, **style)


def circle(key: str, at: ArrayLike, radius: float, look: str = "", **style: Any) -> Mark:
    x, y = np.asarray(at)
    return mark(key, "circle", {"cx": x, "cy": y, "r": radius}, look, **style)


def line(key: str, start: ArrayLike, end: ArrayLike, look: str = "", **style: Any) -> Mark:
    (x1, y1), (x2, y2) = np.asarray(start), np.asarray(end)
    return mark(key, "line", {"x1": x1, "y1": y1, "x2": x2, "y2": y2}, look, **style)


def polygon(key: str, corners: np.ndarray, look: str = "", **style: Any) -> Mark:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners.tolist())
    return mark(key, "polygon", {"points": points}, look, **style)


def text(key: str, at: ArrayLike, words: str, look: str = "", **style: Any) -> Mark:
    x, y = np.asarray(at)
    return mark(key, "text", {"x": x, "y": y}, look, **style) | {"text": words}


def pickable(target: Mark, value: int, title: str) -> Mark:
    """Make `target` a button that gives this value to the control that the lesson `picks`."""
    return target | {"pick": value, "title": title}


def statistic(key: str, at: tuple[float, float], value: str, label: str, look: str = "") -> list:
    """Write a large number, with what it measures underneath."""
    return [
        text(f"{key} value", at, value, f"large {look}"),
        text(f"{key} label", (at[0], at[1] + 31), label, "muted"),
    ]
