"""Predictions for new, held-out or earlier files: maps and a table, which open in Inspect."""

from typing import Any

import pandas as pd
import streamlit as st

from milcore.data.samples import scenes
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.inspection.claims import threshold_note
from milcore.evaluation.predicting import predictor_of
from milcore.evaluation.run import Run
from milcore.export import tables
from milcore.export.spreadsheet import to_csv
from milcore.library.datasets import StoredPrediction
from milcore.models.saving import Saved
from milcore.paths import SAMPLE_DATA
from milcore.ui.new_bags import new_run
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address, navigate
from milcore.ui.upload.files import ChosenFiles, choose_files
from milcore.ui.upload.loading import loading_form
from milcore.ui.views.captions import show_warnings
from milcore.ui.views.runs import opening_address
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import map_legend, open_instance, show_bags
from milcore.ui.widgets.choices import paginate
from milcore.ui.widgets.downloads import download_button, overlays_download, table_download
from milcore.ui.widgets.inputs import menu
from milcore.ui.widgets.text import link, md
from milcore.viz.scale import Scale, scale_of

_PER_PAGE = 6  # bags, so that the table below them is near


def show(context: PageContext, shown: KeyedRun | None, visible: bool) -> None:
    """Ask for new files, and show their predictions or, until then, those of held-out bags."""
    if not (shown or context.source.predicts_only):
        st.markdown("To label new files, first train a model or load a saved one.")
        return
    with st.expander("New files", expanded=not address()["new"]):
        _form(context, predictor_of(shown.run) if shown else context.source.saved, visible)
    if not visible:
        return
    if new := new_run(context, shown):
        _new_bags(new, shown and shown.run)
    elif shown and len(shown.run.test) and not address()["new"]:
        _held_out_bags(shown.run)


def _form(context: PageContext, saved: Saved, visible: bool) -> None:
    left, right = st.columns([3, 2], gap="medium", vertical_alignment="bottom")
    try:
        with left:
            chosen = choose_files("predict", "Files like those of training. They need no labels.")
    except DataError as error:
        st.error(md(error))
        return
    needs = "Their features are computed just as in training."
    if not saved.recipe.keys() & {"regions", "features", "text_encoder"}:
        features = counted(len(saved.feature_names), "feature")
        needs = f"Bags need the {features} of training: {md(listed(saved.feature_names))}."
    right.caption(f"{needs} They are kept in your library, with their predictions.")
    if context.source.id.startswith("scenes") and right.toggle("Try it on new scenes"):
        chosen = ChosenFiles(SAMPLE_DATA / scenes.NEW_SCENES, (scenes.NEW_SCENES,), 0)
    loading_form("predict", chosen, lambda entry: _address_with(entry.id), visible, saved)
    if not chosen:
        with right:
            _from_library(context)


def _from_library(context: PageContext) -> None:
    """Offer the other data sets that have the model's features, the latest first."""
    titles = {
        source.id: source.title
        for source in reversed(context.visitor.sources())
        if source.entry and source.entry.bags and source.id != context.source.id
        if context.source.can_predict(source)
    }
    if titles:
        label = "Or predict bags from your library"
        menu(label, titles, lambda id: navigate(_address_with(id)), "new from library")


def _address_with(id: str) -> PageAddress:
    return address().but(new=id, page=None)


def _new_bags(new: Run, trained: Run | None) -> None:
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
    show_warnings(data.notes)
    with st.container(horizontal=True):
        table_download("New predictions", tables.predictions, new)
        table_download("New instance scores", tables.instance_scores, new)
        overlays_download("New overlays", new, quantity, scale)
    _bags(new, scale, {"new": address()["new"]} if trained else None)


def _held_out_bags(run: Run) -> None:
    bags = counted(len(run.test), f"held-out {run.data.nouns.bag}")
    st.markdown(
        f"**{run.method.title} on the {bags}**, which it has not been trained on: "
        f"{run.accuracy()[0]:.0%} are right{' in every label' * run.data.multilabel}. "
        "Click one to see why."
    )
    _bags(run, scale_of(run, _quantity(run)), {})


def _column_formats(table: pd.DataFrame) -> dict[str, Any]:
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
    bags = paginate(run.data.mixed(run.test) if len(run.train) else run.test.tolist(), _PER_PAGE)
    with place:
        how: dict[str, Any] = {"classes_of": run.predicted, "scale": scale, "link": link}
        show_bags(run, _quantity(run), bags, None, "predicted", **how)
    table = tables.predictions(run).iloc[run.test].drop(columns="set", errors="ignore")
    st.space("small")  # for the table's toolbar, which would cover the pager
    st.dataframe(
        table,
        key=(key := f"predictions {id(run.data)}"),
        hide_index=True,
        on_select="ignore" if link is None else "rerun",
        selection_mode="single-row",
        column_config=_column_formats(table),
    )
    if link is not None:
        rows = st.session_state[key]["selection"]["rows"]
        if rows and rows[0] < len(table):
            open_instance(run, int(run.test[rows[0]]), **link)


def is_about_predictions(context: PageContext) -> bool:
    """Tell whether the page is about the data's predictions, and not a model trained on it."""
    if context.source.predicts_only:
        return False
    return context.data.y is None or address()["view"] == "predictions"


def show_kept(context: PageContext) -> None:
    """Show the predictions that the library keeps for these files, and offer other models."""
    source = context.source
    st.header(f"Predictions for {md(source.title)}", anchor=False)
    kept = {one.key: one for one in reversed(context.visitor.library.predictions(source.id))}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {
            key: f"{one.made.astimezone():%d %b, %H:%M} · {one.model}" for key, one in kept.items()
        }
        key = next(iter(kept), "")
        if len(kept) > 1:
            key = choices.selectbox("by", "Predicted by", titles)
        _choose_model(context, "Run another model on them" if kept else "Run a model on them")
    if key:
        _table(context, kept[key])
    else:
        st.markdown(f"No predictions are kept for these {counted(len(context.data), 'bag')} yet.")


def _table(context: PageContext, kept: StoredPrediction) -> None:
    query, table = kept.query, pd.DataFrame(kept.table)
    if context.visitor.source(query["data"], query.get("id", "").partition(".")[0]):
        there = PageAddress("model", query).but(new=context.source.id)
        more = f"{link('Open them with the model', there)} to see why."
    else:
        more = "That model is no longer here."
    st.markdown(f"**{counted(len(table), 'bag')}**, predicted by {md(kept.model)}. {more}")
    st.dataframe(table, hide_index=True, column_config=_column_formats(table))
    name = f"{context.source.title[:80]} predictions.csv"
    download_button("Predictions", lambda: to_csv(table).encode("utf-8-sig", "replace"), name)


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

    def predict_with(id: str) -> None:
        navigate(
            opening_address(visitor, trained[id], "model").but(new=context.source.id, view=None)
        )

    titles, hint = {id: one.title for id, one in trained.items()}, "Choose what it was trained on"
    menu(label, titles, predict_with, "model for files", placeholder=hint, width=320)
