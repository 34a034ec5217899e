"""M3I's learned metrics and its training curves."""

from copy import copy
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import plotly.graph_objects as go

from milcore.data.wording import listed
from milcore.models.m3i import M3I
from milcore.models.m3i.metric_analysis import Direction, MetricAnalysis
from milcore.models.quantities import TrainedModel
from milcore.viz.style import (
    ACCENT,
    DIVERGING,
    NEUTRAL,
    SECOND,
    class_colour,
    escape_label,
    figure,
    named_ticks,
)

MOST_NAMED = 32  # a heatmap with more rows than this names most of them on hover only
_NOTABLE = 0.1  # a weight within this share of the mean is drawn faintly and not named; a judgement


@dataclass(frozen=True)
class Metrics:
    """(K, r, r) metrics over the axes that the model works in, with names for both."""

    matrices: np.ndarray
    axes: list[str]
    classes: list[str]

    @classmethod
    def of(cls, model: M3I, feature_names: list[str], class_names: list[str]) -> "Metrics":
        matrices = np.array([pooled.metric for pooled in model.super_bags_])
        return cls(matrices, model.scaler_.axis_names(feature_names), class_names)

    def change(self, k: int) -> np.ndarray:
        """Return M_k minus the identity."""
        return self.matrices[k] - np.eye(len(self.axes))

    def relative(self, k: int) -> np.ndarray:
        """Return M_k in units of its mean weight, minus the identity: 0.5 is 50% above the mean."""
        return self.matrices[k] / _mean_weight(self.matrices[k]) - np.eye(len(self.axes))


class RelativeMetricAnalysis(MetricAnalysis):
    """A metric in units of its mean weight, since a common factor changes no instance's match."""

    def __init__(self, run: TrainedModel, k: int) -> None:
        super().__init__(run, k)
        mean = _mean_weight(self.metric)
        self.only_shrank = bool(self.factors[-1] <= 1)
        self.metric, self.factors = self.metric / mean, self.factors / mean

    @property
    def named(self) -> bool:
        """Whether the features have names that mean something, unlike those of an embedding."""
        return not self.run.data.described or self.run.data.recipe.get("features") == "classic"

    @property
    def attention(self) -> str:
        """Say in one sentence what the model attends to when it looks for the class."""
        start = f"To recognise {self.name}, M3I attends most to"
        if self.named and (features := self.features())[0].factor >= 1 + _NOTABLE:
            most = [f"{name} ({x:.1f}×)" for name, x in features[:3] if x >= 1 + _NOTABLE]
            name, least = features[-1]
            return (
                f"{start} {listed(most)}, and least to {name} ({least:.1f}×), where 1× is the "
                "mean weight."
            ) + " No weight rose, so features that hardly vary can come first." * self.only_shrank
        top = self._direction(len(self.factors) - 1, 3)
        weight = f"which has {top.factor:.1f}× the mean weight"
        if self.named:
            return f"{start} a combination of {listed(name for name, _ in top.features)}, {weight}."
        return (
            f"{start} the first direction under Directions, {weight}. The "
            f"{self.run.data.nouns.instance}s at its two ends show what it measures."
        )

    def heaviest_axes(self, count: int, ends: int) -> dict[int, Direction]:
        """Return the working axes with the most weight, by their row in the matrix."""
        diagonal = copy(self)
        diagonal.factors, diagonal.vectors = np.diag(self.metric), np.eye(len(self.metric))
        rows = np.argsort(-diagonal.factors, kind="stable")[:count].tolist()
        return {row: diagonal._direction(row, ends) for row in rows}


def _mean_weight(metric: np.ndarray) -> float:
    return float(np.diag(metric).mean()) or 1.0


def heatmap(matrix: np.ndarray, axes: list[str], title: str, limit: int | None = None) -> go.Figure:
    """Draw a symmetric matrix, whole or only the `limit` rows and columns of greatest norm."""
    return _heatmaps(
        [matrix], axes, limit, figure(title, _height(min(len(axes), limit or len(axes))))
    )


def changed_heatmaps(
    before: np.ndarray, after: np.ndarray, axes: list[str], limit: int | None = None
) -> go.Figure:
    """Draw two matrices and their difference, over the same rows and on one colour scale."""
    fig = figure(height=330, margin_t=28, grid={"rows": 1, "columns": 3, "xgap": 0.06})
    for n, word in enumerate(("Before", "After", "Change")):
        above = {"xref": f"x{n + 1 if n else ''} domain", "yref": "paper", "x": 0, "y": 1}
        fig.add_annotation(
            text=f"<b>{word}</b>", showarrow=False, xanchor="left", yanchor="bottom", **above
        )
    return _heatmaps([before, after, after - before], axes, limit, fig)


