"""From new files to their predictions."""

import streamlit as st

from milcore.data.samples import scenes
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.predicting import predictor_of
from milcore.models.saving import Saved
from milcore.paths import SAMPLE_DATA
from milcore.ui.bench import Bench, Shown
from milcore.ui.files import Chosen, choose_files
from milcore.ui.loading import loading_form
from milcore.ui.new_bags import new_run
from milcore.ui.tab import go, screen
from milcore.ui.text import md
from milcore.ui.views.model import results


def show(bench: Bench, shown: Shown | None, visible: bool) -> None:
    if not (shown or bench.source.predicts_only):
        st.markdown("To label new files, first train a model or load a saved one.")
        return
    with st.expander("New files", expanded=not screen()["new"]):
        _form(bench, predictor_of(shown.run) if shown else bench.source.saved, visible)
    if not visible:
        return
    if new := new_run(bench, shown):
        results.show(new, shown and shown.run)
    elif shown and len(shown.run.test) and not screen()["new"]:
        results.held_out(shown.run)


def _form(bench: Bench, saved: Saved, visible: bool) -> None:
    left, right = st.columns([3, 2], gap="medium", vertical_alignment="bottom")
    try:
        with left:
            chosen = choose_files("predict", "Images, a table or embeddings. They need no labels.")
    except DataError as error:
        st.error(md(error))
        return
    if "regions" in saved.recipe:
        needs = "Images are cut into regions, described and scaled just as in training."
    else:
        features = counted(len(saved.feature_names), "feature")
        needs = f"Bags need the {features} of training: {md(listed(saved.feature_names))}."
    right.caption(f"{needs} They are kept in your library, with their predictions.")
    if bench.source.id.startswith("scenes") and right.toggle("Try it on new scenes"):
        chosen = Chosen(SAMPLE_DATA / scenes.NEW_SCENES, (scenes.NEW_SCENES,), 0)
    loading_form(
        "predict", chosen, lambda entry: screen().but(new=entry.id, page=None), visible, saved
    )
    if not chosen:
        with right:
            _from_library(bench)


def _from_library(bench: Bench) -> None:
    """Offer the other data sets, the latest first. Predicting says if their features do not fit."""
    titles = {
        source.id: source.title
        for source in reversed(bench.visitor.sources())
        if source.entry and source.entry.bags and source.id != bench.source.id
    }

    def chosen() -> None:
        go(screen().but(new=st.session_state["new from library"], page=None))

    if titles:
        st.selectbox(
            "Or predict bags from your library",
            list(titles),
            index=None,
            format_func=lambda id: titles.get(id, ""),
            key="new from library",
            on_change=chosen,
        )
