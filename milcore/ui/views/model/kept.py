"""Files that were predicted, opened from the library: their predictions, and other models."""

import pandas as pd
import streamlit as st

from milcore.data.wording import counted
from milcore.export.spreadsheet import to_csv
from milcore.library.datasets import KeptPrediction
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, go
from milcore.ui.views.model.results import column_formats
from milcore.ui.views.runs import opening
from milcore.ui.widgets import choices
from milcore.ui.widgets.downloads import offer
from milcore.ui.widgets.text import link, md


def is_wanted(context: PageContext) -> bool:
    """Tell whether the page is about the data's predictions, and not a model trained on it."""
    if context.source.predicts_only:
        return False
    return context.data.y is None or address()["view"] == "predictions"


def show(context: PageContext) -> None:
    source = context.source
    st.header(f"Predictions for {md(source.title)}", anchor=False)
    kept = {one.key: one for one in reversed(context.visitor.library.predictions(source.id))}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {
            key: f"{one.made.astimezone():%d %b, %H:%M} · {one.model}" for key, one in kept.items()
        }
        key = (
            choices.listed("by", "Predicted by", titles) if len(kept) > 1 else next(iter(kept), "")
        )
        _choose_model(context, "Run another model on them" if kept else "Run a model on them")
    if key:
        _table(context, kept[key])
    else:
        st.markdown(f"No predictions are kept for these {counted(len(context.data), 'bag')} yet.")


def _table(context: PageContext, kept: KeptPrediction) -> None:
    query, table = kept.query, pd.DataFrame(kept.table)
    if context.visitor.source(query["data"], query.get("id", "").partition(".")[0]):
        there = PageAddress("model", query).but(new=context.source.id)
        more = f"{link('Open them with the model', there)} to see why."
    else:
        more = "That model is no longer here."
    st.markdown(f"**{counted(len(table), 'bag')}**, predicted by {md(kept.model)}. {more}")
    st.dataframe(table, hide_index=True, column_config=column_formats(table))
    name = f"{context.source.title[:80]} predictions.csv"
    offer("Predictions", lambda: to_csv(table).encode("utf-8-sig", "replace"), name)


def _choose_model(context: PageContext, label: str) -> None:
    """Offer the samples and trained data sets whose features these files have."""
    visitor = context.visitor
    trained = {
        source.id: source
        for source in visitor.sources()
        if source.id != context.source.id
        and (source.sample or source.predicts_only or visitor.runs(source))
        and source.can_predict(context.source)
    }
    if not trained:
        st.caption("No model here has these features. Train one, or load a saved one.")
        return

    def chosen() -> None:
        if source := trained.get(st.session_state["model for files"]):
            go(opening(visitor, source, "model").but(new=context.source.id, view=None))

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
