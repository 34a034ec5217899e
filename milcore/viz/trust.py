"""The trust checks as figures."""

import numpy as np
import plotly.graph_objects as go

from milcore.evaluation.trust import SHARES
from milcore.viz.style import ACCENT, NEUTRAL, figure


def removal_curve(falls: np.ndarray) -> go.Figure:
    """`Trust.falls` against the share of each bag that is removed."""
    fig = figure(height=230, yaxis_title="Fall in score", xaxis_title="Share of the bag removed")
    for row, name, line in (
        (falls[0], "most evidence first", {"color": ACCENT}),
        (falls[1], "at random", {"color": NEUTRAL, "dash": "dot"}),
    ):
        fig.add_scatter(x=[0, *SHARES], y=[0, *row], name=name, line=line, mode="lines+markers")
    return fig.update_xaxes(tickformat=".0%")
