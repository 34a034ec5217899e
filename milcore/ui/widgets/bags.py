"""Bags and instances as things to click. `viz.faces` draws them, whatever the data."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from threading import Lock
from typing import Any, Literal
from weakref import ref

import numpy as np
import streamlit as st
from cachetools import LRUCache, cached

from milcore.data.dataset import Dataset
from milcore.evaluation.run import Run
from milcore.models.quantities import ScoredInstance
from milcore.ui.page_context import PageContext
from milcore.ui.prefetch import SliderPreviews
from milcore.ui.session import inspect_address, navigate_now
from milcore.ui.widgets import choices
from milcore.ui.widgets.gallery import Card, Click, Panel, Size, gallery, is_narrow
from milcore.viz.faces import Look, draw_map, face_of, leading_instance
from milcore.viz.overlay import MASK_COLOUR, OPACITY, STYLES
from milcore.viz.scale import DENSE, Scale, format_number, scale_of
from milcore.viz.style import NEUTRAL, class_colour

_KEPT_MAPS = 1000  # about 40 MB


def choose_look(data: Dataset, beside: bool = True) -> Look:
    """Offer the ways to draw. `beside` offers the original picture beside each map."""
    has_truth = data.instance_truth is not None
    if not face_of(data).is_picture:
        label = f"Star the true {data.nouns.instance}s"
        about = "Those that the data says show the class. The model is never told them."
        return Look(masks=has_truth and choices.toggle("masks", label, True, help=about))
    with st.popover("Drawing"):
        style = choices.segmented("style", "Style", {**STYLES})
        shares = {f"{step / 20:g}": f"{step / 20:.0%}" for step in range(21)}
        opacity = choices.pick(st.select_slider, "opacity", "Opacity", shares, f"{OPACITY:g}")
        original = beside and choices.toggle("original", "Original", True)
        masks = has_truth and choices.toggle("masks", "Outline true masks")
    return Look(style, float(opacity), original, masks)


def map_legend(
    run: Run,
    scale: Scale,
    look: Look = Look(),  # noqa: B008
    width: Literal["stretch", "content"] = "stretch",
    title: bool = True,
) -> None:
    """Show the colour bar of maps that are drawn with this look.

    Activation and likeness have no unit, so their numbers appear only on hover.
    """
    face = face_of(run)
    numbered = scale.quantity.name not in DENSE
    colours, low, high = face.legend(replace(scale, numbered=numbered), look)
    numbers = " … ".join(face.legend(scale, look)[1:])
    name = f"<b>{escape(scale.title)}</b>" * title
    bar = f"background: linear-gradient(to right, {', '.join(colours)})"
    mask = f'<span><u style="border-color: {MASK_COLOUR}"></u> true mask</span>'
    st.html(
        f'<div class="scale {width}" title="{escape(numbers)}">{name}<span>{escape(low)}</span>'
        f'<i style="{bar}"></i><span>{escape(high)}</span>{mask * (look.masks and face.is_picture)}'
        "</div>",
        width=width,
    )


def open_instance(
    run: Run, i: int, instance: int | None = None, k: int | None = None, /, **more: object
) -> None:
    name = None if k is None else run.data.class_names[k]
    navigate_now(
        inspect_address(run.data.bag_ids[i], instance, name, method=run.method.name, **more)
    )


def card_note(run: Run, i: int) -> tuple[str, Any]:
    """Return the note and tone of bag i's card."""
    if run.trained_on[i]:
        return "trained on", ""
    words = f"{'predicted ' * (run.data.y is None)}{run.prediction(i)}"
    if run.data.y is None:
        return words, ""
    if run.right[i]:
        return f"✓ {words}", "right"
    return f"✗ predicted {words}, labelled {run.names(run.truth[i])}", "wrong"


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
        follows: Its sliders redraw the pictures while they are dragged.
    """
    own = run.truth if classes_of is None else classes_of
    classes = {i: [k] if k is not None else np.flatnonzero(own[i]).tolist() for i in bags}
    cards_of = partial(_cards, quantity, classes, look, scale)
    cards, previews = cards_of(run), SliderPreviews(follows, cards_of) if follows else None
    if click := gallery(cards, key, size, link is not None, previews=previews, face=face_of(run)):
        i = bags[click.card]
        c = [k, *classes[i]][-len(cards[click.card].panels) :][click.panel]  # the original is k's
        instance = clicked_instance(run, quantity, i, c, click)
        open_instance(run, i, instance, c, **{"map": quantity, **(link or {})})


def _cards(
    quantity: str, classes: Mapping[int, list[int]], look: Look, scale: Scale | None, run: Run
) -> Sequence[Card]:
    """Draw, for each bag of `classes`, a map of each class that is listed for it."""
    face, scale, cards = face_of(run), scale or scale_of(run, quantity), []
    run.values(quantity, list(classes))  # all at once is quicker than bag by bag
    for i, its_classes in classes.items():
        panels = [map_panel(run, quantity, i, c, scale, look) for c in its_classes]
        if (look.original and face.is_picture) or not panels:
            panels.insert(0, Panel(face.bag(i)))
        remark = _remark(run, scale, i, its_classes[0]) if len(its_classes) == 1 else ""
        cards.append(Card(panels, run.data.bag_ids[i], *card_note(run, i), face.credit(i), remark))
    return cards


def _remark(run: Run, scale: Scale, i: int, k: int) -> str:
    """Say what to notice in the instance that leads bag i's map, if any is lit."""
    face, quantity = face_of(run), scale.quantity.name
    if face.is_picture or not scale.steps(run.values(quantity, [i])[0][:, k]).any():
        return ""
    return face.remark(i, leading_instance(run, quantity, i, k) or 0)


