"""From the user's files to an entry in their library, in the background."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from milcore.data.files.options_file import as_toml
from milcore.data.files.sources import OPTIONS_FILE, source_name
from milcore.data.preview import Preview
from milcore.errors import DataError, Remedy
from milcore.library.entries import DataEntry
from milcore.library.jobs.queue import QUEUE
from milcore.library.source import Source
from milcore.library.tasks.load import Load, LoadServerData, is_model_source
from milcore.models.saving import Saved
from milcore.ui import work
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, navigate_now, session
from milcore.ui.upload import files, recent
from milcore.ui.upload.files import ChosenFiles
from milcore.ui.upload.reading_options import UploadForm, show_options
from milcore.ui.widgets.inputs import menu
from milcore.ui.widgets.text import md

_QUICK_BYTES = 2_000_000  # a smaller table is read sooner than a worker process starts
_MOST_BUTTONS = 3  # of a remedy's choices, which fit in a row; more become a list
# Where an error names a keyword of load_dataset. The app cuts that, since it has a control for it.
_KEYWORD = re.compile(r' \(\w+=[^)]*\)|, as in \w+=(\{.*?\}|".*?")')
# Archives and pictures may take long however small they are, so they are read in a worker.
_SLOW_SUFFIXES = (".zip", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic")


def loading_form(
    key: str,
    chosen: ChosenFiles | None,
    then: Callable[[DataEntry], PageAddress],
    visible: bool = True,
    saved: Saved | None = None,
) -> None:
    """Draw the options, the Load button and its outcome. With `saved` the files are predicted.

    Args:
        key: That of the uploader, which is emptied once the files are in the library.
        then: Gives the address to go on to.
    """
    form = st.session_state.get(slot := f"{key} form")
    if chosen is None:
        st.session_state.pop(slot, None)
        return
    if form is None or form.chosen.identity != chosen.identity:
        form = st.session_state[slot] = UploadForm(chosen)
    job, label = form.job, f"Reading {md(source_name(chosen.source))}"
    if job and job.state == "done":
        files.reset_uploader(key, st.session_state.pop(slot).chosen)
        st.session_state.pop(f"{key} reopened", None)
        if not saved and not is_model_source(chosen.source):
            recent.remember(session().visitor.library, job.result.id, chosen, form.started)
        if visible:
            navigate_now(then(job.result))
        st.rerun()
    recipe = saved.recipe if saved else None
    found = Preview("") if is_model_source(chosen.source) else form.preview(recipe)
    foreseen = None if saved and found.kind else found.problem
    error = (job.error if job and form.started == form.options else None) or foreseen
    if not error and found.questions and not found.counts:  # no answer leads anywhere
        error = found.questions[0]
    questions = st.container()
    with st.container():
        if job is None or job.state in ("failed", "cancelled"):
            start = partial(_start, form, label, saved)
            _actions(form, key, error, start, None if saved else found)
        elif visible:
            work.follow(job, label)
    if not is_model_source(chosen.source):
        show_options(form, recipe, error, questions)


def reopen_button(source: Source) -> None:
    """Offer to change how a data set was read, if its files are still at hand."""
    visitor = session().visitor
    path = visitor.offered().get(source.name) if source.kind == "offered" else None
    file = recent.find(visitor.library, source.id) if source.kind == "own" else None
    about = "Opens the form again, on the same files. The result is a second data set."
    if not ((path or file) and st.button("Change how the files are read", help=about)):
        return
    if path:
        _reopen(address(), files.on_server(path.name), {})
    elif file:
        _reopen(address(), *recent.read(file))


def ask_about(offer: LoadServerData, name: str) -> None:
    """Lead to the form, if a file or folder under `--data-dir` could not be read as it is."""
    if (job := QUEUE.find(offer.identity)) and job.error and job.error.remedies:
        _reopen(PageAddress(), files.on_server(name), {})


def _reopen(base: PageAddress, chosen: ChosenFiles, options: dict[str, Any]) -> None:
    """Go to the upload form, with these files and options in it."""
    st.session_state["upload reopened"] = chosen
    st.session_state["upload form"] = UploadForm(chosen, dict(options), options)
    navigate_now(base.to("data", tab="upload"))


def _actions(
    form: UploadForm,
    key: str,
    error: DataError | None,
    start: Callable[[], None],
    found: Preview | None,
) -> None:
    """Show any error with its remedies, and the button. Without `found`, files are predicted."""
    if error:
        st.error(md(_KEYWORD.sub("", str(error))))
    remedies = [remedy for remedy in error.remedies if remedy.choices] if error else []
    if not found:  # a model needs the features that it was trained on
        remedies = [remedy for remedy in remedies if remedy.option != "features"]
    with st.container(horizontal=True, vertical_alignment="center"):
        for remedy in remedies:
            _remedy(form, remedy, start)
        kind: Any = "secondary" if remedies else "primary"
        st.button("Load" if found else "Predict", key=f"{key} start", type=kind, on_click=start)
        if found:
            _name_and_options_file(form, found)


def _name_and_options_file(form: UploadForm, found: Preview) -> None:
    store = partial(setattr, form, "name")
    look: dict[str, Any] = {"placeholder": "Name it, if you like", "label_visibility": "collapsed"}
    controlled(st.text_input, "Name", form.name, store, form.key("name"), width=220, **look)
    stated = {name: v for name, v in _with_answers(found.stated, found).items() if v != ""}
    if found.counts and stated:
        st.download_button(
            OPTIONS_FILE,
            as_toml(stated),
            OPTIONS_FILE,
            help="Keep it beside the data, and these answers are never asked for again.",
            icon=":material/download:",
            on_click="ignore",
        )


def _with_answers(options: dict[str, Any], found: Preview) -> dict[str, Any]:
    """Add the answers that the form shows. It also shows how many bags these leave unlabelled."""
    for question in found.questions:
        options = question.assumed(options)
    labelled = "label" in options.get("columns", {}).values()
    blanks = labelled and found.classes and found.classes.blanks
    if blanks and options.get("missing") in (None, "refuse"):
        options = options | {"missing": "drop"}
    return options


def _remedy(form: UploadForm, remedy: Remedy, start: Callable[[], None]) -> None:
    """Offer a remedy's choices, each of which loads the files again."""

    def apply(title: str) -> None:
        form.values = remedy.applied(form.values, title)
        start()

    if len(remedy.choices) <= _MOST_BUTTONS:
        for title in remedy.choices:
            key = form.key(f"remedy {title}")
            st.button(md(title), key=key, type="primary", on_click=apply, args=(title,))
    else:
        label, titles = "Choose one, and load", {title: title for title in remedy.choices}
        key = form.key(f"remedy {remedy.option}")
        menu(label, titles, apply, key, placeholder=label, label_visibility="collapsed", width=300)


def _start(form: UploadForm, label: str, saved: Saved | None) -> None:
    visitor, chosen = session().visitor, form.chosen
    if not is_model_source(chosen.source):
        form.values = _with_answers(form.options, form.preview(saved.recipe if saved else None))
    form.started, options = form.options, form.options
    # The owner chose the server's files. A sentence model names a download or any folder.
    if not visitor.is_owner and (not isinstance(chosen.source, Path) or "text_model" in options):
        options["trusted"] = False
    names = [file.name for file in chosen.source] if isinstance(chosen.source, list) else []
    slow = any(name.lower().endswith(_SLOW_SUFFIXES) for name in names)
    quick = chosen.size < _QUICK_BYTES and not slow
    name = form.name.strip() or None
    form.job = work.start(Load(chosen.source, visitor.library, options, name, saved, quick), label)
    form.job.ended.wait(1 if quick else 0)
