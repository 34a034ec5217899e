"""The Regions page's controls, its order of bags, and each class's leading instances."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from milcore.evaluation.inspection.browsing import clearest
from milcore.evaluation.inspection.difference import Difference
from milcore.evaluation.run import Run
from milcore.export.sheet import MOST_PANELS, gallery_png
from milcore.ui.page_context import PageContext
from milcore.ui.views.captions import explain_map, side
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import Look, choose_look, show_bags, show_instances
from milcore.ui.widgets.downloads import offer_figure
from milcore.ui.widgets.text import md


class RegionsChoice(NamedTuple):
    quantity: str
    k: int | None  # None shows each bag's own classes
    show: str
    look: Look


def controls(context: PageContext, run: Run, difference: Difference | None) -> RegionsChoice:
    """Show the page's choices. It opens on what the method learned, or after a mark on its map."""
    names = run.data.class_names
    first = dict.fromkeys([run.learned, "activation", "evidence", *run.quantities])
    quantities = [run.quantities[name] for name in first if name in run.quantities]
    marked = difference and difference.before.data.marks != run.data.marks
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        quantity = choices.one_of(
            "map",
            "Map",
            {each.name: each.title for each in quantities},
            "activation" if marked and "activation" in run.quantities else run.learned,
            resets=["page"],
            help="  \n".join(f"**{each.title}**: {each.question}" for each in quantities),
        )
        classes, focus = _classes(run, quantity), context.focus(run)
        every = "Its own label" * (len(classes) > 1)
        k = choices.a_class(names, "class", "Class", classes, focus, every, resets=["page"])
        views = {
            "bags": f"{run.data.nouns.bag.capitalize()}s",
            "top": f"Top {run.noun}s",
            "strip": "Filmstrip",
        }
        show = choices.listed("show", "Show", views, resets=["page"], width=150)
        look = choose_look(run.data) if show != "top" else Look()
    return RegionsChoice(quantity, k, show, look)


def maps(run: Run, view: RegionsChoice) -> None:
    quantity, k, _, look = view
    with st.container(gap="xsmall"):
        explain_map(run, quantity, k, look)
    place = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = choices.one_page(bags(run, view), 12)
        pairs = [
            (i, c) for i in shown for c in ([k] if k is not None else run.truth[i].nonzero()[0])
        ]
        if pairs:
            how = look.style, look.opacity, look.masks
            offer_figure(lambda: gallery_png(run, quantity, pairs[:MOST_PANELS], None, *how), run)
    with place:
        show_bags(run, quantity, shown, k, "regions", look)


def bags(run: Run, view: RegionsChoice) -> list[int]:
    """List the bags, clearest first. Those of the class lead, or the classes take turns."""
    pool = clearest(run, view.quantity, run.bags_with(view.quantity), view.k)
    if view.k is None:
        return run.data.in_turns(pool, range(run.truth.shape[1]))
    has, others = run.truth[pool, view.k], run.quantity(view.quantity).bags == "any"
    return [*pool[has].tolist(), *(pool[~has].tolist() if others else [])]


def leaders(run: Run, view: RegionsChoice) -> None:
    classes = _classes(run, view.quantity) if view.k is None else [view.k]
    title = run.quantity(view.quantity).title
    st.markdown(
        f"The leading {run.noun} of each {side(run, view.quantity)} {run.data.nouns.bag}, "
        "strongest first. Click one to see why."
    )
    for k in choices.one_page(classes, 4):
        st.markdown(f"**{md(run.data.class_names[k])}**, by {title.lower()}")
        spots = run.top(view.quantity, k, 12 if view.k is None else 40)
        if spots := [spot for spot in spots if spot.value]:  # a bag of zeros has no leader
            show_instances(run, spots, k, f"leaders {k}", title, map=view.quantity)
        else:
            st.caption("None of these bags has one for this class.")


def _classes(run: Run, quantity: str) -> list[int]:
    """List the classes that have the quantity. Of two, MILMPC has concepts for one."""
    every = np.arange(run.truth.shape[1])
    if run.quantity(quantity).bags == "training":
        known = np.isfinite(np.concatenate(run.values(quantity, run.train))).any(axis=0)
        return every[known | ~known.any()].tolist()
    return every.tolist()
