"""One bag's map across the values of a setting. A click adopts a value."""

from typing import Any

import numpy as np
import streamlit as st

from milcore.evaluation.run import Run
from milcore.export import sheet
from milcore.library.jobs.queue import QUEUE
from milcore.library.specs.fit import Fit
from milcore.models.method import Control
from milcore.ui import choices, work
from milcore.ui.bags import Look, show_bags
from milcore.ui.bench import Bench
from milcore.ui.downloads import offer_figure
from milcore.ui.gallery import PICTURE_SIDE, Card, Panel, gallery, legend
from milcore.ui.settings import spelled
from milcore.ui.text import duration, md
from milcore.viz.overlay import draw
from milcore.viz.scale import scale_of

_FRAMES = 8  # two rows of the gallery


def show(bench: Bench, run: Run, quantity: str, k: int | None, look: Look, bags: list[int]) -> None:
    controls = {c.url: c for c in run.method.controls if not c.advanced}
    if not (controls and bags):
        st.info("There is no setting to vary, or no bag to show it on.")
        return
    ids = run.data.bag_ids
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {url: control.label for url, control in controls.items()}
        control = controls[choices.one_of("along", "Across", labels)]
        i = ids.index(choices.listed("bag", "Bag", {ids[i]: ids[i] for i in bags}, width=300))
    k = int(run.truth[i].argmax()) if k is None else k
    now = bench.settings.values[control.url]
    with st.container():
        runs = _runs(bench, control, _values(control, now))
    if not runs:
        return
    scale = scale_of(run, quantity, *runs.values())
    titles = {value: f"{control.label} = {control.word(value)}" for value in runs}
    notes = {v: f"held out {r.accuracy()[0]:.0%}" if len(r.test) else "" for v, r in runs.items()}
    name = run.data.class_names[k]
    st.markdown(f"{scale.title} for **{md(name)}** in {md(ids[i])}, all on one scale.")
    if (pictures := run.data.pictures) is None:
        for value, each in runs.items():
            adopt = ({control.url: spelled(value)},)
            words = f"{titles[value]} · {notes[value]}"
            st.button(words, on_click=bench.adjust, args=adopt, disabled=value == now)
            show_bags(each, quantity, [i], k, f"strip {value}", scale=scale)
        return

    def frames(side: int) -> dict[Any, Any]:
        how = scale, look.opacity, side, look.style, look.masks
        return {value: draw(each, quantity, i, k, *how) for value, each in runs.items()}

    def figure() -> bytes:
        credit = pictures.credit(i)
        panels = [
            sheet.Panel(p, f"{titles[v]}\n{notes[v]}", credit) for v, p in frames(480).items()
        ]
        title = f"{scale.title} for {name}, across {control.label}"
        about = [f"{run.data.name}: {ids[i]}", run.description]
        return sheet.sheet_png(panels, title, about, [(scale, look.style)])

    legend(scale, look.style, masks=look.masks)
    credit = pictures.credit(i) or ""
    cards = [
        Card([Panel(p, titles[v])], "In use" if v == now else "Click to use", notes[v], "", credit)
        for v, p in frames(PICTURE_SIDE).items()
    ]
    if click := gallery(cards, f"filmstrip {control.url} {list(runs)}"):
        bench.adjust({control.url: spelled(list(runs)[click.card])})
        st.rerun()
    offer_figure(figure, run)


def _values(control: Control, now: Any) -> list[Any]:
    """Spread values over the slider, with the present value in place of the nearest."""
    every = control.choices
    places = np.unique(np.linspace(0, len(every) - 1, _FRAMES).round().astype(int))
    values = [every[place] for place in places]
    values[int(np.abs(np.subtract(values, now)).argmin())] = now
    return values


def _runs(bench: Bench, control: Control, values: list[Any]) -> dict[Any, Run]:
    """Return the runs that are ready, and train the rest. Only a run that is adopted is stored."""
    settings, label = bench.settings, f"Training across {control.label}"
    fits = {value: settings.but(control, value).fit(bench.method) for value in values}
    ready = {value: shown.run for value, fit in fits.items() if (shown := bench.trained(fit))}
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
