"""Plotly figures on a page. Each can be saved as SVG, or as a figure for a talk."""

import re
from base64 import b64decode, b64encode
from html import unescape
from io import BytesIO
from secrets import token_hex
from time import sleep
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from PIL import Image

from milcore.export.sheet import chart_png
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, session
from milcore.ui.web import component

_slide_png = component("slide_png")
_TO_PAINT = 0.25  # seconds that a browser needs to paint a gallery
_MOST_PIXELS = 8_000_000  # of a chart from the browser: about five slides, one below the other


def chart(figure: go.Figure, key: str, title: str = "", about: str = "") -> None:
    """Show a figure, which its buttons save under the name `key`.

    Args:
        title: In a figure for a talk, in place of the figure's own. It is plain text.
        about: There too, in place of the settings of the run on show.
    """
    st.plotly_chart(_with_export_names(figure, key, title, about), key=key, config=_config(key))


def selectable_chart(
    figure: go.Figure, key: str, title: str = "", about: str = ""
) -> list[tuple[int, int]]:
    """Show a figure as `chart` does, and return each selected (trace, point)."""
    event: Any = st.plotly_chart(
        _with_export_names(figure, key, title, about),
        key=key,
        config=_config(key),
        on_select="rerun",
        selection_mode="points",
    )
    return [(p["curve_number"], p["point_index"]) for p in event.selection.points]


def pictures_first() -> None:
    """Let the browser paint a new page so far, since it paints nothing while Plotly draws."""
    if session().just_arrived:
        sleep(_TO_PAINT)


def caption_charts(context: PageContext | None) -> None:
    """Let the browser ask for any of the page's charts as a figure for a talk."""
    subject = [context.source.title] if context else []
    subject += [f"{name} {address()[name]}" for name in ("bag", "class") if address()[name]]
    settings = context.title(context.current_run) if context and context.current_run else ""
    _answer_browser(subject, settings)


@st.fragment
def _answer_browser(subject: list[str], settings: str) -> None:
    """Lay out the chart that the browser has just sent, if any, and send the sheet back."""
    sheet = None
    if asked := (st.session_state.get("figures for a talk") or {}).get("chart"):
        drawn = Image.open(BytesIO(b64decode(asked["png"].partition(",")[2])), formats=["PNG"])
        if drawn.width * drawn.height > _MOST_PIXELS:
            st.toast("This chart is too tall for a slide. Save it as SVG.")
        else:
            notes = [" · ".join(filter(None, [*subject, asked["about"] or settings]))]
            png = chart_png(drawn, asked["title"], notes, "; ".join(asked["credits"]))
            address = "data:image/png;base64," + b64encode(png).decode()
            sheet = {"id": token_hex(8), "name": f"{asked['name']}.png", "png": address}
    _slide_png(data={"sheet": sheet}, key="figures for a talk", on_chart_change=lambda: None)


def _with_export_names(figure: go.Figure, key: str, title: str, about: str) -> go.Figure:
    own = unescape(re.sub("<[^>]*>", " ", figure.layout.title.text or ""))
    title = title or own or key.replace("-", " ").capitalize()
    figure.layout.meta = {"name": key, "title": title, "about": about}
    return figure


def _config(name: str) -> dict[str, Any]:
    return {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": name}}
