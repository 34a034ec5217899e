"""The Regions page: a map of every bag, each class's top instances, and the filmstrip."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import streamlit as st

from milcore.evaluation.inspection.browsing import sort_by_clarity
from milcore.evaluation.inspection.claims import map_claim, threshold_note
from milcore.evaluation.inspection.difference import Difference
from milcore.evaluation.run import Run
from milcore.export import sheet
from milcore.export.sheet import MOST_PANELS, gallery_png
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.fit import Fit
from milcore.models.method import Control
from milcore.ui import work
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.settings import url_text
from milcore.ui.views.captions import mapped_bag_set, show_warnings
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import (
    Look,
    choose_look,
    map_legend,
    map_panel,
    show_bags,
    show_instances,
)
from milcore.ui.widgets.downloads import figure_download
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import format_duration, md
from milcore.viz.faces import BagMap, face_of
from milcore.viz.scale import scale_of

# For a setting, by its name in the address: what a filmstrip makes plain, and on which sample.
DEMONSTRATIONS = {
    "C": ("See a larger C take in more of the sevens", {"data": "digits"}),
    "margin": ("See too large a margin light more than the platelets", {"data": "platelets"}),
    "nc": (
        "See too few concepts miss the platelets",
        {"data": "platelets", "method": "milmpc", "masks": "1"},
    ),
}
_FRAMES = 8  # two rows of the gallery
_SHEET_SIDE = 480  # pixels: four frames across a slide


def demonstration(setting: str) -> PageAddress:
    """Return the address of a filmstrip across the values of one of the `DEMONSTRATIONS`."""
    return PageAddress("regions", DEMONSTRATIONS[setting][1]).but(show="strip", along=setting)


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
        quantity = choices.segmented(
            "map",
            "Map",
            {each.name: each.title for each in quantities},
            "activation" if marked and "activation" in run.quantities else run.learned,
            resets=["page"],
            help="  \n".join(f"**{each.title}**: {each.question}" for each in quantities),
        )
        classes, focus = _classes(run, quantity), context.focus_class(run)
        every = "Its own label" * (len(classes) > 1)
        k = choices.pick_class(names, "class", "Class", classes, focus, every, resets=["page"])
        views = {
            "bags": f"{run.data.nouns.bag.capitalize()}s",
            "top": f"Top {run.noun}s",
            "strip": "Filmstrip",
        }
        show = choices.selectbox("show", "Show", views, resets=["page"], width=150)
        look = choose_look(run.data) if show != "top" else Look()
    return RegionsChoice(quantity, k, show, look)


def maps(run: Run, view: RegionsChoice) -> None:
    quantity, k, _, look = view
    with st.container(gap="xsmall"):
        _explain(run, quantity, k)
        map_legend(run, scale_of(run, quantity), look)
    place = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = choices.paginate(_bags(run, view), 12)
        pairs = [
            (i, c) for i in shown for c in ([k] if k is not None else run.truth[i].nonzero()[0])
        ]
        if pairs:
            how = look.style, look.opacity, look.masks
            figure_download(
                lambda: gallery_png(run, quantity, pairs[:MOST_PANELS], None, *how), run
            )
    with place:
        show_bags(run, quantity, shown, k, "regions", look)


def _explain(run: Run, quantity: str, k: int | None) -> None:
    """Say what the maps show, and what may be claimed of them."""
    about, which = run.quantity(quantity), mapped_bag_set(run, quantity)
    classes = range(len(run.data.class_names)) if k is None else [k]
    said = [map_claim(run, quantity, c) for c in classes]
    doubts = [claim for claim in said if claim.caution]
    claim = f" {md(said[0].text)}" if not doubts and len({c.text for c in said}) == 1 else ""
    threshold = md(threshold_note(run)) if which == "held-out" else ""
    st.markdown(
        f"**{about.question}** {md(about.reading.format(noun=run.noun))}{claim} These are "
        f"{which} {run.data.nouns.bag}s, clearest first; click one. {threshold}"
    )
    if about.bags == "training" and getattr(run.model, "bounded_", False):
        st.caption(
            f"The data is large, so the fit took a few {run.noun}s from each bag. The rest have no "
            f"{about.title.lower()}, which does not make them unimportant: activation and evidence "
            "cover them all."
        )
    show_warnings(doubts[:3])


def _bags(run: Run, view: RegionsChoice) -> list[int]:
    """List the bags, clearest first. Those of the class lead, or the classes take turns."""
    pool = sort_by_clarity(run, view.quantity, run.bags_with(view.quantity), view.k)
    if view.k is None:
        return run.data.in_turns(pool, range(run.truth.shape[1]))
    has, others = run.truth[pool, view.k], run.quantity(view.quantity).bags == "any"
    return [*pool[has].tolist(), *(pool[~has].tolist() if others else [])]


def top_instances(run: Run, view: RegionsChoice) -> None:
    classes = _classes(run, view.quantity) if view.k is None else [view.k]
    title = run.quantity(view.quantity).title
    st.markdown(
        f"The leading {run.noun} of each {mapped_bag_set(run, view.quantity)} "
        f"{run.data.nouns.bag}, strongest first. Click one to see why."
    )
    for k in choices.paginate(classes, 4):
        st.markdown(f"**{md(run.data.class_names[k])}**, by {title.lower()}")
        instances = run.top(view.quantity, k, 12 if view.k is None else 40)
        if instances := [one for one in instances if one.value]:  # a bag of zeros has no leader
            show_instances(run, instances, k, f"leaders {k}", values=True, map=view.quantity)
        else:
            st.caption("None of these bags has one for this class.")


def _classes(run: Run, quantity: str) -> list[int]:
    """List the classes that have the quantity. Of two, MILMPC has concepts for one."""
    every = np.arange(run.truth.shape[1])
    if run.quantity(quantity).bags == "training":
        known = np.isfinite(np.concatenate(run.values(quantity, run.train))).any(axis=0)
        return every[known | ~known.any()].tolist()
    return every.tolist()


def filmstrip(context: PageContext, run: Run, view: RegionsChoice) -> None:
    """Show one bag's map across the values of a setting. A click adopts a value."""
    (quantity, k, _, look), bags = view, _bags(run, view)
    controls = {c.url: c for c in run.method.controls if not c.advanced}
    if not (controls and bags):
        st.info("There is no setting to vary, or no bag to show it on.")
        return
    ids = run.data.bag_ids
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {url: control.label for url, control in controls.items()}
        control = controls[choices.segmented("along", "Across", labels)]
        i = ids.index(choices.selectbox("bag", "Bag", {ids[i]: ids[i] for i in bags}, width=300))
        st.caption("All frames share one colour scale.", width="stretch")
    k = int(run.truth[i].argmax()) if k is None else k
    now = context.settings.values[control.url]
    with st.container():
        runs = _runs(context, control, _values(control, now))
    if not runs:
        return
    scale = scale_of(run, quantity, *runs.values())
    titles = {value: f"{control.label} = {control.format(value)}" for value in runs}
    notes = {v: f"accuracy {r.accuracy()[0]:.0%}" if len(r.test) else "" for v, r in runs.items()}
    name = run.data.class_names[k]
    face, values = face_of(run), run.values(quantity, [i])[0][:, k]
    look = look.led_by(np.isfinite(values) if scale.quantity.shape == "order" else values.clip(0))

    def figure() -> bytes:
        panels, large = [], replace(look, side=_SHEET_SIDE)
        for value, each in runs.items():
            bag_map = BagMap(face.values(each, quantity, i, k, large), scale, k)
            caption = f"{titles[value]}\n{notes[value]}"
            panels.append(sheet.bag_panel(face, i, bag_map, large, caption))
        title = f"{scale.title} for {name}, across {control.label}"
        about = [f"{run.data.name}: {ids[i]}", run.description]
        return sheet.sheet_png(panels, title, about)

    map_legend(run, scale, look)
    cards = [
        Card(
            [Panel(map_panel(each, quantity, i, k, scale, look).picture, titles[value])],
            "In use" if value == now else "Click to use",
            notes[value],
            credit=face.credit(i),
        )
        for value, each in runs.items()
    ]
    if click := gallery(cards, f"filmstrip {control.url} {list(runs)}", aspect=1.5, face=face):
        context.apply_settings({control.url: url_text(list(runs)[click.card])})
        st.rerun()
    figure_download(figure, run)


