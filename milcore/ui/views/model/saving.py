"""Saving the run to a file, and adding a saved one to the library."""

from io import BytesIO

import streamlit as st

from milcore.evaluation.predicting import save_run
from milcore.evaluation.run import Run
from milcore.library.tasks.load import is_model
from milcore.models.saving import SUFFIX
from milcore.ui.page_address import PageAddress
from milcore.ui.upload.files import upload
from milcore.ui.upload.loading import loading_form
from milcore.ui.widgets.downloads import offer, stem
from milcore.ui.widgets.text import md

_LARGE_BYTES = 900 * 1024**2  # of bags; the file must fit an upload


def save(run: Run | None) -> None:
    st.subheader("Save", anchor=False)
    if run is None:
        st.markdown("There is no trained model with bags to save.")
        return
    pictures = " and reduced copies of their pictures" * (run.data.pictures is not None)
    st.markdown(
        f"The library keeps this run already. A file holds this {run.method.title} model and how "
        "its data was read, for another computer, `milcore predict` and `load_model`."
    )
    with_bags = st.checkbox(
        f"Include the bags{pictures}",
        sum(bag.nbytes for bag in run.data.bags) < _LARGE_BYTES,
        help="With them, every page works again after loading. Without them the file can only "
        "predict. Either way, a model holds the features of training instances.",
    )

    def make() -> bytes:
        save_run(run, file := BytesIO(), with_bags)
        return file.getvalue()

    offer("Save the model", make, stem(run).replace(" ", "-") + SUFFIX)


def load(visible: bool) -> None:
    st.subheader("Load", anchor=False)
    chosen = upload(
        "model file", "A saved model", False, "It joins your library, and replaces nothing."
    )
    if chosen and not is_model(chosen.source):
        st.error(md(f"That is not a saved model: its name must end in {SUFFIX}."))
        return
    loading_form("model file", chosen, lambda entry: PageAddress.of(entry, "model"), visible)
