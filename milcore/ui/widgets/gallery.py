"""Clickable grids of drawn bags and instances, and the colour scale that goes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
import streamlit as st
from markupsafe import Markup
from PIL import Image

from milcore.ui.slider_previews import SliderPreviews
from milcore.ui.web import component
from milcore.viz.faces import Drawing, Face, View
from milcore.viz.look import GALLERY_SIDE
from milcore.viz.overlay import MASK_COLOUR, Style, data_uri
from milcore.viz.overlay import legend as bar_of
from milcore.viz.scale import Scale

PICTURE_SIDE = GALLERY_SIDE
Size = Literal["pictures", "row", "strip", "triples", "thumbnails", "pair", "single"]
_IMAGE = Markup('<img src="{}">')
_gallery = component("gallery", "previews")


def as_drawing(picture: Image.Image | Drawing) -> Drawing:
    """Encode a picture as the browser gets it, which is also small enough to cache."""
    if isinstance(picture, Drawing):
        return picture
    return Drawing(_IMAGE.format(data_uri(picture)), picture.width / picture.height)


class Panel(NamedTuple):
    """A picture over a label with a swatch of `colour`. Pointing at it shows `original`."""

    picture: Image.Image | Drawing
    label: str = ""
    colour: str = ""
    original: Drawing | None = None


@dataclass
class Card:
    """Pictures side by side over one caption. All text is shown literally."""

    panels: list[Panel]
    title: str
    note: str = ""
    tone: Literal["", "right", "wrong"] = ""
    credit: str = ""


class Click(NamedTuple):
    """A click on a panel of a card.

    Attributes:
        at: x and y from 0 to 1 across a picture. None from the keyboard, and for other drawings.
        instance: The one that was clicked, in a drawing whose elements stand for instances.
    """

    card: int
    panel: int
    at: tuple[float, float] | None
    instance: int | None = None


def gallery(
    cards: Sequence[Card],
    key: str,
    size: Size = "pictures",
    clickable: bool = True,
    aspect: float | None = None,
    sliding: SliderPreviews[Sequence[Card]] | None = None,
    face: Face | None = None,
) -> Click | None:
    """Draw the cards, and return the click that caused this run of the script, if any.

    One gallery of a page may be `sliding`. The `face` that drew the cards sets their width.
    """
    least = None
    if face and not face.covers:
        least = face.instance_width if size == "thumbnails" else face.bag_width
    grid = partial(_grid, size, aspect, least)
    data = {
        "grid": grid(cards),
        "clickable": clickable,
        "previews": sliding.offer(grid) if sliding else None,
    }
    clicked = _gallery(data=data, key=key, on_clicked_change=lambda: None).get("clicked")
    return Click(**clicked) if clicked and clicked["card"] < len(cards) else None


def _grid(
    size: Size, aspect: float | None, least: int | None, cards: Sequence[Card]
) -> dict[str, Any]:
    panels = [[_panel(panel) for panel in card.panels] for card in cards]
    shapes = [panel["aspect"] for row in panels for panel in row if panel["aspect"]]
    narrowest = 1.3 if size in ("row", "triples") else 0.75  # two such rows must fit a screen
    return {
        "size": size,
        "least": least,
        "aspect": aspect or float(np.clip(np.median(shapes or [1]), narrowest, 2)),
        "cards": [vars(card) | {"panels": row} for card, row in zip(cards, panels, strict=True)],
    }


def _panel(panel: Panel) -> dict[str, Any]:
    original = panel.original and panel.original.html
    words = {"label": panel.label, "colour": panel.colour, "original": original}
    return as_drawing(panel.picture)._asdict() | words


def legend(
    scale: Scale,
    style: Style,
    width: Literal["stretch", "content"] = "stretch",
    title: bool = True,
    masks: bool = False,
    face: Face | None = None,
) -> None:
    """Show the colour bar, with what it measures and what its ends mean, for any `face`."""
    view = View(overlay={"style": style})
    colours, low, high = face.legend(scale, view) if face else bar_of(scale, style)
    name = f"<b>{escape(scale.title)}</b>" * title
    bar = f"background: linear-gradient(to right, {', '.join(colours)})"
    mask = f'<span><u style="border-color: {MASK_COLOUR}"></u> true mask</span>' * masks
    st.html(
        f'<div class="scale {width}">{name}<span>{escape(low)}</span><i style="{bar}"></i>'
        f"<span>{escape(high)}</span>{mask}</div>",
        width=width,
    )