def _values(control: Control, now: Any) -> list[Any]:
    """Spread values over the slider, with the present value in place of the nearest."""
    every = control.choices
    places = np.unique(np.linspace(0, len(every) - 1, _FRAMES).round().astype(int))
    values = [every[place] for place in places]
    values[int(np.abs(np.subtract(values, now)).argmin())] = now
    return values


def _runs(context: PageContext, control: Control, values: list[Any]) -> dict[Any, Run]:
    """Return the runs that are ready, and train the rest. Only a run that is adopted is stored."""
    settings, label = context.settings, f"Training across {control.label}"
    fits = {value: settings.but(control, value).fit(context.method) for value in values}
    ready = {value: shown.run for value, fit in fits.items() if (shown := context.trained(fit))}
    missing = [fit for value, fit in fits.items() if value not in ready]
    seconds = sum(fit.cost().seconds for fit in missing)

    def train_all() -> None:
        for fit in missing:
            work.start(fit, label)

    if missing and (seconds <= _FRAMES * Fit.automatic / 2 or QUEUE.find(missing[0].identity)):
        if work.require(missing[0], f"{label}, {len(missing)} to go", "Train", patience=0):
            st.rerun()
    elif missing:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                f"The other {len(missing)} values take about {format_duration(seconds)} to train."
            )
            st.button("Train them", type="primary", on_click=train_all)
    return ready