def _map_key(run: Run, quantity: str, *rest: Hashable) -> Hashable:
    """Make a cache key that keeps no run alive. All runs of a split share their likeness."""
    return ref(run.likeness if quantity == "likeness" else run), ref(run.data), quantity, *rest


@cached(LRUCache(_KEPT_MAPS), _map_key, Lock())
def map_panel(run: Run, quantity: str, i: int, k: int, scale: Scale, look: Look, /) -> Panel:
    face, name = face_of(run), run.data.class_names[k]
    drawn = draw_map(run, quantity, i, k, scale, look)
    original = face.bag(i) if face.is_picture and not look.original else None
    if quantity in DENSE and not (face.values(run, quantity, i, k) > 0).any():
        nothing = "nothing" if len(run.data.class_names) == 2 else f"no {name}"
        return Panel(drawn, f"{nothing} stands out", NEUTRAL, original)
    return Panel(drawn, name, class_colour(k), original)


def clicked_instance(run: Run, quantity: str, i: int, k: int | None, click: Click) -> int | None:
    """Find the instance that a click on bag i's map for class k meant, if any."""
    face = face_of(run)
    if click.at is None:
        return click.instance if click.instance in range(len(run.data.bags[i])) else None
    return face.instance_at(i, *click.at, None if k is None else face.values(run, quantity, i, k))


def pick_instance(
    data: Dataset, instances: Sequence[ScoredInstance], key: str, notes: Sequence[str] | None = None
) -> ScoredInstance | None:
    """Show instances, each over its bag's name and a note, and return the one just clicked."""
    face, titles = (face_of(data), {one.bag: data.bag_ids[one.bag] for one in instances})
    files = {i: title.rpartition("/")[2] for i, title in titles.items()}
    if is_narrow(face) and len(set(files.values())) == len(files):  # a path would not fit
        titles = files
    cards = [
        Card([Panel(face.instance(i, j))], titles[i], note, credit=face.credit(i))
        for (i, j, _), note in zip(instances, notes or [""] * len(instances), strict=True)
    ]
    click = gallery(cards, key, "thumbnails", face=face)
    return instances[click.card] if click else None


def show_instances(
    run: Run,
    instances: Sequence[ScoredInstance],
    k: int | None,
    key: str,
    values: bool = False,
    **more: object,
) -> None:
    """Show instances as `pick_instance` does, and open the one picked in Inspect."""
    notes = [format_number(one.value) for one in instances] if values else None
    if picked := pick_instance(run.data, instances, key, notes):
        open_instance(run, picked.bag, picked.instance, k, **more)
