"""A run's report, tables and overlays."""

import streamlit as st

from milcore.evaluation.run import Run
from milcore.evaluation.trust import check_trust
from milcore.export import tables
from milcore.export.report import html_report
from milcore.ui import trust_job
from milcore.ui.views.model.downloads import offer, offer_overlays, offer_table, stem
from milcore.ui.views.reading import noun
from milcore.ui.workspace import Workspace
from milcore.viz.scale import scale_of


def show(ws: Workspace, run: Run) -> None:
    _report(ws, run)
    st.subheader("Tables, as CSV", anchor=False)
    with st.container(gap="xsmall"):
        _tables(run)
    st.subheader("Pictures and charts", anchor=False)
    with st.container(gap="xsmall"):
        side = "held-out" if len(run.test) else "training"
        about = f"A full-size PNG for each true and predicted class of each {side} bag."
        offer_overlays("Evidence overlays", run, "evidence", scale_of(run, "evidence"), about)
        label, about = f"{run.learned.capitalize()} overlays", "The same for the training bags."
        offer_overlays(label, run, run.learned, scale_of(run, run.learned), about)
    st.markdown(
        "To save any chart as **SVG**, point at it and click the camera button "
        ":material/photo_camera: in its corner."
    )


def _report(ws: Workspace, run: Run) -> None:
    job = trust_job.job_of(ws, run)
    trust, quick = (
        job.result if job else None,
        trust_job.seconds(run) <= trust_job.AUTOMATIC_SECONDS,
    )
    about = "One HTML file that opens offline: settings, scores, maps, figures"
    about += " and trust checks." if trust or quick else ". For trust checks, run them on Inspect."

    def make() -> bytes:
        checked = trust or (check_trust(run) if quick else None)
        return html_report(run, checked).encode("utf-8", "replace")

    offer("Report", make, f"{stem(run)} report.html", about)


def _tables(run: Run) -> None:
    mark = noun(run)
    placed = "position, " * (run.data.pictures is not None)
    offer_table("Predictions", tables.predictions, run, "Every bag's label, prediction and scores.")
    about = f"Every {mark}'s {placed}evidence and, in training bags, {run.learned}."
    offer_table("Instance scores", tables.instance_scores, run, about)
    about = f"For each class, the leading {mark} of each of its bags, ranked."
    offer_table(f"Top {mark}s", tables.top_instances, run, about)
    if len(run.test):
        about = "Precision, recall and F1 on the held-out bags."
        offer_table("Results by class", tables.class_results, run, about)
    if run.method == "m3i":
        offer_table("Learned metrics", tables.learned_metrics, run, "The matrix M of each class.")
    else:
        about = "Every concept's members, relevance and novelty."
        offer_table("Concepts", tables.concept_members, run, about)
