"""The Metrics page's controls, heatmaps and training curves."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.run import Run
from milcore.models.m3i.training import STOP_REASONS
from milcore.ui.views.captions import class_caution
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.text import md
from milcore.viz import metrics as figures
from milcore.viz.metrics import MOST_NAMED, Metrics, RelativeReading
from milcore.viz.style import plain

_STRONGEST = 25  # rows of a large metric's heatmap, so that all their names can be read
_VIEWS = {"change": "Against the mean", "whole": "M", "between": "Two classes"}
_OFF_DIAGONAL = "Elsewhere, blue means that being higher in both features at once counts less."


class MetricChoice(NamedTuple):
    """Which matrix to show of class k, and at most how many of its rows."""

    k: int
    view: str
    other: int
    limit: int | None

    def matrix(self, metrics: Metrics) -> np.ndarray:
        if self.view == "between":
            return metrics.matrices[self.k] - metrics.matrices[self.other]
        return metrics.relative(self.k) if self.view == "change" else metrics.matrices[self.k]

    def title(self, names: list[str]) -> str:
        less = {
            "between": f" minus M of {names[self.other]}",
            "change": ", against its mean weight",
        }
        return f"M of {names[self.k]}{less.get(self.view, '')}"


def controls(run: Run, focus: int | None) -> MetricChoice:
    """Offer the choice of class and matrix."""
    names, limit = run.data.class_names, None
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        k = other = (
            choices.a_class(names, "class", "Class", range(len(names)), focus, resets=["at"]) or 0
        )
        if (view := choices.one_of("heatmap", "Heatmap", _VIEWS)) == "between":
            rest = [c for c in range(len(names)) if c != k]
            other = choices.a_class(names, "minus", "Minus", rest) or 0
        if (count := run.model.scaler_.n_coordinates) > MOST_NAMED:
            sizes = {"strongest": f"Strongest {_STRONGEST}", "all": f"All {count}"}
            limit = None if choices.one_of("features", "Features", sizes) == "all" else _STRONGEST
    return MetricChoice(k, view, other, limit)


def verdict(run: Run, reading: RelativeReading) -> None:
    """Say what the model attends to, or why its metric is not worth reading."""
    with st.container(gap="xsmall"):
        if reading.state == "moved":
            st.markdown(md(reading.attention))
        else:
            (st.warning if reading.state == "collapsed" else st.info)(md(reading.sentence))
        class_caution(run, reading.k)


def one_heatmap(run: Run, chosen: MetricChoice) -> None:
    metrics = _metrics(run)
    title = chosen.title(metrics.classes)
    figure = figures.heatmap(chosen.matrix(metrics), metrics.axes, plain(title, 60), chosen.limit)
    chart(figure, "metric", title)
    st.caption(_how_to_read(run, chosen))


def changed_heatmaps(before: Run, after: Run, chosen: MetricChoice) -> None:
    """Show two runs' matrices and their difference, if they have the same axes."""
    old, new = _metrics(before), _metrics(after)
    one, other = (run.model.scaler_.components for run in (before, after))
    if old.axes != new.axes or not (one is other or np.array_equal(one, other)):
        st.caption("The run before has other axes, so its matrix cannot be set beside this one.")
        one_heatmap(after, chosen)
        return
    figure = figures.changed_heatmaps(
        chosen.matrix(old), chosen.matrix(new), new.axes, chosen.limit
    )
    about = f"Before: {before.description}. After: {after.description}."
    chart(figure, "metric-before-and-after", chosen.title(new.classes), about)
    st.caption(f"{md(chosen.title(new.classes))}, on one scale. {_how_to_read(after, chosen)}")


def training(run: Run, k: int) -> None:
    """Show the spectrum of each metric, and the curves of training."""
    history = run.model.history_
    st.caption(
        f"Training ended after {counted(history[-1]['round'], 'round')}. "
        f"{STOP_REASONS[run.model.stop_reason_]} In a round the metrics (M) are learned, instances "
        "are matched again, and the weights (w) are learned."
    )
    spectrum, objective, violations = st.columns(3)
    with spectrum:
        chart(figures.spectrum(_metrics(run), k), "eigenvalues")
    with objective:
        chart(figures.objective_curve(history), "objective")
    with violations:
        chart(figures.violation_curve(history), "constraints")


def _metrics(run: Run) -> Metrics:
    return Metrics.of(run.model, run.data.feature_names, run.data.class_names)


def _how_to_read(run: Run, chosen: MetricChoice) -> str:
    own, other = (md(run.data.class_names[c]) for c in (chosen.k, chosen.other))
    text = {
        "between": f"On the diagonal, red features count more for {own}, "
        f"and blue ones for {other}.",
        "change": "On the diagonal, red features count more than the mean, and blue ones less; 0.1 "
        f"is 10% more. {_OFF_DIAGONAL}",
        "whole": f"The diagonal is each feature's weight in the distance. {_OFF_DIAGONAL}",
    }[chosen.view]
    scaler = run.model.scaler_
    if constant := int((~scaler.kept).sum()):
        text += f" Left out as constant: {counted(constant, 'feature')}."
    return text + " The axes are principal components." * (scaler.components is not None)
