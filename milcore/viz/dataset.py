"""What a data set looks like before any training."""

import numpy as np
import plotly.graph_objects as go

from milcore.data.dataset import Dataset
from milcore.viz.style import ACCENT, class_colour, escape_label, figure, named_ticks


def class_balance(data: Dataset) -> go.Figure:
    counts = data.membership.sum(axis=0)
    fig = figure("Bags per class", height=240, yaxis_title="Bags")
    fig.add_bar(
        y=counts,
        text=counts,
        marker_color=[class_colour(k) for k in range(len(counts))],
        hovertext=[escape_label(name) for name in data.class_names],
        hoverinfo="text+y",
    )
    return fig.update_xaxes(**named_ticks(data.class_names, 16))


def bag_sizes(data: Dataset) -> go.Figure:
    sizes = data.sizes
    fig = figure("Bag sizes", height=240, xaxis_title="Instances in a bag", yaxis_title="Bags")
    width = int(np.ptp(sizes)) // 40 + 1
    bins = {"start": sizes.min() - 0.5, "size": width}
    fig.add_histogram(x=sizes, xbins=bins, marker_color=ACCENT)
    if np.ptp(sizes) < 8:  # or a few bars would fill the chart
        fig.update_xaxes(dtick=1, range=[max(0, sizes.min() - 3) + 0.4, sizes.max() + 2.6])
    return fig.update_layout(bargap=0.08)
