"""The two ways to other data: the upload form, and the catalogue of samples."""

import streamlit as st

from milcore.data.files.sources import source_name
from milcore.data.formats import FORMATS
from milcore.data.samples import SAMPLES, example_files
from milcore.errors import DataError
from milcore.library.entries import DataEntry
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, navigate, session
from milcore.ui.upload.files import choose_files
from milcore.ui.upload.loading import loading_form
from milcore.ui.widgets.text import md

_EXAMPLES = "Example files, which show how an upload should look"


def upload_form(visible: bool) -> None:
    """Offer to add a data set, or a saved model, to the library."""
    if chosen := st.session_state.get("upload reopened"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"How to read **{md(source_name(chosen.source))}**", width="content")
            st.button(
                "Choose other files", on_click=st.session_state.pop, args=("upload reopened",)
            )
        loading_form("upload", chosen, _first_page, visible)
        return
    try:
        chosen = choose_files("upload", "A table, pictures, text, slide features or a saved model")
    except DataError as error:
        st.error(md(error))
        return
    loading_form("upload", chosen, _first_page, visible)
    if chosen is None:
        _help()


def _first_page(entry: DataEntry) -> PageAddress:
    """Go to the first result, or else to whatever there is to see."""
    page = "overview" if entry.classes else "data"
    return PageAddress.of(entry, page if entry.bags else "model")


def _help() -> None:
    st.markdown(
        "- **Tables** (CSV, TSV, XLSX, Parquet): one row per instance, with the columns `bag`, "
        "`label` and the features.\n"
        "- **Pictures**: one folder per class, or a table that labels each picture. A folder of "
        "crops or tiles can also be one bag.\n"
        "- **Text**: a table with a `text` column, or one folder of `.txt` files per class.\n"
        f"- **The field's formats**: KEEL, UCI, MILL, {', '.join(f.name for f in FORMATS)}.\n"
        "- **Cohorts**: a slide pipeline's output folder, and its label tables.\n\n"
        "Each upload becomes a new data set in your library, and replaces nothing."
    )
    examples = st.expander(_EXAMPLES, on_change="rerun", key="examples")
    if examples.open:
        for name, (description, content) in example_files().items():
            with examples.container(horizontal=True, vertical_alignment="center"):
                st.download_button(name, content, name, on_click="ignore", width=210)
                st.markdown(description)


def samples() -> None:
    names = list(SAMPLES)
    addresses = {one.id: one.name for one in session().visitor.sources() if one.sample}
    for first in range(0, len(names), 3):
        for name, column in zip(names[first:], st.columns(3), strict=False):
            sample, link_name = SAMPLES[name], addresses.get(name, name)
            with column.container(border=True, height="stretch"):
                badge = " :orange-badge[synthetic]" if sample.synthetic else ""
                st.markdown(f"**{md(sample.title)}**{badge}  \n{md(sample.description)}")
                st.caption(md(sample.credit))
                if not sample.available:
                    st.caption('To add it, run `pip install ".[samples]"` in the project folder.')
                st.space("stretch")
                st.button(
                    "In use" if link_name == address()["data"] else "Use",
                    key=f"use {name}",
                    disabled=link_name == address()["data"] or not sample.available,
                    on_click=navigate,
                    args=(PageAddress("overview", {"data": link_name}),),
                )
