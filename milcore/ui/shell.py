"""What surrounds every page: navigation, the sidebar, and a last guard against failure."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from milcore.errors import DataError
from milcore.paths import APP_ROOT
from milcore.ui import sidebar
from milcore.ui.ahead import stand_by, work_ahead
from milcore.ui.bench import ABOUT_ONE_METHOD, Bench, Shown
from milcore.ui.charts import caption_charts
from milcore.ui.links import resolve_address
from milcore.ui.tab import screen, tab
from milcore.ui.text import link, md
from milcore.ui.web import FOLDER

PAGES = {
    "overview": "Overview",
    "data": "Data",
    "regions": "Regions",
    "metrics": "Metrics",
    "concepts": "Concepts",
    "inspect": "Inspect",
    "compare": "Compare",
    "model": "Model",
    "learn": "Learn",
}


class PageEnd(Exception):
    """The page has nothing more to show. Unlike `st.stop`, this lets the shell finish."""


def main() -> None:
    stand_by()
    st.set_page_config("MIL Explorer", str(FOLDER / "icon.svg"), layout="wide")
    st.logo(str(FOLDER / "logo.svg"), size="large")
    st.html(FOLDER / "app.css")
    pages = [
        st.Page(APP_ROOT / "pages" / f"{name}.py", title=title, default=name == "overview")
        for name, title in PAGES.items()
    ]
    chosen, here = st.navigation(pages, position="top"), tab()
    here.arrive(name := chosen.url_path or "overview")
    address, notice = st.container(key="address"), st.container(key="notice")
    bench = None
    with notice, _guarded(name):
        bench = None if name == "learn" else resolve_address()
    with address:
        here.publish(list(PAGES))
    if name != "learn":
        with st.sidebar, _guarded(name):
            sidebar.controls(here.visitor, bench, name in ABOUT_ONE_METHOD)
    st.session_state.entered = bench
    with _guarded(name):
        chosen.run()
    with address:
        caption_charts(bench)
    if name != "learn":
        with st.sidebar, _guarded(name):
            sidebar.results(bench)
    here.finish()
    work_ahead(bench)


def enter() -> Bench | None:
    """Every page starts with this, or with `enter_with_data`.

    On a cold server Streamlit runs a deep-linked file in pages/ without app.py. The page then
    runs the shell itself, which runs the page.
    """
    if "entered" not in st.session_state:
        main()
        st.stop()
    return st.session_state.pop("entered")


def enter_with_data() -> Bench:
    """Without bags to train on, the page ends by saying so."""
    if (bench := enter()) is None:
        raise PageEnd
    if bench.source.predicts_only:
        model = link("Model page", screen().to("model"))
        st.info(f"{md(bench.source.title)} has no bags, so it can only predict, on the {model}.")
        raise PageEnd
    if bench.data.y is None:
        model = link("Model page", screen().to("model"))
        st.info(f"{md(bench.source.title)} has no labels. Its predictions are on the {model}.")
        raise PageEnd
    return bench


def require_run(bench: Bench) -> Shown:
    """The run that this page is about. Without one, the page ends with the way to get it."""
    with st.container():  # holds its place, so that a notice does not remount what follows
        shown = bench.on_show = bench.need()
    if shown is None:
        raise PageEnd
    return shown


@contextmanager
def _guarded(page: str) -> Iterator[None]:
    try:
        yield
    except PageEnd:
        pass
    except DataError as error:
        st.error(md(error))
    except Exception:
        if st.get_option("client.showErrorDetails") == "full":
            raise
        logging.getLogger(__name__).exception("The %s page failed", page)
        st.error("This page could not be drawn. Your data and results are kept; try another page.")
