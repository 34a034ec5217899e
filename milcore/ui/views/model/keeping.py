"""Saving the run to a file, and taking up a saved one."""

import secrets
from functools import partial
from io import BytesIO
from typing import NamedTuple

import streamlit as st

from milcore.data.sources import Upload
from milcore.evaluation.predicting import restore_run, save_run
from milcore.evaluation.run import Run
from milcore.models.saving import SUFFIX, Saved, read_saved
from milcore.progress import Progress
from milcore.ui.settings import METHOD_NAMES
from milcore.ui.status import job_status
from milcore.ui.text import md
from milcore.ui.views.model.downloads import offer, stem
from milcore.ui.workspace import Workspace

SLOT, BARE = "saved model", "bare model"
_QUICK_BYTES = 20_000_000
_LARGE_BYTES = 900 * 1024**2  # of bags; the file must fit an upload


class BareModel(NamedTuple):
    """A file without bags. It can predict, and no more. `owner` stands in for a data key."""

    owner: str
    name: str
    saved: Saved
    size: int


def collect(ws: Workspace) -> None:
    """Take up a model that has been read. The page runs again, since the sidebar has changed."""
    job = ws.jobs.get(SLOT)
    if job is None or job.result is None:
        return
    del ws.jobs[SLOT]
    ws.kept.pop(BARE, None)
    loaded, size = job.result
    if isinstance(loaded, Run):
        ws.adopt(loaded, max(size, job.size))
    else:
        ws.kept[BARE] = BareModel(secrets.token_hex(16), str(job.key[2]), loaded, size)
    st.session_state["just opened"] = job.key[2]
    st.rerun()


def announce() -> None:
    if name := st.session_state.pop("just opened", None):
        st.session_state["model tab"] = "Predict"
        st.toast(f"Loaded {md(name)}.", icon=":material/check:")


def saving(run: Run | None) -> None:
    st.subheader("Save", anchor=False)
    if run is None:
        st.markdown("There is no trained model to save yet.")
        return
    pictures = " and reduced copies of their pictures" * (run.data.pictures is not None)
    st.markdown(
        f"The file holds this {METHOD_NAMES[run.method]} model and how its data was read, for "
        "this app, `milcore predict` and `load_model`."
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


def loading(ws: Workspace) -> None:
    st.subheader("Load", anchor=False)
    st.file_uploader("A saved model", key="model file", on_change=_start, args=(ws,))
    job = ws.jobs.get(SLOT)
    if job and job.error:
        st.error(md(job.error))
    elif job and job.state != "cancelled":
        job_status(SLOT, "Loading the model", always=True)
    if ws.own_data is not None:
        st.caption(f"Its bags take the place of {md(ws.own_data.name)} and of the runs on it.")


def open_file(file: Upload, progress: Progress) -> tuple[Run | Saved, int]:
    progress(0, "Reading the file")
    saved = read_saved(file)
    return saved if saved.data is None else restore_run(saved, progress), len(file.content)


def _start(ws: Workspace) -> None:
    ws.cancel(SLOT)
    ws.jobs.pop(SLOT, None)
    if file := st.session_state["model file"]:
        task = partial(open_file, Upload(file.name, file.getvalue()))
        quick, key = file.size < _QUICK_BYTES, (SLOT, secrets.token_hex(), file.name)
        ws.start(SLOT, key, task, "quick" if quick else "long").ended.wait(2 if quick else 0)
