"""Paired differences and ROC curves of a comparison."""

import numpy as np
import plotly.graph_objects as go

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.methods import COMPARABLE, is_baseline, title_of
from milcore.viz.style import ACCENT, NEUTRAL, SECOND, figure, named_ticks, plain

_COLOURS = (
    *(ACCENT, "#22B8CF", "#9775FA", "#748FAD", "#5F3DC4", SECOND, "#A85508", "#82C91E"),
    *("#1C9ED8", "#F59F00", "#E64980", "#2F9E44", "#D6589F", "#12A594", "#B5892B", "#C96A6A"),
    NEUTRAL,
)


def differences_figure(comparison: Comparison, measure: str, best: str) -> go.Figure:
    """Plot each other method minus `best`, with the interval of that paired difference."""
    names = [name for name in comparison.finished if name != best]
    fig = figure(f"Difference from {plain(title_of(best))}, with 95% intervals", height=380)
    fig.add_vline(x=0, line={"color": NEUTRAL, "dash": "dot", "width": 1.5}, opacity=1)
    for row, name in enumerate(names):
        gap, colour = comparison.difference(name, best, measure), _colour(comparison, name)
        fig.add_scatter(
            x=[gap.mean],
            y=[row],
            error_x={"array": [gap.high - gap.mean], "color": colour, "thickness": 2, "width": 5},
            mode="markers",
            marker={"color": colour, "size": 10},
            showlegend=False,
            hovertemplate=f"{gap.mean:+.3f} [{gap.low:+.3f}, {gap.high:+.3f}]<extra></extra>",
        )
    worse = "left" if MEASURES[measure].sign > 0 else "right"
    fig.update_xaxes(title=f"{MEASURES[measure].title}, paired by fold ({worse} is worse)")
    ticks = named_ticks([title_of(name) for name in names])
    return fig.update_yaxes(**ticks, range=[len(names) - 0.5, -0.5], showgrid=False)


def roc_figure(comparison: Comparison, k: int) -> go.Figure:
    """Plot class k against the rest, averaged over the folds. Baselines are dotted."""
    mean = ", mean of the folds" * (len(comparison.splits) > 1)
    fig = figure(f"ROC for {plain(comparison.data.class_names[k], 24)}{mean}", 380)
    for name in comparison.finished:
        if curve := comparison.roc(name, k):
            dash = "dot" if is_baseline(comparison.models[name]) else "solid"
            fig.add_scatter(
                x=curve[0].astype(np.float32),
                y=curve[1].astype(np.float32),
                name=plain(title_of(name)),
                mode="lines",
                line={"color": _colour(comparison, name), "dash": dash, "width": 2},
                showlegend=True,
                hovertemplate="%{y:.2f} found at %{x:.2f} false alarms",
            )
    fig.update_layout(legend={"orientation": "v", "yref": "paper", "x": 1.01, "font_size": 11})
    fig.update_xaxes(title="False positive rate", range=[-0.01, 1])
    return fig.update_yaxes(title="True positive rate", range=[0, 1.02])


def _colour(comparison: Comparison, name: str) -> str:
    order = list(dict.fromkeys([*COMPARABLE, *comparison.models]))
    return _COLOURS[order.index(name) % len(_COLOURS)]
