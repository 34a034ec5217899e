"""Plotly figures on a page."""

from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st


class Selection(NamedTuple):
    """(trace, point) pairs. `dragged` tells a lasso or a box from a click."""

    points: list[tuple[int, int]]
    dragged: bool


def chart(figure: go.Figure, key: str) -> None:
    """Show a figure. The camera button in its corner saves it as SVG, under the name `key`."""
    st.plotly_chart(figure, key=key, config=_config(key))


def selectable_chart(figure: go.Figure, key: str, lasso: bool = False) -> Selection:
    """As `chart`, and return the markers or bars that are selected."""
    modes: Any = ("lasso", "box") if lasso else ("points",)
    event: Any = st.plotly_chart(
        figure, key=key, config=_config(key), on_select="rerun", selection_mode=modes
    )
    points = [(p["curve_number"], p["point_index"]) for p in event.selection.points]
    return Selection(points, bool(event.selection.lasso or event.selection.box))


def _config(name: str) -> dict[str, Any]:
    return {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": name}}
