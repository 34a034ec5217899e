"""Bags without pictures: one row per bag and one square per instance."""

import numpy as np
import plotly.graph_objects as go

from milcore.evaluation.run import Mark, Quantity, Run
from milcore.viz.scale import scale_of
from milcore.viz.style import NEUTRAL, figure, named_ticks, plain

MOST_SQUARES = 30


def bag_rows(
    run: Run, quantity: Quantity, rows: list[tuple[int, int]]
) -> tuple[go.Figure, list[Mark]]:
    """The figure for these (bag, class) rows, and the instance behind each point of its trace.

    Each row runs from its leading instance down. A long bag shows the two ends of that order.
    """
    data, scale = run.data, scale_of(run, quantity)
    marks, xs, ys, hovers, labels = [], [], [], [], []
    tables = run.values(quantity, [i for i, _ in rows])
    for row, ((i, k), table) in enumerate(zip(rows, tables, strict=True)):
        values = table[:, k]
        order = np.argsort(values if quantity == "concept" else -values, kind="stable")
        skipped = max(0, len(order) - MOST_SQUARES)
        if skipped:
            order = np.delete(order, np.arange(skipped) + MOST_SQUARES - 5)
        for column, j in enumerate(order.tolist()):
            marks.append(Mark(i, j, float(values[j])))
            xs.append(column + 1)
            ys.append(row)
            value = "none" if np.isnan(values[j]) else f"{values[j]:.3g}"
            hovers.append(
                f"Bag {plain(data.bag_ids[i])}, instance {plain(data.instance_name(i, j))}"
                f"<br>{scale.title} for {plain(data.class_names[k])}: {value}"
            )
        wrong = "" if run.right[i] or run.trained_on[i] else " ✗"
        size = f" ({len(values)} instances)" if skipped else ""
        labels.append(f"{data.bag_ids[i][-22:]}{size} · {run.names(run.truth[i])[:20]}{wrong}")
    fig = figure(height=70 + 22 * len(rows), showlegend=False, dragmode=False)
    shown = np.array([mark.value for mark in marks])
    marker = {"symbol": "square", "size": 16, "line": {"width": 0.5, "color": NEUTRAL}}
    fig.add_scatter(  # an instance without a value is an empty square
        x=xs,
        y=ys,
        mode="markers",
        hovertext=hovers,
        hoverinfo="text",
        marker=marker | scale.marker() | {"color": np.nan_to_num(shown, nan=scale.low)},
        marker_symbol=np.where(np.isnan(shown), "x-thin", "square"),
    )
    fig.update_traces(marker_colorbar={"lenmode": "pixels", "len": 160, "y": 1, "yanchor": "top"})
    fig.update_xaxes(title="Instances, from the leading one down", side="top", showgrid=False)
    fig.update_xaxes(range=[0.3, max([*xs, 12]) + 0.7], showticklabels=False)
    fig.update_yaxes(**named_ticks(labels, 56), range=[len(rows) - 0.4, -0.6], showgrid=False)
    return fig, marks
