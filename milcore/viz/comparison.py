"""Figures of a comparison of methods, and of a tuning grid."""

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from milcore.data.wording import counted
from milcore.evaluation.comparison import OUTCOMES, Comparison
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.methods import COMPARABLE, is_baseline, title_of
from milcore.evaluation.tuning import Search
from milcore.viz.style import ACCENT, NEUTRAL, SECOND, escape_label, figure, named_ticks

# One per method, in the order of `COMPARABLE`, so that a method keeps its colour on every page.
_COLOURS = (
    *(ACCENT, "#22B8CF", "#9775FA", "#748FAD", "#5F3DC4", SECOND, "#A85508", "#82C91E"),
    *("#1C9ED8", "#F59F00", "#E64980", "#2F9E44", "#D6589F", "#12A594", "#B5892B", "#C96A6A"),
    *("#9C7A5B", NEUTRAL),
)
_BLUES = ["#E9EEFB", "#8FA8F2", "#2743B0"]
_EMPTY = "rgba(139, 144, 154, 0.12)"
_LEAST_RANGE = 0.1  # a tuning grid's colours span at least this, so that noise looks flat


def differences_figure(comparison: Comparison, measure: str, best: str) -> go.Figure:
    """Plot each other method minus `best`, with the interval of that paired difference."""
    names = [name for name in comparison.finished if name != best]
    fig = figure(f"Difference from {escape_label(title_of(best))}, with 95% intervals", height=380)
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
    fig = figure(f"ROC for {escape_label(comparison.data.class_names[k], 24)}{mean}", 380)
    for name in comparison.finished:
        if curve := comparison.roc(name, k):
            dash = "dot" if is_baseline(comparison.models[name]) else "solid"
            fig.add_scatter(
                x=curve[0].astype(np.float32),
                y=curve[1].astype(np.float32),
                name=escape_label(title_of(name)),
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


def confusion_columns(comparison: Comparison) -> list[str]:
    return list(OUTCOMES) if comparison.data.multilabel else comparison.data.class_names


def confusion_figure(comparison: Comparison, name: str) -> go.Figure:
    """Draw the first repeat's counts of bags, shaded by their share of the true class."""
    counts = np.array([[len(bags) for bags in row] for row in comparison.confusion(name)])
    rows, columns = comparison.data.class_names, confusion_columns(comparison)
    many = comparison.data.multilabel
    sets = counts.reshape(-1, 2) if many else counts  # the bags with a label, and those without
    shares = (sets / sets.sum(axis=1, keepdims=True).clip(1)).reshape(counts.shape)
    joint = ": " if many else ", predicted as "
    hover = [
        f"{escape_label(rows[i], 60)}{joint}{escape_label(columns[j], 60)}<br>"
        f"{counted(count, 'bag')}, {shares[i, j]:.0%}"
        for (i, j), count in np.ndenumerate(counts)
    ]
    texts = [str(count or "") for count in counts.ravel()]
    fig = _cells(np.where(counts > 0, 0.15 + 0.85 * shares, np.nan), texts, hover, rows, columns)
    given = "shuffled" if comparison.procedure.shuffled else "true"
    fig.update_layout(
        title_text=f"{escape_label(title_of(name))}: held-out bags, by {given} and predicted label",
        xaxis_title="Outcome" if many else "Predicted class",
        yaxis_title=f"{given.capitalize()} {'label' if many else 'class'}",
        height=max(340, 150 + 24 * len(rows)),
        margin_t=44,
    )
    if len(columns) > 6:
        fig.update_xaxes(tickangle=-45 if len(columns) <= 12 else -90, ticklabeloverflow="allow")
    return fig.update_yaxes(autorange="reversed")


def tuning_figure(
    found: Search, measure: str, title: str, current: dict[str, float] | None = None
) -> go.Figure:
    """Draw a grid's mean scores. `current` is outlined, and the recommended cell starred."""
    (down, rows), (across, columns) = found.grid.items()
    means = found.means(measure)
    known = MEASURES[measure].sign * means[~np.isnan(means)]
    top, reach = (known.max(), max(np.ptp(known), _LEAST_RANGE)) if len(known) else (1, 1)
    starred = found.recommended() if found.complete else None
    texts, hover = [], []
    for (i, j), mean in np.ndenumerate(means):
        value = "" if np.isnan(mean) else f"{mean:.3f}"
        star = starred == {down: rows[i], across: columns[j]}
        texts.append(f"★<br>{value}" if star else value)
        hover.append(f"{down} {rows[i]:g}, {across} {columns[j]:g}<br>{value or 'no score'}")
    shades = 1 - (top - MEASURES[measure].sign * means) / reach
    fig = _cells(shades, texts, hover, [f"{v:g}" for v in rows], [f"{v:g}" for v in columns])
    if current and current[down] in rows and current[across] in columns:
        x, y = columns.index(current[across]), rows.index(current[down])
        fig.add_shape(x0=x - 0.48, x1=x + 0.48, y0=y - 0.48, y1=y + 0.48, type="rect")
        fig.update_shapes(line={"color": SECOND, "width": 3}, fillcolor="rgba(0,0,0,0)", opacity=1)
    return fig.update_layout(
        title_text=title, xaxis_title=across, yaxis_title=down, height=360, margin_t=44
    )


def _cells(
    shades: np.ndarray, texts: list[str], hover: list[str], rows: list[str], columns: list[str]
) -> go.Figure:
    """Draw cells whose `shades` run from 0 to 1, or are NaN if they are empty.

    Plotly's heatmaps send no clicks, so each cell is a bar. Point i is cell `divmod(i, columns)`.
    """
    y, x = np.indices(shades.shape).reshape(2, -1)
    flat = shades.ravel()
    colours = sample_colorscale(_BLUES, np.nan_to_num(flat).clip(0, 1).tolist())
    fig = figure(barmode="overlay", hovermode="closest", dragmode=False, showlegend=False)
    fig.add_bar(
        x=x.tolist(),
        y=[0.96] * len(x),
        base=(y - 0.48).tolist(),
        width=0.96,
        marker={"color": np.where(np.isnan(flat), _EMPTY, colours).tolist(), "line_width": 0},
        unselected_marker_opacity=1,
        text=texts,
        textposition="inside",
        insidetextanchor="middle",
        textangle=0,
        textfont={"color": np.where(flat > 0.7, "#FFFFFF", "#1F2430").tolist(), "size": 13},
        hovertext=hover,
        hovertemplate="%{hovertext}<extra></extra>",
    )
    still = {"showgrid": False, "fixedrange": True}
    fig.update_xaxes(**named_ticks(columns, 16), **still, range=[-0.5, len(columns) - 0.5])
    return fig.update_yaxes(**named_ticks(rows, 16), **still, range=[-0.5, len(rows) - 0.5])
