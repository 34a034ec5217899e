"""Predictions for new or held-out bags: maps and a table. Each bag opens in Inspect."""

from typing import Any

import pandas as pd
import streamlit as st

from milcore.data.wording import counted, listed
from milcore.evaluation.inspection.claims import threshold_note
from milcore.evaluation.run import Run
from milcore.export import tables
from milcore.ui.session import address
from milcore.ui.views.captions import caution
from milcore.ui.widgets.bags import map_legend, open_instance, show_bags
from milcore.ui.widgets.choices import one_page
from milcore.ui.widgets.downloads import offer_overlays, offer_table
from milcore.ui.widgets.text import md
from milcore.viz.scale import Scale, scale_of

_PER_PAGE = 6  # bags, so that the table below them is near


def show(new: Run, trained: Run | None) -> None:
    """Show predictions for new bags. They open in Inspect only if the `trained` run is known."""
    data, quantity = new.data, _quantity(new)
    scale = scale_of(trained or new, quantity)
    counts = zip(data.class_names, new.predicted.sum(axis=0), strict=True)
    tally = listed((f"{name} {count:,}" for name, count in counts if count), 8) or "no label"
    sentence = (
        f"**{counted(len(data), data.nouns.bag)} from {md(data.name)}.** Predicted: {md(tally)}."
    )
    if data.y is not None:
        sentence += f" They came with labels, and {new.right.mean():.0%} are right."
    st.markdown(sentence + " Click one to see why." * bool(trained))
    caution(data.notes)
    with st.container(horizontal=True):
        offer_table("New predictions", tables.predictions, new)
        offer_table("New instance scores", tables.instance_scores, new)
        offer_overlays("New overlays", new, quantity, scale)
    _bags(new, scale, {"new": address()["new"]} if trained else None)


def held_out(run: Run) -> None:
    """Show the predictions for held-out bags, until there are new files."""
    bags = counted(len(run.test), f"held-out {run.data.nouns.bag}")
    st.markdown(
        f"**{run.method.title} on the {bags}**, which it has not been trained on: "
        f"{run.accuracy()[0]:.0%} are right. Click one to see why."
    )
    _bags(run, scale_of(run, _quantity(run)), {})


def column_formats(table: pd.DataFrame) -> dict[str, Any]:
    """Round a table of predictions, and hide the column that names the model in its download."""
    rounded = st.column_config.NumberColumn(format="%.3f")
    return {"model": None} | dict.fromkeys(table.select_dtypes("float"), rounded)


def _quantity(run: Run) -> str:
    return "activation" if "activation" in run.quantities else "evidence"


def _bags(run: Run, scale: Scale, link: dict[str, str] | None) -> None:
    """Map and list the bags `run.test`, which are all of them if they are new."""
    if note := threshold_note(run):
        st.markdown(md(note))
    map_legend(run, scale)
    place = st.container()
    bags = one_page(run.data.mixed(run.test) if len(run.train) else run.test.tolist(), _PER_PAGE)
    with place:
        show_bags(
            run,
            _quantity(run),
            bags,
            None,
            "predicted",
            classes_of=run.predicted,
            scale=scale,
            link=link,
        )
    table = tables.predictions(run).iloc[run.test].drop(columns="set", errors="ignore")
    st.dataframe(
        table,
        key=(key := f"predictions {id(run.data)}"),
        hide_index=True,
        on_select="ignore" if link is None else "rerun",
        selection_mode="single-row",
        column_config=column_formats(table),
    )
    if (
        link is not None
        and (rows := st.session_state[key]["selection"]["rows"])
        and rows[0] < len(table)
    ):
        open_instance(run, int(run.test[rows[0]]), **link)
