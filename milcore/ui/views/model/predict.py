"""From new files to their predictions."""

import streamlit as st

from milcore.data.samples import scenes
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.predicting import predictor_of
from milcore.models.saving import Saved
from milcore.paths import SAMPLE_DATA
from milcore.ui.new_bags import new_run
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address, go
from milcore.ui.upload.files import ChosenFiles, choose_files
from milcore.ui.upload.loading import loading_form
from milcore.ui.views.model import results
from milcore.ui.widgets.text import md


def show(context: PageContext, shown: KeyedRun | None, visible: bool) -> None:
    if not (shown or context.source.predicts_only):
        st.markdown("To label new files, first train a model or load a saved one.")
        return
    with st.expander("New files", expanded=not address()["new"]):
        _form(context, predictor_of(shown.run) if shown else context.source.saved, visible)
    if not visible:
        return
    if new := new_run(context, shown):
        results.show(new, shown and shown.run)
    elif shown and len(shown.run.test) and not address()["new"]:
        results.held_out(shown.run)


def _form(context: PageContext, saved: Saved, visible: bool) -> None:
    left, right = st.columns([3, 2], gap="medium", vertical_alignment="bottom")
    try:
        with left:
            chosen = choose_files("predict", "Pictures, text or a table. They need no labels.")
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
    loading_form(
        "predict", chosen, lambda entry: address().but(new=entry.id, page=None), visible, saved
    )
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

    def chosen() -> None:
        go(address().but(new=st.session_state["new from library"], page=None))

    if titles:
        st.selectbox(
            "Or predict bags from your library",
            list(titles),
            index=None,
            format_func=lambda id: titles.get(id, ""),
            key="new from library",
            on_change=chosen,
        )
