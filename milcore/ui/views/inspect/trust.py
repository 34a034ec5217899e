"""The panel that asks whether the maps can be trusted."""

from typing import Literal

import streamlit as st

from milcore.evaluation.run import Run
from milcore.evaluation.trust import MOST_BAGS, Trust, warnings_of
from milcore.evaluation.trust_wording import Figure, findings
from milcore.ui import trust_job
from milcore.ui.charts import chart
from milcore.ui.status import job_status
from milcore.ui.text import duration, md
from milcore.ui.workspace import Workspace
from milcore.viz.trust import removal_curve

_COLOURS: dict[str, Literal["green", "orange", "red"]] = {
    "above chance": "green",
    "not clear of chance": "orange",
    "below chance": "red",
}


def show(ws: Workspace, run: Run) -> None:
    warnings = warnings_of(run)
    for warning in warnings:
        st.warning(md(warning))
    if (trust := _result(ws, run)) is None:
        return
    columns = st.columns(3, border=True)
    for column, finding in zip(columns, findings(run, trust), strict=True):
        with column:
            st.subheader(finding.question, anchor=False)
            for figure in finding.figures:
                _figure(figure)
            if column is columns[0] and trust.falls is not None:
                chart(removal_curve(trust.falls), "removal")
            st.caption(finding.reading)
    healthy = "The weights vary, no metric has collapsed, and m" if run.method == "m3i" else "M"
    st.caption(
        ("" if warnings else f"{healthy}ore than one answer is predicted. ")
        + f"Evidence is checked on {min(len(run.test), MOST_BAGS)} held-out bags"
        + ", and significance on training bags" * (run.method == "m3i")
        + ". A figure is above chance if the 95% interval of its lead, over bags, lies above 0."
    )


def _figure(figure: Figure) -> None:
    st.metric(
        figure.name,
        figure.value,
        figure.verdict,
        _COLOURS[figure.verdict],
        delta_arrow="off",
        delta_description=f"chance is {figure.chance}",
        help=f"The mean over {figure.basis}.",
    )


def _result(ws: Workspace, run: Run) -> Trust | None:
    """Until there is one, the way to it is shown."""
    job, seconds = trust_job.job_of(ws, run), trust_job.seconds(run)
    if job is None and seconds <= trust_job.AUTOMATIC_SECONDS:
        trust_job.start(ws, run)
        job = trust_job.job_of(ws, run)
    if job and (trust := job.result) is not None:
        return trust
    if job and job.state not in ("failed", "cancelled"):
        job_status(trust_job.slot(run), "Checking the maps", always=True)
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        if job and job.error:
            st.error(f"The checks could not be made. {md(job.error)}")
        else:
            cancelled = "The checks were cancelled. " if job else ""
            st.info(f"{cancelled}Removing instances and refitting takes about {duration(seconds)}.")
        st.button("Run the checks", type="primary", on_click=trust_job.start, args=(ws, run))
    return None
