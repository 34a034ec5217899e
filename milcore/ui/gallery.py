"""Clickable grids of pictures and thumbnails, and the colour scale that goes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal, NamedTuple

import numpy as np
import streamlit as st
from PIL import Image

from milcore.ui.web import component
from milcore.viz.overlay import data_uri
from milcore.viz.scale import Scale

PICTURE_SIDE = 320
_gallery = component("gallery")


class Panel(NamedTuple):
    picture: Image.Image
    label: str = ""
    colour: str = ""


@dataclass
class Card:
    """Pictures side by side over one caption. All text is shown literally."""

    panels: list[Panel]
    title: str
    note: str = ""
    tone: Literal["", "right", "wrong"] = ""


class Click(NamedTuple):
    """`at` is x and y from 0 to 1 across the picture, or None from the keyboard."""

    card: int
    panel: int
    at: tuple[float, float] | None


def gallery(
    cards: Sequence[Card],
    key: str,
    size: Literal["pictures", "thumbnails", "pair", "single"] = "pictures",
    clickable: bool = True,
) -> Click | None:
    """Draw the cards, and return the click that caused this run of the script, if any."""
    shapes = [panel.picture.width / panel.picture.height for c in cards for panel in c.panels]
    data = {
        "size": size,
        "clickable": clickable,
        "aspect": float(np.clip(np.median(shapes or [1]), 0.75, 2)),
        "cards": [
            vars(card)
            | {"panels": [{"src": data_uri(p), "label": t, "colour": c} for p, t, c in card.panels]}
            for card in cards
        ],
    }
    clicked = _gallery(data=data, key=key, on_clicked_change=lambda: None).get("clicked")
    return Click(**clicked) if clicked and clicked["card"] < len(cards) else None


def legend(scale: Scale, note: str = "") -> None:
    """The colour bar, with what it measures and what its ends mean."""
    low, high = scale.ends
    bar = f"background: linear-gradient(to right, {', '.join(scale.colours)})"
    st.html(
        f'<div class="scale"><b>{scale.title}</b><span>{low}</span><i style="{bar}"></i>'
        f"<span>{high}</span><span>{escape(note)}</span></div>"
    )