def _heatmaps(
    matrices: list[np.ndarray], axes: list[str], limit: int | None, fig: go.Figure
) -> go.Figure:
    norms = np.linalg.norm(np.hstack(matrices), axis=1)
    kept = np.sort(np.argsort(-norms, kind="stable")[:limit])
    shown, names = [matrix[np.ix_(kept, kept)] for matrix in matrices], [axes[j] for j in kept]
    reach = max(float(np.quantile(np.abs(shown), 0.999)), _NOTABLE)
    bar: dict[str, Any] = {"thickness": 12, "outlinewidth": 0, "len": 0.8}
    if np.abs(shown).max() > reach:
        ends = [f"≤ −{reach:.2g}", "0", f"≥ {reach:.2g}"]
        bar |= {"tickvals": [-reach, 0, reach], "ticktext": ends}
    labels = [escape_label(name) for name in names]
    every = ceil(len(names) / (MOST_NAMED if len(shown) == 1 else MOST_NAMED // 2))
    ticks = {
        "tickvals": labels[::every],
        "ticktext": [escape_label(name, 24) for name in names[::every]],
    }
    axis: dict[str, Any] = {"type": "category", "showgrid": False, "tickfont_size": 11, **ticks}
    across = axis | {"automargin": True, "tickangle": -60 if len(names) > 4 else None}
    across["showticklabels"] = len(names) * len(shown) <= 16  # the columns are the rows again
    for n, matrix in enumerate(shown, 1):
        fig.add_heatmap(
            z=matrix.astype(np.float32),
            x=labels,
            y=labels,
            xaxis=f"x{n}",
            zmin=-reach,
            zmax=reach,
            colorscale=DIVERGING,
            showscale=n == 1,
            colorbar=bar,
            texttemplate="%{z:.2f}" if len(names) * len(shown) <= 12 else None,
            hovertemplate="%{y}<br>%{x}<br>%{z:.3g}<extra></extra>",
        )
        fig.update_layout({f"xaxis{n}": across})
    return fig.update_yaxes(**axis, autorange="reversed")


def spectrum(metrics: Metrics, k: int) -> go.Figure:
    """Plot every class's eigenvalues, with class k in front."""
    fig = figure("Eigenvalues of M", xaxis_title="Direction, from the most stretched")
    for c, matrix in enumerate(metrics.matrices):
        named = c == k or len(metrics.classes) <= 6
        fig.add_scatter(
            x=np.arange(1, len(matrix) + 1),
            y=np.linalg.eigvalsh(matrix)[::-1].clip(0),
            name=escape_label(metrics.classes[c], 24),
            mode="lines+markers" if len(matrix) <= 12 else "lines",
            line={"color": class_colour(c) if named else NEUTRAL, "width": 3 if c == k else 1.2},
            showlegend=named,
            zorder=int(c == k),
        )
    fig.update_xaxes(dtick=1 if len(metrics.axes) <= 6 else None)
    return fig.update_yaxes(title="Eigenvalue (1 is Euclidean)")


def leading_features(
    analysis: RelativeMetricAnalysis, count: int = 8, before: RelativeMetricAnalysis | None = None
) -> go.Figure:
    """Plot the features of most and least weight against the mean, in the heatmap's colours."""
    features = analysis.features()
    features = features[:count] + features[count:][-count:]
    factors = np.array([feature.factor for feature in features])
    title = f"Feature weights for {escape_label(analysis.name, 24)}"
    fig = figure(
        title, height=_height(len(features)) - 50, xaxis_title="Weight, where 1 is the mean"
    )
    fig.add_bar(
        x=factors - 1,
        base=1,
        orientation="h",
        marker_color=np.where(factors >= 1, DIVERGING[-2], DIVERGING[1]),
        hovertext=[f"{escape_label(name)}: {factor:.3g}" for name, factor in features],
        hoverinfo="text",
        showlegend=False,
    )
    if before is not None:
        earlier = dict(before.features())
        marker = {"symbol": "line-ns", "size": 14, "line": {"width": 2.5, "color": NEUTRAL}}
        x, y = [earlier.get(name) for name, _ in features], np.arange(len(features))
        fig.add_scatter(
            x=x, y=y, mode="markers", marker=marker, name="the run before", showlegend=True
        )
    fig.update_xaxes(autorangeoptions_include=[1 - 2 * _NOTABLE, 1 + 2 * _NOTABLE])
    return fig.update_yaxes(**named_ticks([name for name, _ in features]), autorange="reversed")


def objective_curve(history: list[dict[str, Any]]) -> go.Figure:
    """Plot the objectives of the metric step and the weight step, which differ.

    One round makes no such line, so its figure is of the loss that both objectives contain.
    """
    if history[-1]["round"] < 2:
        fig = figure("Shortfall from the margin", yaxis_title="Mean slack")
        slacks = [row["slack"] for row in history]
        fig.add_scatter(y=slacks, name="slack", mode="lines+markers", line_color=ACCENT)
        return _along_steps(fig, history)
    fig = figure("Objective of each step", yaxis_title="Objective")
    for step, colour in (("metric", ACCENT), ("weight", SECOND)):
        taken = [n for n, row in enumerate(history) if row["step"] == step]
        objectives = [history[n]["objective"] for n in taken]
        fig.add_scatter(x=taken, y=objectives, name=f"{step} step", line_color=colour)
    fig.update_traces(mode="lines+markers", marker_size=8, showlegend=True)
    return _along_steps(fig, history)


def violation_curve(history: list[dict[str, Any]]) -> go.Figure:
    title = f"Constraints not met, of {history[0]['constraints']:,}"
    fig = figure(title, yaxis_title="Constraints")
    for key, name, colour in (
        ("violated", "miss the margin", ACCENT),
        ("misordered", "wrong class nearer", SECOND),
    ):
        counts = [row[key] for row in history]
        fig.add_scatter(y=counts, name=name, mode="lines+markers", line_color=colour)
    return _along_steps(fig, history)


def _height(rows: int) -> int:
    return min(470, 180 + 40 * rows)


def _along_steps(fig: go.Figure, history: list[dict[str, Any]]) -> go.Figure:
    symbols = {"start": "start", "metric": "M{}", "weight": "w{}"}
    names = [symbols[row["step"]].format(row["round"]) for row in history]
    fig.update_xaxes(**named_ticks(names), range=[-0.3, len(names) - 0.7], title="Step and round")
    return fig.update_yaxes(rangemode="tozero")
