"""One bag's map across the values of a setting. A click adopts a value."""

from typing import Any

import numpy as np
import streamlit as st

from milcore.evaluation.run import Run
from milcore.export import sheet
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.fit import Fit
from milcore.models.method import Control
from milcore.ui import work
from milcore.ui.page_context import PageContext
from milcore.ui.settings import url_text
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import Look, map_legend, map_panel
from milcore.ui.widgets.downloads import offer_figure
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import duration
from milcore.viz.faces import View, face_of
from milcore.viz.scale import scale_of

_FRAMES = 8  # two rows of the gallery
_SHEET_SIDE = 480  # pixels: four frames across a slide


def show(
    context: PageContext, run: Run, quantity: str, k: int | None, look: Look, bags: list[int]
) -> None:
    controls = {c.url: c for c in run.method.controls if not c.advanced}
    if not (controls and bags):
        st.info("There is no setting to vary, or no bag to show it on.")
        return
    ids = run.data.bag_ids
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {url: control.label for url, control in controls.items()}
        control = controls[choices.one_of("along", "Across", labels)]
        i = ids.index(choices.listed("bag", "Bag", {ids[i]: ids[i] for i in bags}, width=300))
        st.caption("All frames share one colour scale.", width="stretch")
    k = int(run.truth[i].argmax()) if k is None else k
    now = context.settings.values[control.url]
    with st.container():
        runs = _runs(context, control, _values(control, now))
    if not runs:
        return
    scale = scale_of(run, quantity, *runs.values())
    titles = {value: f"{control.label} = {control.word(value)}" for value in runs}
    notes = {v: f"accuracy {r.accuracy()[0]:.0%}" if len(r.test) else "" for v, r in runs.items()}
    name = run.data.class_names[k]
    face, values = face_of(run), run.values(quantity, [i])[0][:, k]
    look = look.led_by(np.isfinite(values) if scale.quantity.shape == "order" else values.clip(0))

    def figure() -> bytes:
        panels, view = [], View(side=_SHEET_SIDE)
        for value, each in runs.items():
            drawn, caption = (
                face.values(each, quantity, i, k, view),
                f"{titles[value]}\n{notes[value]}",
            )
            panels.append(sheet.map_panel(each, i, k, drawn, scale, _SHEET_SIDE, look, caption))
        title = f"{scale.title} for {name}, across {control.label}"
        about = [f"{run.data.name}: {ids[i]}", run.description]
        return sheet.sheet_png(panels, title, about, [(scale, look.style)], face=face)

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
        context.adjust({control.url: url_text(list(runs)[click.card])})
        st.rerun()
    offer_figure(figure, run)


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
        if work.need(missing[0], f"{label}, {len(missing)} to go", "Train", patience=0):
            st.rerun()
    elif missing:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"The other {len(missing)} values take about {duration(seconds)} to train.")
            st.button("Train them", type="primary", on_click=train_all)
    return ready
