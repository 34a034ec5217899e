"""Bags and instances as things to click. `viz.faces` draws them, whatever the data."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from threading import Lock
from typing import Any
from weakref import ref

import numpy as np
import streamlit as st
from cachetools import LRUCache, cached

from milcore.data.dataset import Dataset
from milcore.data.media.pictures import Pictures
from milcore.evaluation.run import Run
from milcore.models.quantities import Spot
from milcore.ui.page_context import PageContext
from milcore.ui.session import inspecting, leave
from milcore.ui.slider_previews import SliderPreviews
from milcore.ui.widgets import choices
from milcore.ui.widgets.gallery import PICTURE_SIDE, Card, Click, Panel, Size, gallery, legend
from milcore.viz.faces import draw_map, face_of
from milcore.viz.look import Look
from milcore.viz.overlay import OPACITY, RING, STYLES
from milcore.viz.scale import DENSE, Scale, number, scale_of
from milcore.viz.style import NEUTRAL, class_colour

_KEPT_MAPS = 1000  # about 40 MB


def choose_look(data: Dataset, beside: bool = True) -> Look:
    """Offer the ways to draw. `beside` offers the original picture beside each map."""
    has_truth = data.instance_truth is not None
    if not face_of(data).covers:
        return Look(masks=has_truth and choices.switch("masks", "Star the true ones", True))
    with st.popover("Drawing"):
        style = choices.one_of("style", "Style", {**STYLES})
        shares = {f"{step / 20:g}": f"{step / 20:.0%}" for step in range(21)}
        opacity = choices.pick(st.select_slider, "opacity", "Opacity", shares, f"{OPACITY:g}")
        original = beside and choices.switch("original", "Original", True)
        masks = has_truth and choices.switch("masks", "Outline true masks")
    return Look(style, float(opacity), original, masks)


def map_legend(run: Run, scale: Scale, look: Look = Look(), **layout: Any) -> None:  # noqa: B008
    """Show the colour bar of maps that are drawn with this look."""
    face = face_of(run)
    legend(scale, look.style, masks=look.masks and face.covers, face=face, **layout)


def open_instance(
    run: Run, i: int, instance: int | None = None, k: int | None = None, /, **more: object
) -> None:
    name = None if k is None else run.data.class_names[k]
    leave(inspecting(run.data.bag_ids[i], instance, name, method=run.method.name, **more))


def outcome(run: Run, i: int) -> tuple[str, Any]:
    """Return the note and tone of bag i's card."""
    if run.trained_on[i]:
        return "trained on", ""
    words = f"{'predicted ' * (run.data.y is None)}{run.prediction(i)}"
    if run.data.y is None:
        return words, ""
    return (f"✓ {words}", "right") if run.right[i] else (f"✗ predicted {words}", "wrong")


def show_bags(
    run: Run,
    quantity: str,
    bags: Sequence[int],
    k: int | None,
    key: str,
    look: Look = Look(),  # noqa: B008
    *,
    classes_of: np.ndarray | None = None,
    scale: Scale | None = None,
    size: Size = "pictures",
    link: Mapping[str, object] | None = {},
    follows: PageContext | None = None,
) -> None:
    """Map the quantity over each bag, for class k or else for each of the bag's own classes.

    Args:
        classes_of: (N, K) booleans that stand for the bags' own classes.
        link: More of the address that a click opens; None if a click opens nothing.
        follows: Its sliders move the pictures ahead of the page.
    """
    own = run.truth if classes_of is None else classes_of
    classes = {i: [k] if k is not None else np.flatnonzero(own[i]).tolist() for i in bags}
    cards_of = partial(_cards, quantity, classes, look, scale)
    cards, sliding = cards_of(run), SliderPreviews(follows, cards_of) if follows else None
    if click := gallery(cards, key, size, link is not None, sliding=sliding, face=face_of(run)):
        i = bags[click.card]
        c = [k, *classes[i]][-len(cards[click.card].panels) :][click.panel]  # the original is k's
        values = None if c is None else run.values(quantity, [i])[0][:, c]
        instance = clicked_instance(run.data, i, click, values)
        open_instance(run, i, instance, c, **{"map": quantity, **(link or {})})


