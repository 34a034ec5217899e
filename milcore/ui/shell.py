"""What surrounds every page: navigation, the sidebar, and a last guard against failure."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import streamlit as st

from milcore.errors import DataError
from milcore.method_views import method_pages
from milcore.paths import APP_ROOT
from milcore.ui import sidebar
from milcore.ui.links import resolve_address
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.prefetch import pause_prefetch, prefetch_after_page
from milcore.ui.session import address, session
from milcore.ui.web import FOLDER, stylesheet
from milcore.ui.widgets.charts import caption_charts
from milcore.ui.widgets.text import link, md

PAGES = {
    "overview": "Overview",
    "data": "Data",
    "regions": "Regions",
    **{name: name.capitalize() for name in method_pages()},
    "inspect": "Inspect",
    "compare": "Compare",
    "model": "Model",
    "learn": "Learn",
}


class PageEnd(Exception):
    """The page has nothing more to show. Unlike `st.stop`, this lets the shell finish."""


def main() -> None:
    """Run the script once: resolve the address, then draw the sidebar and the chosen page."""
    pause_prefetch()
    st.set_page_config("MIL Explorer", str(FOLDER / "icon.svg"), layout="wide")
    st.logo(str(FOLDER / "logo.svg"), size="large")
    stylesheet("app")
    pages = [
        st.Page(APP_ROOT / "pages" / f"{name}.py", title=title, default=name == "overview")
        for name, title in PAGES.items()
    ]
    chosen, here = st.navigation(pages, position="top"), session()
    here.arrive(name := chosen.url_path or "overview")
    address_slot, notice = st.container(key="address"), st.container(key="notice")
    context = None
    with notice, _showing_errors(name):
        context = None if name == "learn" else resolve_address()
    with address_slot:
        here.publish(list(PAGES))
    if name != "learn":
        with st.sidebar, _showing_errors(name):
            sidebar.controls(here.visitor, context, name in method_pages())
    st.session_state.entered = context
    with _showing_errors(name), ExitStack() as waiting:
        if context and context.source.is_large:  # drawing alone may then take seconds
            with notice:
                waiting.enter_context(st.spinner("Drawing the page", show_time=True))
        chosen.run()
    with address_slot:
        caption_charts(context)
    if name != "learn":
        with st.sidebar, _showing_errors(name):
            sidebar.results(context)
    here.finish()
    prefetch_after_page(context)


def enter() -> PageContext | None:
    """Return the page's context. Every page starts with this, or with `enter_with_data`.

    On a cold server Streamlit runs a deep-linked file in pages/ without app.py. The page then
    runs the shell itself, which runs the page.
    """
    if "entered" not in st.session_state:
        main()
        st.stop()
    return st.session_state.pop("entered")


def enter_with_data() -> PageContext:
    """Return the page's context, or end the page if there are no labelled bags."""
    if (context := enter()) is None:
        raise PageEnd
    if not context.trainable:
        lack = "no labels. Its predictions are"
        if context.source.predicts_only:
            lack = "no bags, so it can only predict,"
        model = link("Model page", address().to("model"))
        st.info(f"{md(context.source.title)} has {lack} on the {model}.")
        raise PageEnd
    return context


def require_run(context: PageContext) -> KeyedRun:
    """Return the run that this page is about, or end the page with the way to get it."""
    with st.container():  # holds its place, so that a notice does not remount what follows
        shown = context.current_run = context.run_or_train()
    if shown is None:
        raise PageEnd
    return shown


@contextmanager
def _showing_errors(page: str) -> Iterator[None]:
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
