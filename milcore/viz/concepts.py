"""How MILMPC's concept selection converges, and what its concepts are worth."""

import numpy as np
import plotly.graph_objects as go

from milcore.models.milmpc import ConceptSet
from milcore.models.milmpc.concepts import ROLES, Concept, FeatureDeviation
from milcore.viz.style import ACCENT, DIVERGING, NEUTRAL, SECOND, escape_label, figure, named_ticks

ROLE_COLOURS = dict(zip(ROLES, (ACCENT, "#12A594", NEUTRAL), strict=True))
_STOPS = {"nc": "stopped by nc", "converged": "converged", "exhausted": "all selected"}
_DOTTED = {"color": NEUTRAL, "dash": "dot", "width": 1.2}


def size_curve(
    found: ConceptSet, nc: int, step: int, before: ConceptSet | None = None
) -> go.Figure:
    """Plot the size of the concept set after each iteration, against that of its pool."""
    sizes = [0, *(row["size"] for row in found.history)]
    total, every = int(np.isfinite(found.relevance).sum()), len(found.relevance)
    fig = figure("Size of the concept set", 270, yaxis_title="Instances", showlegend=False)
    fig.add_scatter(y=sizes, mode="lines+markers", line_color=ACCENT, marker_size=5, name="size")
    last = reach = len(found.history)
    if before is not None:
        earlier = [0, *(row["size"] for row in before.history)]
        fig.add_scatter(y=earlier, mode="lines", line=_DOTTED | {"width": 2.5}, name="before")
        fig.update_traces(name="after", selector=0).update_layout(showlegend=True)
        reach = max(last, len(before.history))
    words = "in positive bags" if total == every else f"candidates, out of {every:,}"
    _level(fig, total, f"all {total:,} {words}")
    stop = f"{_STOPS[found.stop_reason]} at {last} (nc = {nc})"
    fig.add_annotation(
        x=last,
        y=0,
        text=stop,
        xanchor="right" if 2 * last > reach else "left",
        yanchor="bottom",
        showarrow=False,
    )
    fig.add_shape(type="line", x0=last, x1=last, yref="paper", y0=0, y1=1, line=_DOTTED)
    return _shade_step(fig.update_yaxes(range=[0, 1.14 * total]), reach, step)


def relevance_and_novelty(found: ConceptSet, min_novelty: float, step: int) -> go.Figure:
    """Plot the relevance and novelty of each iteration's concept. Both are at most m."""
    m, numbers = len(found.concepts[0]), [row["iteration"] for row in found.history]
    fig = figure("Relevance and novelty", 270, yaxis_title=f"Out of {m} bags")
    for key, colour in (("relevance", ACCENT), ("novelty", SECOND)):
        values = [row[key] for row in found.history]
        fig.add_scatter(x=numbers, y=values, name=key, mode="lines+markers", line_color=colour)
    if min_novelty:
        _level(fig, min_novelty * m, "least novelty")
    fig.update_traces(marker_size=5).update_yaxes(range=[0, 1.08 * m])
    return _shade_step(fig, len(numbers), step)


def contribution_bars(concepts: list[Concept], step: int) -> go.Figure:
    """Plot each concept's contribution: its share of the score gap between class and rest."""
    fig = figure("Contribution to the decision", 270, yaxis_title="Contribution")
    for role, name in ROLES.items():
        if chosen := [concept for concept in concepts if concept.role == role]:
            fig.add_bar(
                x=[concept.number for concept in chosen],
                y=[concept.contribution for concept in chosen],
                width=0.8,
                name=name,
                marker_color=ROLE_COLOURS[role],
                hovertext=[
                    f"{each.contribution:z.0%}; AUC alone {each.auc:.2f}" for each in chosen
                ],
                hovertemplate="Concept %{x}: %{hovertext}<extra></extra>",
            )
    fig.update_layout(barmode="overlay", showlegend=True).update_yaxes(tickformat=".0%")
    return _shade_step(fig, len(concepts), step)


def profile_bars(deviations: list[FeatureDeviation]) -> go.Figure:
    """Plot the features in which a concept's members differ most from other instances."""
    fig = figure(height=70 + 26 * len(deviations), xaxis_title="Standard deviations from the usual")
    apart = np.array([deviation.deviations for deviation in deviations])
    fig.add_bar(
        x=apart,
        orientation="h",
        marker_color=np.where(apart > 0, DIVERGING[-2], DIVERGING[1]),
        hovertext=[escape_label(deviation) for deviation in deviations],
        hoverinfo="text",
    )
    fig.add_scatter(  # on the side of zero that the bar leaves free
        x=np.zeros(len(deviations)),
        y=np.arange(len(deviations)),
        mode="text",
        text=[f" {each.value:.3g}, usually {each.usual:.3g} " for each in deviations],
        textposition=np.where(apart > 0, "middle left", "middle right").tolist(),
        textfont_size=11,
        hoverinfo="skip",
    )
    reach = max(1.0, np.abs(apart).max()) * 1.05
    fig.update_xaxes(zeroline=True, range=[-reach, reach]).update_layout(
        dragmode=False, showlegend=False
    )
    return fig.update_yaxes(**named_ticks([t.feature for t in deviations]), autorange="reversed")


def _level(fig: go.Figure, y: float, label: str) -> None:
    """Draw a named horizontal line. Plotly's own add_hline takes several times as long."""
    text = {"text": label, "textposition": "start", "yanchor": "bottom", "xanchor": "left"}
    fig.add_shape(type="line", xref="paper", x0=0, x1=1, y0=y, y1=y, line=_DOTTED, label=text)


def _shade_step(fig: go.Figure, last: int, step: int) -> go.Figure:
    """Shade the iteration that the replay has reached."""
    band = {"yref": "paper", "y0": 0, "y1": 1, "opacity": 0.2, "line": {"width": 0}}
    fig.add_shape(type="rect", x0=step - 0.5, x1=step + 0.5, fillcolor=NEUTRAL, **band)
    return fig.update_xaxes(title="Iteration", range=[0, last + 0.6], dtick=max(1, last // 5))
