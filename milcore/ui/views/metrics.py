"""The Metrics page: heatmaps of a class's metric, what it does, and the curves of training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.run import Run
from milcore.export.sheet import instance_panel, sheet_png
from milcore.models.m3i.metric_analysis import Direction
from milcore.models.m3i.training import STOP_REASONS
from milcore.models.quantities import ScoredInstance
from milcore.ui.views.captions import warn_about_class
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import open_instance
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.downloads import figure_download
from milcore.ui.widgets.gallery import Card, Panel, gallery, is_narrow
from milcore.ui.widgets.text import md
from milcore.viz import metrics as figures
from milcore.viz.faces import face_of
from milcore.viz.metrics import MOST_NAMED, Metrics, RelativeMetricAnalysis, leading_features
from milcore.viz.style import escape_label

_STRONGEST = 25  # rows of a large metric's heatmap, so that all their names can be read
_VIEWS = {"change": "Against the mean", "whole": "M", "between": "Two classes"}
_OFF_DIAGONAL = "Elsewhere, blue means that being higher in both features at once counts less."
_MATCHED = 8  # instances offered for matching: a list that needs no scrolling
_SLIDE_WIDTH = 280  # pixels of an instance in a figure for a talk, where six fill the width
Row = Sequence[tuple[ScoredInstance, str]]  # instances, each with a word for its place in the row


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
        if self.view == "between":
            return f"M of {names[self.k]} minus M of {names[self.other]}"
        return f"M of {names[self.k]}" + ", against its mean weight" * (self.view == "change")


def controls(run: Run, focus: int | None) -> MetricChoice:
    """Offer the choice of class and matrix."""
    names, limit = run.data.class_names, None
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        every = range(len(names))
        k = other = choices.pick_class(names, "class", "Class", every, focus, resets=["at"]) or 0
        if (view := choices.segmented("heatmap", "Heatmap", _VIEWS)) == "between":
            other = choices.pick_class(names, "minus", "Minus", [c for c in every if c != k]) or 0
        if (count := run.model.scaler_.n_coordinates) > MOST_NAMED:
            sizes = {"strongest": f"Most changed {_STRONGEST}", "all": f"All {count}"}
            limit = (
                None if choices.segmented("features", "Features", sizes) == "all" else _STRONGEST
            )
    return MetricChoice(k, view, other, limit)


def verdict(run: Run, analysis: RelativeMetricAnalysis) -> None:
    """Say what the model attends to, or why its metric is not worth reading."""
    with st.container(gap="xsmall"):
        if analysis.state == "moved":
            st.markdown(md(analysis.attention))
        else:
            (st.warning if analysis.state == "collapsed" else st.info)(md(analysis.sentence))
        warn_about_class(run, analysis.k)


def one_heatmap(run: Run, chosen: MetricChoice) -> None:
    metrics = _metrics(run)
    title = chosen.title(metrics.classes)
    figure = figures.heatmap(
        chosen.matrix(metrics), metrics.axes, escape_label(title, 60), chosen.limit
    )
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
        "are matched again, and the weights (w) are learned. Each step solves a new problem, so "
        "a curve can rise."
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


def effects(
    run: Run, analysis: RelativeMetricAnalysis, before: RelativeMetricAnalysis | None
) -> None:
    """Show what the metric does to features, to directions and to an instance's matches.

    Directions come first where instances say more than features' names do.
    """
    titles = {"features": "Features", "directions": "Directions", "matches": "Nearest matches"}
    if run.data.described:
        titles["features"] = titles.pop("features")
    tabs = choices.tabs(titles)
    name = next((name for name, tab in tabs.items() if tab.open), next(iter(tabs)))
    with tabs[name], st.container(gap="xsmall"):
        if name == "features" and not analysis.named:
            _axes(run, analysis)
        elif name == "features":
            title = f"Feature weights for {analysis.name}"
            chart(leading_features(analysis, before=before), "features", title)
        elif name == "directions":
            _directions(run, analysis)
        else:
            _matches(run, analysis)


def _directions(run: Run, analysis: RelativeMetricAnalysis) -> None:
    rows: list[Row] = []
    count, length = _grid(run)
    for number, direction in enumerate(analysis.directions(count // 2, length // 2)):
        st.markdown(md(direction.sentence if analysis.named else f"{direction.change}."))
        _row(run, analysis.k, row := _ends(direction), f"direction {number}")
        rows.append([(one, f"×{direction.factor:.2f}, {word}") for one, word in row])
    if not rows:
        st.markdown("No direction was stretched or shrunk.")
    _offer(run, rows, f"The ends of the directions that the metric of {analysis.name} changed most")


def _axes(run: Run, analysis: RelativeMetricAnalysis) -> None:
    """Show the heatmap's heaviest rows, which have only numbers, by the instances at their ends."""
    names = _metrics(run).axes
    count, length = _grid(run)
    for j, axis in analysis.heaviest_axes(count, length // 2).items():
        st.markdown(f"**{md(names[j].capitalize())}** has {axis.factor:.2f}× the mean weight.")
        _row(run, analysis.k, _ends(axis), f"axis {j}")


def _ends(direction: Direction) -> Row:
    low = [(one, "low end") for one in direction.low]
    return low + [(one, "high end") for one in direction.high[::-1]]


def _matches(run: Run, analysis: RelativeMetricAnalysis) -> None:
    data, instances = run.data, run.top("significance", analysis.k, _MATCHED)
    if not instances:
        st.markdown(f"No training bag has {md(analysis.name)}.")
        return
    options = {
        f"{i}.{j}": f"{data.bag_ids[i]}, {run.noun} {data.instance_name(i, j)}"
        for i, j, _ in instances
    }
    at = choices.selectbox("at", f"One of the most significant {run.noun}s", options)
    asked = instances[list(options).index(at)]
    found, rows = analysis.neighbours(asked.bag, asked.instance, _grid(run)[1] - 1), []
    for word, matches in (("Before", found.before), ("After", found.after)):
        st.markdown(f"**{word} learning**, the nearest first")
        row = [(asked, "this one"), *((one, "match") for one in matches)]
        _row(run, analysis.k, row, f"matches {word}")
        rows.append([(one, f"{word.lower()}: {what}") for one, what in row])
    st.markdown(md(found.sentence))
    _offer(run, rows, f"Nearest matches before and after the metric of {analysis.name} was learned")


def _grid(run: Run) -> tuple[int, int]:
    """Count the rows that fit beside the heatmap, and the instances in each."""
    return (4, 6) if is_narrow(face_of(run)) else (2, 4)


def _row(run: Run, k: int, row: Row, key: str) -> None:
    """Show instances over their bags' labels, and open the one that is clicked in Inspect."""
    face = face_of(run)
    cards = [
        Card([Panel(face.instance(i, j))], word, run.names(run.truth[i]), credit=face.credit(i))
        for (i, j, _), word in row
    ]
    if click := gallery(cards, key, "strip" if is_narrow(face) else "thumbnails", face=face):
        one = row[click.card][0]
        open_instance(run, one.bag, one.instance, k)


def _offer(run: Run, rows: Sequence[Row], title: str) -> None:
    """Offer the rows as a figure for a talk."""

    def make() -> bytes:
        face = face_of(run)
        panels = [
            instance_panel(face, i, j, _SLIDE_WIDTH, f"{word}\n{run.names(run.truth[i])}")
            for row in rows
            for (i, j, _), word in row
        ]
        return sheet_png(panels, title, [f"{run.data.name} · {run.description}"], len(rows[0]))

    if rows:
        figure_download(make, run)
