"""One visual language for every figure. Colours are legible on light and dark backgrounds."""

from html import escape
from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's colour-blind-safe set, then colours from Paul Tol's schemes.
_CLASS_COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C6BD8", "#999933",
    "#AA4499", "#44AA99", "#CC6677", "#6699CC", "#997700", "#EE8866", "#228833", "#BBCC33",
    "#EE3377", "#33BBEE", "#A6761D", "#7F7F9F",
)  # fmt: skip
ACCENT, SECOND, NEUTRAL = "#4C6EF5", "#E8590C", "#8B909A"
DIVERGING = ["#2166AC", "#67A9CF", "#F2F2F2", "#F08A4B", "#C2280E"]


def class_colour(k: int) -> str:
    return _CLASS_COLOURS[k % len(_CLASS_COLOURS)]


def escape_label(text: object, longest: int | None = None) -> str:
    """Escape users' text for a Plotly label, which would read it as HTML or as a template."""
    text = str(text)
    if longest and len(text) > longest:
        text = text[: longest - 1] + "…"
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def figure(title: str = "", height: int = 300, **layout: Any) -> go.Figure:
    """Start a figure in the house style. Pass users' text in `title` through `escape_label`."""
    house = {
        "template": "none",
        "title": {"text": title, "x": 0, "xanchor": "left", "font": {"size": 15}},
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 44 if title else 10, "b": 10},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
        "xaxis": {"automargin": True, "zeroline": False, "title": {"standoff": 6}},
        "yaxis": {"automargin": True, "zeroline": False, "title": {"standoff": 6}},
    }
    return go.Figure(layout=house).update_layout(**layout)


def named_ticks(names: list[str], longest: int = 24) -> dict[str, Any]:
    """Put names at 0, 1, 2, ... on an axis, so that none is read as a number or date."""
    ticks = [escape_label(name, longest) for name in names]
    return {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": ticks}
