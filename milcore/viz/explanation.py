"""Figures that explain a run: a bag's scores and evidence, and the removal check."""

import numpy as np
import plotly.graph_objects as go

from milcore.data.wording import format_probability
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.trust import SHARES
from milcore.models.milmpc.reasons import MatchedConcept
from milcore.viz.style import ACCENT, NEUTRAL, class_colour, escape_label, figure, named_ticks

FOR, AGAINST = "#E4572E", "#3D8BD4"  # the two sides of the evidence scale, on light and dark
_LEAST_STEP = 0.005  # of the largest; a smaller step is about a pixel, and joins the rest
_MOST_STEPS, _MOST_CLASSES, _MOST_AXES = 7, 12, 4  # bars that stay legible in their charts


def class_bars(why: Explanation) -> go.Figure:
    """Chart each class's probability, with a mark where the whole bag stood."""
    names, values, before = (why.run.data.class_names, why.probabilities, why.whole.probabilities)
    axis = "Probability" if why.run.model.calibrated else "Probability (not calibrated)"
    order = np.argsort(-why.scores, kind="stable")
    order = order[why.run.truth[why.run.train].any(axis=0)[order]][:_MOST_CLASSES]
    title = "Each class" if len(order) == len(names) else f"The {len(order)} leading classes"
    fig = figure(title, 300, xaxis_title=axis, showlegend=bool(why.off))
    fig.add_bar(
        x=values[order],
        orientation="h",
        marker={"color": [class_colour(k) for k in order]},
        marker_opacity=np.where(why.predicted[order], 1, 0.55),
        width=0.6,
        hovertemplate="%{x:.1%}<extra></extra>",
        showlegend=False,
    )
    if why.off:
        marker = {"symbol": "line-ns", "size": 20, "line": {"width": 2.5, "color": NEUTRAL}}
        fig.add_scatter(x=before[order], y=np.arange(len(order)), mode="markers", marker=marker)
        fig.update_traces(name="the whole bag", selector={"type": "scatter"})
    _rows(fig, [names[k] for k in order])
    labels = np.where(why.shown.truth[why.bag], " (label)", "")
    ticks = [
        f"{escape_label(names[k], 18)}{labels[k]}: <b>{format_probability(values[k])}</b>"
        for k in order
    ]
    return fig.update_yaxes(ticktext=ticks).update_xaxes(range=[0, 1.02], tickformat=".0%")


def contrast_bars(
    why: Explanation, k: int | None = None, other: int | None = None, chosen: int | None = None
) -> go.Figure:
    """Chart the contrast as a waterfall: the baselines, each instance's evidence, the score."""
    contrast, classes = why.contrast(k, other), why.run.data.class_names
    named, names = _strongest(why, contrast.parts, chosen)
    steps, about = contrast.parts[named], [escape_label(name) for name in names]
    if len(rest := np.setdiff1d(why.on, named)):
        names.append(f"the other {len(rest):,}")
        steps, about = np.append(steps, contrast.parts[rest].sum()), [*about, names[-1]]
    start = "<br>".join(f"{escape_label(name)}: {value:+.4g}" for name, value in contrast.baselines)
    steps, count = np.array([contrast.start, *steps, contrast.score]), len(steps) + 1
    levels = np.cumsum(steps[:-1])
    name = escape_label(classes[contrast.k], 20)
    rival = "its threshold" if contrast.other is None else escape_label(classes[contrast.other], 20)
    side = f"not {name}" if contrast.other is None else rival
    fig = figure(f"{name} against {rival}", 320, showlegend=False, barmode="overlay")
    fig.add_scatter(
        x=np.repeat(levels, 3),
        y=(np.arange(count)[:, None] + [0, 1, np.nan]).ravel(),
        mode="lines",
        line={"color": NEUTRAL, "width": 1},
        hoverinfo="skip",
    )
    winner = contrast.k if contrast.score > 0 else contrast.other
    total = NEUTRAL if winner is None else class_colour(winner)
    hovers = [
        f"{label}: {step:+.4g}" for label, step in zip([*about, "score"], steps[1:], strict=True)
    ]
    fig.add_bar(
        base=[0, *levels[:-1], 0],
        x=steps,
        y=np.arange(count + 1),
        orientation="h",
        marker_color=[NEUTRAL, *np.where(steps[1:-1] >= 0, FOR, AGAINST).tolist(), total],
        hovertext=[start, *hovers],
        hoverinfo="text",
    )
    low, high = min(0, levels.min()), max(0, levels.max())
    room = 0.05 * (high - low or 1)
    fig.update_xaxes(range=[low - room, high + room], zeroline=True, title=f"← {side}    {name} →")
    labels = ["start", *names, "score"]
    visible = np.where(np.abs(steps) > 1e-4 * (high - low), steps, 0)  # 0 for less than a pixel
    ticks = [
        f"{escape_label(label, 24)}  {step:+.3g}".replace("  -", "  −")
        for label, step in zip(labels, visible, strict=True)
    ]
    return _rows(fig, labels).update_yaxes(ticktext=ticks)


