"""A run as files: the saved model, to write or load, and its report, tables and pictures."""

from io import BytesIO

import streamlit as st

from milcore.evaluation.groups import judged_by_group
from milcore.evaluation.predicting import save_run
from milcore.evaluation.run import Run
from milcore.export import tables
from milcore.export.geojson import geojson_zip, has_positions
from milcore.export.overlays import masks_zip
from milcore.export.report import html_report
from milcore.library.tasks.fit import TrustChecks
from milcore.library.tasks.load import is_model_source
from milcore.method_views import views_of
from milcore.models.saving import SUFFIX
from milcore.progress import silent
from milcore.ui import work
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.upload.files import upload
from milcore.ui.upload.loading import loading_form
from milcore.ui.views.captions import mapped_bag_set
from milcore.ui.widgets import choices
from milcore.ui.widgets.downloads import (
    download_button,
    file_stem,
    overlays_download,
    table_download,
)
from milcore.ui.widgets.text import md
from milcore.viz.scale import scale_of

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

    download_button("Save the model", make, file_stem(run).replace(" ", "-") + SUFFIX)


def load(visible: bool) -> None:
    st.subheader("Load", anchor=False)
    chosen = upload(
        "model file", "A saved model", False, "It joins your library, and replaces nothing."
    )
    if chosen and not is_model_source(chosen.source):
        st.error(md(f"That is not a saved model: its name must end in {SUFFIX}."))
        return
    loading_form("model file", chosen, lambda entry: PageAddress.of(entry, "model"), visible)


def show(context: PageContext, shown: KeyedRun) -> None:
    """Offer each of the run's downloads."""
    run = shown.run
    _report(run, TrustChecks(context.source, shown.key, run))
    st.subheader("Tables, as CSV", anchor=False)
    with st.container(gap="xsmall"):
        _tables(run)
    st.subheader("Pictures and charts", anchor=False)
    with st.container(gap="xsmall"):
        for name, quantity in run.quantities.items() if run.data.pictures else ():
            about = f"A full-size PNG for each class of each {mapped_bag_set(run, name)} bag."
            overlays_download(f"{quantity.title} overlays", run, name, scale_of(run, name), about)
        if run.data.pictures:
            about = "Black and white: where each class's activation is lit in those bags."
            download_button("Masks", lambda: masks_zip(run), f"{file_stem(run)} masks.zip", about)
        if has_positions(run.data):
            _geojson(run, context.focus_class(run))
    st.markdown(
        "To save any chart as **SVG**, point at it and click the camera button "
        ":material/photo_camera: in its corner."
    )


def _geojson(run: Run, default: int | None) -> None:
    names = run.data.class_names
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        k = choices.pick_class(
            names, "class", "Class", range(len(names)), default, label_visibility="collapsed"
        )
        st.markdown(
            "Each slide's top tiles for this class, and its marks, for QuPath.", width="stretch"
        )
    with button:
        name = f"{file_stem(run)} {names[k or 0]} tiles.zip"
        download_button("Top tiles as GeoJSON", lambda: geojson_zip(run, k or 0), name)


def _report(run: Run, checks: TrustChecks) -> None:
    trust, quick = work.cached_result(checks), checks.cost().seconds <= checks.automatic
    hint = "What should a reader know first? It opens the report."
    note = st.text_area("Your note", key="report note", max_chars=5000, placeholder=hint, height=68)
    about = "One HTML file that opens offline: the result, your note, held-out bags to browse"
    about += " and trust checks." if trust or quick else ". For trust checks, run them on Inspect."

    def make() -> bytes:
        checked = trust or (checks.run(silent) if quick else None)
        return html_report(run, checked, note).encode("utf-8", "replace")

    download_button("Report", make, f"{file_stem(run)} report.html", about)


def _tables(run: Run) -> None:
    about = "Every bag's label, prediction, probabilities and scores."
    table_download("Predictions", tables.predictions, run, about)
    if judged_by_group(run.data):
        about = "The same for each patient or other group."
        table_download("Predictions by group", tables.group_predictions, run, about)
    placed = "position, " * (run.data.pictures is not None)
    about = f"Every {run.noun}'s {placed}predicted class, activation, evidence, "
    about += f"{run.learned} and likeness."
    table_download("Instance scores", tables.instance_scores, run, about)
    about = f"For each class, the leading {run.noun} of each of its bags, ranked."
    table_download(f"Top {run.noun}s", tables.top_instances, run, about)
    if len(run.test):
        about = "Precision, recall and F1 on the held-out bags."
        table_download("Results by class", tables.class_results, run, about)
    for table in views_of(run.method).tables:
        table_download(table.title, table.make, run, table.about)
