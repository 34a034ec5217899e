"""Bags and instances as things to click: pictures where the data has them, else rows."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from threading import Lock
from typing import Any, NamedTuple
from weakref import ref

import numpy as np
import streamlit as st
from cachetools import LRUCache, cached

from milcore.data.dataset import Dataset
from milcore.data.pictures import Pictures
from milcore.evaluation.run import Run
from milcore.models.quantities import Spot
from milcore.ui import choices
from milcore.ui.bench import Bench
from milcore.ui.charts import selectable_chart
from milcore.ui.gallery import PICTURE_SIDE, Card, Encoded, Panel, Size, gallery
from milcore.ui.sliding import Sliding
from milcore.ui.tab import inspecting, leave
from milcore.ui.tables import with_features
from milcore.viz.instances import bag_rows
from milcore.viz.overlay import OPACITY, RING, STYLES, bare, draw, map_of, thumbnail
from milcore.viz.scale import DENSE, Scale, scale_of
from milcore.viz.style import NEUTRAL, class_colour

_FEATURES_SHOWN = 12  # columns of a table of instances: about what fits the page
_KEPT_MAPS = 1000  # about 40 MB


class Look(NamedTuple):
    """How a map is drawn over a picture.

    Attributes:
        original: Whether the bare picture stands beside the map. If not, pointing shows it.
        masks: Whether the true masks are outlined.
    """

    style: Any = "spotlight"
    opacity: float = OPACITY
    original: bool = True
    masks: bool = False


def choose_look(data: Dataset, beside: bool = True) -> Look:
    """Offer the ways to draw. `beside` offers the original picture beside each map."""
    with st.popover("Drawing"):
        style = choices.one_of("style", "Style", {**STYLES})
        shares = {f"{step / 20:g}": f"{step / 20:.0%}" for step in range(21)}
        opacity = choices.pick(st.select_slider, "opacity", "Opacity", shares, f"{OPACITY:g}")
        original = beside and choices.switch("original", "Original", True)
        masks = data.instance_truth is not None and choices.switch("masks", "Outline true masks")
    return Look(style, float(opacity), original, masks)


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
    follows: Bench | None = None,
) -> None:
    """Map the quantity over each bag, for class k or else for each of the bag's own classes.

    Args:
        classes_of: (N, K) booleans that stand for the bags' own classes.
        link: More of the address that a click opens; None if a click opens nothing.
        follows: Its sliders move the pictures ahead of the page.
    """
    own = run.truth if classes_of is None else classes_of
    classes = {i: [k] if k is not None else np.flatnonzero(own[i]).tolist() for i in bags}
    pictures, more = run.data.pictures, {"map": quantity, **(link or {})}
    if pictures is None:
        rows = [(i, c) for i in bags for c in classes[i]]
        figure, spots = bag_rows(run, quantity, rows, scale=scale)
        for _, point in selectable_chart(figure, key, about=run.description):
            open_instance(run, *spots[point][:2], rows[figure.data[0].y[point]][1], **more)
        return
    cards_of = partial(_cards, quantity, classes, look, scale)
    cards, sliding = cards_of(run), Sliding(follows, cards_of) if follows else None
    if click := gallery(cards, key, size, clickable=link is not None, sliding=sliding):
        i = bags[click.card]
        shown = [k, *classes[i]][-len(cards[click.card].panels) :]  # the original has no class
        c = shown[click.panel]
        values = None if c is None else run.values(quantity, [i])[0][:, c]
        open_instance(run, i, instance_at(pictures, i, click.at, values), c, **more)


def _cards(
    quantity: str, classes: Mapping[int, list[int]], look: Look, scale: Scale | None, run: Run
) -> Sequence[Card]:
    """Draw, for each bag of `classes`, a map of each class that is listed for it."""
    pictures, scale, cards = run.data.pictures, scale or scale_of(run, quantity), []
    assert pictures
    run.values(quantity, list(classes))  # all at once is quicker than bag by bag
    for i, its_classes in classes.items():
        panels = [map_panel(run, quantity, i, c, scale, look) for c in its_classes]
        if look.original or not panels:
            panels.insert(0, Panel(bare(pictures, i, PICTURE_SIDE)))
        cards.append(Card(panels, run.data.bag_ids[i], *outcome(run, i), pictures.credit(i) or ""))
    return cards


def _map_key(run: Run, quantity: str, *rest: Hashable) -> Hashable:
    """Make a cache key that keeps no run alive. All runs of a split share their likeness."""
    return ref(run.likeness if quantity == "likeness" else run), ref(run.data), quantity, *rest


@cached(LRUCache(_KEPT_MAPS), _map_key, Lock())
def map_panel(run: Run, quantity: str, i: int, k: int, scale: Scale, look: Look, /) -> Panel:
    name, pictures = run.data.class_names[k], run.data.pictures
    assert pictures
    picture = draw(run, quantity, i, k, scale, look.opacity, PICTURE_SIDE, look.style, look.masks)
    absent = quantity in DENSE and not (map_of(run, quantity, i, k, PICTURE_SIDE) > 0).any()
    label = f"no {name} found" if absent else name
    original = None if look.original else Encoded.of(bare(pictures, i, PICTURE_SIDE // 2))
    return Panel(Encoded.of(picture), label, NEUTRAL if absent else class_colour(k), original)


def instance_at(
    pictures: Pictures, i: int, at: tuple[float, float] | None, values: np.ndarray | None = None
) -> int | None:
    """Find the instance under a click on bag i's picture, if there is one.

    A few pixels are hard to hit in a thumbnail. So if the instance with the highest of `values` is
    small, a click anywhere in its ring finds it.
    """
    if at is None:
        return None
    if values is not None and np.isfinite(values).any():
        top, size = int(np.nanargmax(values)), pictures.full_size(i)
        corners = pictures.boxes(i)[top].reshape(2, 2)
        if np.linalg.norm(corners - np.multiply(at, size), axis=1).max() <= RING * max(size):
            return top
    region_map = pictures.region_map(i, 2 * PICTURE_SIDE)
    row, column = (np.array(at[::-1]) * region_map.shape).astype(int)
    return int(region_map[row, column]) if region_map[row, column] >= 0 else None


def pick_instance(
    data: Dataset, spots: Sequence[Spot], key: str, value_name: str = "", height: int = 250
) -> Spot | None:
    """Show instances as thumbnails or as table rows, and return the one just picked."""
    if data.pictures is not None:
        cards = [
            Card(
                [Panel(thumbnail(data.pictures, i, j))],
                data.bag_ids[i].rpartition("/")[2],
                f"{value:.3g}" if value_name else "",
                credit=data.pictures.credit(i) or "",
            )
            for i, j, value in spots
        ]
        click = gallery(cards, key, "thumbnails")
        return spots[click.card] if click else None
    named = {
        "Bag": [data.bag_ids[spot.bag] for spot in spots],
        "Instance": [data.instance_name(i, j) for i, j, _ in spots],
    } | ({value_name: [spot.value for spot in spots]} if value_name else {})
    table = with_features(named, data, [spot[:2] for spot in spots], _FEATURES_SHOWN)
    event = st.dataframe(
        table,
        key=key,
        hide_index=True,
        height=min(height, 38 + 35 * len(spots)),
        on_select="rerun",
        selection_mode="single-row",
    )
    rows = event["selection"]["rows"]
    return spots[rows[0]] if rows and rows[0] < len(spots) else None


def show_instances(
    run: Run, spots: Sequence[Spot], k: int | None, key: str, value_name: str = "", **more: object
) -> None:
    """Show instances as `pick_instance` does, and open the one picked in Inspect."""
    if picked := pick_instance(run.data, spots, key, value_name):
        open_instance(run, picked.bag, picked.instance, k, **more)