def feature_bars(parts: np.ndarray, axes: list[str]) -> go.Figure:
    """Chart the axes on which an instance differs most from its matches, by share of distance."""
    order = np.argsort(-parts, kind="stable")[:_MOST_AXES]
    shares, names = parts[order] / (parts.sum() or 1), [axes[j] for j in order]
    fig = figure(height=10 + 20 * len(order), xaxis={"visible": False}, margin={"t": 0, "b": 0})
    fig.add_bar(
        x=shares,
        orientation="h",
        marker_color=ACCENT,
        text=[f"{int(100 * share)}%" for share in shares],  # rounded down, to sum to at most 100
        hovertext=[escape_label(name) for name in names],
        hovertemplate="%{hovertext}: %{x:.1%}<extra></extra>",
    )
    return _rows(fig, names)


def concept_bars(answers: list[MatchedConcept], k: int) -> go.Figure:
    """Chart the share of each concept's members to which an instance is its bag's nearest."""
    fig = figure(height=20 + 20 * len(answers), margin={"t": 0, "b": 0})
    fig.add_bar(
        x=[len(answer.members) / answer.size for answer in answers],
        orientation="h",
        marker_color=class_colour(k),
        text=[f"{len(answer.members)} of {answer.size} members" for answer in answers],
        hoverinfo="skip",
    )
    fig.update_xaxes(visible=False, range=[0, 1])
    return _rows(fig, [f"concept {answer.number}" for answer in answers])


def evidence_scatter(one: Explanation, other: Explanation, k: int) -> go.Figure:
    """Plot each instance by its evidence under two runs."""
    x, y = (f"{why.run.method.title}'s evidence" for why in (one, other))
    fig = figure(height=300, xaxis_title=x, yaxis_title=y)
    fig.add_scatter(
        x=one.evidence[one.on, k],
        y=other.evidence[one.on, k],
        mode="markers",
        marker={"color": class_colour(k), "size": 9, "opacity": 0.8},
        hovertext=[escape_label(one.shown.data.instance_name(one.bag, j)) for j in one.on],
        hovertemplate="Instance %{hovertext}: %{x:.3g}, %{y:.3g}<extra></extra>",
    )
    return fig.update_xaxes(zeroline=True).update_yaxes(zeroline=True)


def _strongest(
    why: Explanation, parts: np.ndarray, chosen: int | None
) -> tuple[list[int], list[str]]:
    """Return the chosen instance and those with the largest parts, and their names."""
    count = _MOST_STEPS + (len(why.on) == _MOST_STEPS + 1)  # a rest of one is named too
    largest = why.on[np.argsort(-np.abs(parts[why.on]), kind="stable")[:count]]
    largest = largest[np.abs(parts[largest]) >= _LEAST_STEP * np.abs(parts[largest[0]])]
    wanted = {*largest.tolist(), chosen} - why.off
    named = [j for j in np.argsort(-parts, kind="stable").tolist() if j in wanted]
    data, noun = why.shown.data, why.shown.noun
    return named, [f"{'▶ ' * (j == chosen)}{noun} {data.instance_name(why.bag, j)}" for j in named]


def _rows(fig: go.Figure, names: list[str]) -> go.Figure:
    fig.update_layout(dragmode=False).update_traces(textangle=0, selector={"type": "bar"})
    return fig.update_yaxes(**named_ticks(names), range=[len(names) - 0.4, -0.6], showgrid=False)


def removal_curve(falls: np.ndarray) -> go.Figure:
    """Plot `Trust.falls` against the share of each bag that is removed."""
    fig = figure(height=230, yaxis_title="Fall in score", xaxis_title="Share of the bag removed")
    for row, name, line in (
        (falls[0], "most evidence first", {"color": ACCENT}),
        (falls[1], "at random", {"color": NEUTRAL, "dash": "dot"}),
    ):
        fig.add_scatter(x=[0, *SHARES], y=[0, *row], name=name, line=line, mode="lines+markers")
    return fig.update_xaxes(tickformat=".0%")
