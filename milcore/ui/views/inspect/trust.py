"""The panel that asks whether the maps can be trusted."""

from typing import Literal

import streamlit as st

from milcore.evaluation.inspection.findings import Statistic, findings
from milcore.evaluation.trust import MOST_BAGS
from milcore.library.tasks.fit import TrustChecks
from milcore.ui import work
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.views import captions
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.text import md
from milcore.viz.explanation import removal_curve

_LEADING = 3  # figures of a finding that fit on one screen; the rest are folded
_COLOURS: dict[str, Literal["green", "orange", "red"]] = {
    "above chance": "green",
    "not clear of chance": "orange",
    "below chance": "red",
}


def show(context: PageContext, shown: KeyedRun) -> None:
    run, checks = shown.run, TrustChecks(context.source, shown.key, shown.run)
    captions.show_warnings(captions.run_warnings(run))
    if (trust := work.require(checks, "Checking the maps", "Run the checks", patience=0.5)) is None:
        return
    columns = st.columns(3, border=True)
    for column, finding in zip(columns, findings(run, trust), strict=True):
        with column:
            st.subheader(finding.question, anchor=False)
            for figure in finding.figures[:_LEADING]:
                _figure(figure)
            if rest := finding.figures[_LEADING:]:
                with st.expander(f"{len(rest)} more"):
                    for figure in rest:
                        st.markdown(_line(figure))
            if column is columns[0] and trust.falls is not None:
                chart(removal_curve(trust.falls), "removal")
            st.caption(finding.reading)
    st.caption(
        f"Each figure is a mean over at most {MOST_BAGS} bags. It is above chance if the 95% "
        "interval of its lead lies above 0."
    )


def _figure(figure: Statistic) -> None:
    with st.container(gap=None):
        st.metric(
            md(figure.name),
            figure.value,
            figure.verdict,
            _COLOURS[figure.verdict],
            delta_arrow="off",
            delta_description=f"chance is {figure.chance}",
        )
        st.caption(md(figure.basis))


def _line(figure: Statistic) -> str:
    return (
        f"{md(figure.name)}: **{figure.value}**, :{_COLOURS[figure.verdict]}[{figure.verdict}] "
        f":gray[({figure.chance}; {md(figure.basis)})]"
    )
