"""Clickable grids of pictures and thumbnails, and the colour scale that goes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
import streamlit as st
from PIL import Image

from milcore.ui.sliding import Sliding
from milcore.ui.web import component
from milcore.viz.overlay import MASK_COLOUR, Style, data_uri
from milcore.viz.overlay import legend as bar_of
from milcore.viz.scale import Scale

PICTURE_SIDE = 320
Size = Literal["pictures", "row", "strip", "triples", "thumbnails", "pair", "single"]
_gallery = component("gallery", "previews")


class Encoded(NamedTuple):
    """A picture as the browser gets it, which is small enough to keep."""

    src: str
    aspect: float

    @classmethod
    def of(cls, picture: "Image.Image | Encoded") -> "Encoded":
        if isinstance(picture, Encoded):
            return picture
        return cls(data_uri(picture), picture.width / picture.height)


class Panel(NamedTuple):
    """A picture over a label with a swatch of `colour`. Pointing at it shows `original`."""

    picture: Image.Image | Encoded
    label: str = ""
    colour: str = ""
    original: Encoded | None = None


@dataclass
class Card:
    """Pictures side by side over one caption. All text is shown literally."""

    panels: list[Panel]
    title: str
    note: str = ""
    tone: Literal["", "right", "wrong"] = ""
    credit: str = ""


class Click(NamedTuple):
    """`at` is x and y from 0 to 1 across the picture, or None from the keyboard."""

    card: int
    panel: int
    at: tuple[float, float] | None


def gallery(
    cards: Sequence[Card],
    key: str,
    size: Size = "pictures",
    clickable: bool = True,
    aspect: float | None = None,
    sliding: Sliding[Sequence[Card]] | None = None,
) -> Click | None:
    """Draw the cards, and return the click that caused this run of the script, if any.

    One gallery of a page may be `sliding`.
    """
    grid = partial(_grid, size, aspect)
    data = {
        "grid": grid(cards),
        "clickable": clickable,
        "previews": sliding.offer(grid) if sliding else None,
    }
    clicked = _gallery(data=data, key=key, on_clicked_change=lambda: None).get("clicked")
    return Click(**clicked) if clicked and clicked["card"] < len(cards) else None


def _grid(size: Size, aspect: float | None, cards: Sequence[Card]) -> dict[str, Any]:
    panels = [[_panel(panel) for panel in card.panels] for card in cards]
    shapes = [panel["aspect"] for row in panels for panel in row]
    return {
        "size": size,
        "aspect": aspect or float(np.clip(np.median(shapes or [1]), 0.75, 2)),
        "cards": [vars(card) | {"panels": row} for card, row in zip(cards, panels, strict=True)],
    }


def _panel(panel: Panel) -> dict[str, Any]:
    original = panel.original and panel.original.src
    words = {"label": panel.label, "colour": panel.colour, "original": original}
    return Encoded.of(panel.picture)._asdict() | words


def legend(
    scale: Scale,
    style: Style,
    width: Literal["stretch", "content"] = "stretch",
    title: bool = True,
    masks: bool = False,
) -> None:
    """Show the colour bar, with what it measures and what its ends mean."""
    colours, low, high = bar_of(scale, style)
    name = f"<b>{escape(scale.title)}</b>" * title
    bar = f"background: linear-gradient(to right, {', '.join(colours)})"
    mask = f'<span><u style="border-color: {MASK_COLOUR}"></u> true mask</span>' * masks
    st.html(
        f'<div class="scale {width}">{name}<span>{escape(low)}</span><i style="{bar}"></i>'
        f"<span>{escape(high)}</span>{mask}</div>",
        width=width,
    )
