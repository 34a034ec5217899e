"""Plotly figures on a page."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st


def chart(figure: go.Figure, key: str) -> None:
    """Show a figure. The camera button in its corner saves it as SVG, under the name `key`."""
    st.plotly_chart(figure, key=key, config=_config(key))


def selectable_chart(figure: go.Figure, key: str, lasso: bool = False) -> list[tuple[int, int]]:
    """As `chart`, and return the (trace, point) of each selected marker or bar."""
    modes: Any = ("lasso", "box") if lasso else ("points",)
    event: Any = st.plotly_chart(
        figure, key=key, config=_config(key), on_select="rerun", selection_mode=modes
    )
    return [(p["curve_number"], p["point_index"]) for p in event.selection.points]


def _config(name: str) -> dict[str, Any]:
    return {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": name}}
