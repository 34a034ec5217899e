"""From the user's files to the current data set, in the background."""

import secrets
from functools import partial
from typing import Any

import streamlit as st

from milcore.data.dataset import Dataset
from milcore.data.load import kind_of, load_dataset
from milcore.data.samples import example_files
from milcore.data.sources import Source, Upload, name_of
from milcore.errors import DataError
from milcore.progress import Progress
from milcore.ui.files import Chosen, choose_files, optional_file
from milcore.ui.status import job_status
from milcore.ui.text import md
from milcore.ui.views.data import options
from milcore.ui.workspace import Workspace

SLOT = "load"
_OPTIONS = {"table": options.for_table, "images": options.for_images, "slides": options.for_slides}
_QUICK_BYTES = 2_000_000
_EXAMPLES = "Example files, which show how an upload should look"


def collect(ws: Workspace) -> None:
    """Show the data set that has just been loaded."""
    if ws.kept.pop("just loaded", False):
        st.session_state["data tab"] = "Current data"
    with st.container():  # holds its place, so that the tabs below are not remounted
        job_status(SLOT, "Loading")


def form(ws: Workspace) -> None:
    try:
        chosen = choose_files("upload", "A table, a benchmark file, images or per-bag embeddings")
        kind = kind_of(chosen.source) if chosen else ""
        chosen_options = _OPTIONS[kind](chosen) if chosen and kind in _OPTIONS else {}
    except DataError as error:
        st.error(md(error))
        return
    if chosen is None:
        _help()
        return
    message, actions = st.container(), st.container(horizontal=True)
    buttons = actions.container(horizontal=True, width="content")
    with actions.expander("Separate labels" + (" and masks" if kind == "images" else "")):
        chosen_options["labels"] = optional_file(
            "A label table", "labels", "One row per bag: its name, its labels, perhaps its group."
        )
        if kind == "images":
            chosen_options["masks"] = optional_file(
                "A ZIP of masks", "masks", "Named like the images. Used only to check the maps."
            )
    start = partial(_start, ws, chosen, kind, chosen_options)
    job = ws.jobs.get(SLOT)
    failure = job.error if job and job.key[1] == chosen.identity else ""
    if failure:
        message.error(md(failure))
    with buttons:
        st.button("Load", type="primary", on_click=start, disabled=bool(job and job.active))
        if 'missing="fill"' in failure:
            st.button("Drop those instances and load", on_click=start, args=("drop",))
            st.button("Fill with medians and load", on_click=start, args=("fill",))


def load_for_training(source: Source, progress: Progress, **choices: Any) -> Dataset:
    data = load_dataset(source, progress=progress, **choices)
    if data.y is None:
        raise DataError(
            f"{data.name} has no labels, and training needs them. Add a label column, class "
            "folders or a label table. To label these bags with a model, use the Model page."
        )
    return data


def _start(
    ws: Workspace, chosen: Chosen, kind: str, choices: dict[str, Any], missing: str = "refuse"
) -> None:
    task = partial(load_for_training, chosen.source, **choices, missing=missing)
    quick = kind != "images" and chosen.size < _QUICK_BYTES
    files = {name: file.name for name, file in choices.items() if isinstance(file, Upload)}
    given = {name: value for name, value in choices.items() if value is not None}
    ws.kept["loading"] = {
        "load source": name_of(chosen.source),
        "load options": given | files | {"missing": missing},
    }
    key = (SLOT, chosen.identity, secrets.token_hex())
    ws.start(SLOT, key, task, "quick" if quick else "long").ended.wait(1 if quick else 0)


def _help() -> None:
    st.markdown(
        "- **Tables** (CSV, TSV, XLSX, Parquet): one row per instance, with the columns `bag`, "
        "`label` and the features.\n"
        "- **Images**: one folder per class, or a table that labels each image.\n"
        "- **The field's formats**: MATLAB, ARFF, KEEL, UCI, MILL, Andrews' text, NPZ.\n"
        "- **Slide embeddings**: one `.h5` or `.npy` file per bag, and a label table."
    )
    examples = st.expander(_EXAMPLES, on_change="rerun", key="examples")
    if examples.open:
        for name, (description, content) in example_files().items():
            with examples.container(horizontal=True, vertical_alignment="center"):
                st.download_button(name, content, name, on_click="ignore", width=210)
                st.markdown(description)
