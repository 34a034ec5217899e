"""Files that were predicted, opened from the library: their predictions, and other models."""

import pandas as pd
import streamlit as st

from milcore.data.wording import counted
from milcore.export.spreadsheet import to_csv
from milcore.library.predictions import KeptPrediction
from milcore.ui import choices
from milcore.ui.bench import Bench
from milcore.ui.downloads import offer
from milcore.ui.screen import Screen
from milcore.ui.tab import go, screen
from milcore.ui.text import link, md
from milcore.ui.views.model.results import column_formats
from milcore.ui.views.runs import opening


def is_wanted(bench: Bench) -> bool:
    """Tell whether the page is about the data's predictions, and not a model trained on it."""
    if bench.source.predicts_only:
        return False
    return bench.data.y is None or screen()["view"] == "predictions"


def show(bench: Bench) -> None:
    source = bench.source
    st.header(f"Predictions for {md(source.title)}", anchor=False)
    kept = {one.key: one for one in reversed(bench.visitor.library.predictions(source.id))}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {
            key: f"{one.made.astimezone():%d %b, %H:%M} · {one.model}" for key, one in kept.items()
        }
        key = (
            choices.listed("by", "Predicted by", titles) if len(kept) > 1 else next(iter(kept), "")
        )
        _choose_model(bench, "Run another model on them" if kept else "Run a model on them")
    if key:
        _table(bench, kept[key])
    else:
        st.markdown(f"No predictions are kept for these {counted(len(bench.data), 'bag')} yet.")


def _table(bench: Bench, kept: KeptPrediction) -> None:
    query, table = kept.query, pd.DataFrame(kept.table)
    if bench.visitor.source(query["data"], query.get("id", "").partition(".")[0]):
        there = Screen("model", query).but(new=bench.source.id)
        more = f"{link('Open them with the model', there)} to see why."
    else:
        more = "That model is no longer here."
    st.markdown(f"**{counted(len(table), 'bag')}**, predicted by {md(kept.model)}. {more}")
    st.dataframe(table, hide_index=True, column_config=column_formats(table))
    name = f"{bench.source.title[:80]} predictions.csv"
    offer("Predictions", lambda: to_csv(table).encode("utf-8-sig", "replace"), name)


def _choose_model(bench: Bench, label: str) -> None:
    """Offer the data sets that have a model, and the samples.

    The Model page says if a model's features do not fit.
    """
    visitor = bench.visitor
    trained = {
        source.id: source
        for source in visitor.sources()
        if source.id != bench.source.id
        and (source.sample or source.predicts_only or visitor.runs(source))
    }

    def chosen() -> None:
        if source := trained.get(st.session_state["model for files"]):
            go(opening(visitor, source, "model").but(new=bench.source.id, view=None))

    st.selectbox(
        label,
        list(trained),
        index=None,
        format_func=lambda id: trained[id].title if id in trained else "",
        placeholder="Choose what it was trained on",
        key="model for files",
        on_change=chosen,
        width=320,
    )
