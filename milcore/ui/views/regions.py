"""The Regions page's controls, its order of bags, and each class's leading instances."""

from typing import NamedTuple

import streamlit as st

from milcore.evaluation.run import Quantity, Run
from milcore.ui.marks import show_instances
from milcore.ui.text import md
from milcore.ui.views.reading import noun
from milcore.ui.widgets import choose, one_page
from milcore.ui.workspace import Workspace
from milcore.viz.overlay import OPACITY
from milcore.viz.scale import TITLES

_OWN_CLASS = -1
_LEADERS = {
    "significance": "Most significant {}s",
    "evidence": "{}s with the most evidence",
    "concept": "{}s of the first concept",
}


class View(NamedTuple):
    quantity: Quantity
    k: int | None  # None shows each bag's own classes
    leaders: bool
    opacity: float
    original: bool


def controls(ws: Workspace, run: Run) -> View:
    names: dict[Quantity, str] = {
        run.learned: "Significance" if run.method == "m3i" else "Concept members",
        "evidence": "Evidence",
    }
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        quantity = choose(
            "Map",
            names,
            f"regions map {run.method}",
            help=f"{names[run.learned]} can be shown for training bags only. Evidence is a "
            "different quantity, which any bag has; it is shown for the held-out ones.",
        )
        k = _class(ws, run, quantity)
        leaders = choose("Show", {False: "Bags", True: f"Top {noun(run)}s"}, "regions show")
        opacity, original = OPACITY, True
        if run.data.pictures and not leaders:
            opacity = st.slider(
                "Opacity",
                0.0,
                1.0,
                OPACITY,
                0.05,
                key="opacity",
                persist_state="session",
                width=110,
            )
            original = st.toggle("Original", True, key="original", persist_state="session")
    return View(quantity, k, leaders, opacity, original)


def bags(run: Run, view: View) -> list[int]:
    """For one class, its bags come first. Otherwise the classes take turns."""
    if view.k is None:
        return run.in_turns(view.quantity, range(run.truth.shape[1]))
    pool = run.bags_with(view.quantity)
    has = run.truth[pool, view.k]
    return [*pool[has].tolist(), *(pool[~has].tolist() if view.quantity == "evidence" else [])]


def leaders(run: Run, view: View) -> None:
    classes = _classes(run, view.quantity) if view.k is None else [view.k]
    title = _LEADERS[view.quantity].format(noun(run)).capitalize()
    for k in one_page(classes, 4, "leaders"):
        st.markdown(f"**{title}: {md(run.data.class_names[k])}**")
        marks = run.top(view.quantity, k, 10 if view.k is None else 40)
        if marks:
            show_instances(run, marks, k, f"leaders {k}", TITLES[view.quantity])
        else:
            st.caption("None of these bags has this class.")
    st.caption("Each bag gives at most one.")


def _classes(run: Run, quantity: Quantity) -> list[int]:
    return list(run.concept_sets) if quantity == "concept" else list(range(run.truth.shape[1]))


def _class(ws: Workspace, run: Run, quantity: Quantity) -> int | None:
    classes = _classes(run, quantity)
    options = [_OWN_CLASS, *classes] if len(classes) > 1 else classes
    first = options.index(ws.settings.positive) if ws.settings.positive in options else 0
    k = st.selectbox(
        "Class",
        options,
        first,
        format_func=lambda k: "Each bag's own" if k == _OWN_CLASS else run.data.class_names[k],
        key=f"regions class {ws.data_key} {len(options)} {options[first]}",
        persist_state="session",
        width=160,
    )
    return None if k == _OWN_CLASS else k