def _cards(
    quantity: str, classes: Mapping[int, list[int]], look: Look, scale: Scale | None, run: Run
) -> Sequence[Card]:
    """Draw, for each bag of `classes`, a map of each class that is listed for it."""
    face, scale, cards = face_of(run), scale or scale_of(run, quantity), []
    run.values(quantity, list(classes))  # all at once is quicker than bag by bag
    for i, its_classes in classes.items():
        panels = [map_panel(run, quantity, i, c, scale, look) for c in its_classes]
        if (look.original and face.covers) or not panels:
            panels.insert(0, Panel(face.bag(i)))
        cards.append(Card(panels, run.data.bag_ids[i], *outcome(run, i), face.credit(i)))
    return cards


def _map_key(run: Run, quantity: str, *rest: Hashable) -> Hashable:
    """Make a cache key that keeps no run alive. All runs of a split share their likeness."""
    return ref(run.likeness if quantity == "likeness" else run), ref(run.data), quantity, *rest


@cached(LRUCache(_KEPT_MAPS), _map_key, Lock())
def map_panel(run: Run, quantity: str, i: int, k: int, scale: Scale, look: Look, /) -> Panel:
    face, name = face_of(run), run.data.class_names[k]
    drawn = draw_map(run, quantity, i, k, scale, look.view(run.data, i, k))
    original = face.bag(i) if face.covers and not look.original else None
    if quantity in DENSE and not (face.values(run, quantity, i, k) > 0).any():
        return Panel(drawn, f"{name}: none found", NEUTRAL, original)
    return Panel(drawn, name, class_colour(k), original)


def clicked_instance(
    data: Dataset, i: int, click: Click, values: np.ndarray | None = None
) -> int | None:
    """Find the instance of bag i that a click in a gallery meant, if any."""
    if data.pictures is not None:
        return instance_at(data.pictures, i, click.at, values)
    return click.instance if click.instance in range(len(data.bags[i])) else None


def instance_at(
    pictures: Pictures, i: int, at: tuple[float, float] | None, values: np.ndarray | None = None
) -> int | None:
    """Find the instance under a click on bag i's picture, if there is one.

    A few pixels are hard to hit in a thumbnail. So if the instance with the highest of `values` is
    small, a click anywhere in its ring finds it.
    """
    if at is None:
        return None
    region_map = pictures.region_map(i, 2 * PICTURE_SIDE)
    spot, reach = (np.array(at[::-1]) * region_map.shape).astype(int), RING * max(region_map.shape)
    if values is not None and np.isfinite(values).any():
        pixels = np.argwhere(region_map == (top := int(np.nanargmax(values))))
        if len(pixels) < reach**2 and (np.linalg.norm(pixels - spot, axis=1) <= reach).any():
            return top
    return int(region_map[*spot]) if region_map[*spot] >= 0 else None


def pick_instance(
    data: Dataset, spots: Sequence[Spot], key: str, notes: Sequence[str] | None = None
) -> Spot | None:
    """Show instances, each over its bag's name and a note, and return the one just clicked."""
    face = face_of(data)
    cards = [
        Card(
            [Panel(face.instance(i, j))],
            data.bag_ids[i].rpartition("/")[2],
            note,
            credit=face.credit(i),
        )
        for (i, j, _), note in zip(spots, notes or [""] * len(spots), strict=True)
    ]
    click = gallery(cards, key, "thumbnails", face=face)
    return spots[click.card] if click else None


def show_instances(
    run: Run, spots: Sequence[Spot], k: int | None, key: str, value_name: str = "", **more: object
) -> None:
    """Show instances as `pick_instance` does, and open the one picked in Inspect."""
    notes = [number(spot.value) for spot in spots] if value_name else None
    if picked := pick_instance(run.data, spots, key, notes):
        open_instance(run, picked.bag, picked.instance, k, **more)
