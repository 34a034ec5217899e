"""What surrounds every page: navigation, the sidebar, and a last guard against failure."""

import logging
import os
from functools import cache
from threading import Timer
from typing import NamedTuple

import streamlit as st

from milcore.errors import DataError
from milcore.evaluation.projection import warm_up
from milcore.evaluation.run import Run
from milcore.paths import APP_ROOT
from milcore.ui.jobs import QUEUE
from milcore.ui.session import remember, workspace
from milcore.ui.sidebar import sidebar
from milcore.ui.status import job_status
from milcore.ui.text import md
from milcore.ui.training import current_run
from milcore.ui.web import FOLDER
from milcore.ui.workspace import Workspace


class Page(NamedTuple):
    """`method` is set for a page about one method. A page that `shows_run` reports on training."""

    title: str
    method: str | None = None
    shows_run: bool = True
    has_sidebar: bool = True


PAGES = {
    "overview": Page("Overview"),
    "data": Page("Data", shows_run=False),
    "regions": Page("Regions"),
    "metrics": Page("Metrics", "m3i"),
    "concepts": Page("Concepts", "milmpc"),
    "inspect": Page("Inspect"),
    "compare": Page("Compare", shows_run=False),
    "model": Page("Model"),
    "learn": Page("Learn", shows_run=False, has_sidebar=False),
}


def main() -> None:
    logo = str(FOLDER / "logo.svg")
    st.set_page_config("MIL Explorer", str(FOLDER / "icon.svg"), layout="wide")
    st.logo(logo, size="large")
    st.html(FOLDER / "app.css")
    pages = [
        st.Page(APP_ROOT / "pages" / f"{name}.py", title=page.title, default=name == "overview")
        for name, page in PAGES.items()
    ]
    chosen = st.navigation(pages, position="top")
    name = st.session_state.page = chosen.url_path or "overview"
    page, ws = PAGES[name], workspace()
    ws.collect_upload()
    if page.has_sidebar:
        with st.sidebar:
            remember(name)
            sidebar(ws, page.method)
            if name != "data":
                job_status("load", "Loading your data")
            if not page.shows_run:
                current_run(ws, ws.method, wait=False)
    _warm_umap_soon()
    st.session_state.inside_shell = True
    try:
        chosen.run()
    except DataError as error:
        st.error(md(error))
    except Exception:
        if st.get_option("client.showErrorDetails") == "full":
            raise
        logging.getLogger(__name__).exception("The %s page failed", name)
        st.error("This page could not be drawn. Your data and results are kept; try another page.")


def enter() -> Workspace:
    """Every page starts with this.

    On a cold server Streamlit runs a deep-linked file in pages/ without app.py. The page then
    runs the shell itself, which runs the page.
    """
    if not st.session_state.pop("inside_shell", False):
        main()
        st.stop()
    return workspace()


def require_run(ws: Workspace) -> Run:
    """The run that this page is about. Without one, the page ends with the way to get it."""
    with st.container():  # holds its place, so that a notice does not remount what follows
        run = current_run(ws, PAGES[st.session_state.page].method or ws.method)
    if run is None:
        st.stop()
    return run


@cache
def _warm_umap_soon() -> None:
    """Once per server, and after the first picture. MILCORE_WARM_UP=0 leaves it to first use."""
    if os.environ.get("MILCORE_WARM_UP") != "0":
        timer = Timer(3, QUEUE.submit, (("warm up",), warm_up, "server", "umap"))
        timer.daemon = True
        timer.start()
