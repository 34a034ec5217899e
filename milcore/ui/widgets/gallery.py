"""Clickable grids of drawn bags and instances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from markupsafe import Markup
from PIL import Image

from milcore.ui.prefetch import SliderPreviews
from milcore.ui.web import component
from milcore.viz.faces import Drawing, Face
from milcore.viz.overlay import data_uri

Size = Literal["pictures", "row", "strip", "triples", "thumbnails", "pair", "single"]
_IMAGE = Markup('<img src="{}">')
_NARROW = 200  # CSS pixels: the widest drawing of a bag of which a laptop's row holds six
_gallery = component("gallery", "previews")


def is_narrow(face: Face) -> bool:
    """Tell whether a face's drawings fit the fixed grids. Wider ones get fewer places in a row."""
    return face.bag_width <= _NARROW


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
    remark: str = ""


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
    previews: SliderPreviews | None = None,
    face: Face | None = None,
) -> Click | None:
    """Draw the cards, and return the click that caused this run of the script, if any.

    One gallery of a page may have `previews`. The `face` that drew the cards sets their width.
    """
    least = None
    if face and not is_narrow(face):
        least = face.instance_width if size == "thumbnails" else face.bag_width
    grid = partial(_grid, size, aspect, least)
    data = {
        "grid": grid(cards),
        "clickable": clickable,
        "previews": previews.offer(grid) if previews else None,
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
