"""Saying that slides are missing, and asking for the folder in which they lie now."""

from pathlib import Path

import streamlit as st

from milcore.data.files.sources import resolve_under
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.library.slides import find_slides, slides_of
from milcore.library.visitor import Visitor
from milcore.ui.page_context import PageContext
from milcore.ui.widgets.text import md


def locate_slides(context: PageContext) -> None:
    """Offer to find the slides that have moved or were never given."""
    source, slides = context.source, slides_of(context.data)
    lost = [bag for bag, tiles in slides.items() if tiles.slide and tiles.slide.fault]
    without = sum(tiles.slide is None for tiles in slides.values())
    if outcome := st.session_state.pop("slides located", None):
        outcome[0](md(outcome[1]))
    if lost:
        st.warning(
            f"{counted(len(lost), 'slide')} cannot be opened, so only thumbnails are shown: "
            f"{md(listed(lost))}. The files have been moved, replaced or deleted."
        )
    if source.kind != "own" or not (lost or without):
        return
    visitor, root = context.visitor, context.visitor.libraries.data_dir
    if not (root or _may_name_any_folder(visitor)):
        if lost:
            st.caption("To give their new place, the server must be started with `--data-dir`.")
        return
    title = "Give the slides' new place" if lost else "Attach the whole slides, to zoom into them"
    with st.expander(title, expanded=bool(lost)), st.form("slides folder", border=False):
        st.text_input(
            "The slides' folder on the server",
            key="slides folder path",
            placeholder="/data/slides" if _may_name_any_folder(visitor) else "slides/batch-1",
            help="Its subfolders are searched too. Each slide must have the name of its bag.",
        )
        st.form_submit_button("Find the slides", on_click=_find, args=(context,))


def _may_name_any_folder(visitor: Visitor) -> bool:
    """Tell whether this is the owner, on a server that no other machine can reach."""
    return visitor.is_owner and not visitor.libraries.hosted


def _find(context: PageContext) -> None:
    visitor, typed = context.visitor, st.session_state["slides folder path"].strip().strip('"')
    root = visitor.libraries.data_dir
    try:
        if root and not _may_name_any_folder(visitor):
            folder = resolve_under(root, typed)
        else:
            folder = (root or Path.cwd()) / Path(typed).expanduser()
        if not (typed and folder.is_dir()):
            raise DataError(f"There is no folder {typed} on the server. Check the path.")
        found, misfits = find_slides(context.data, folder)
        if found:
            visitor.library.set_slides(context.source.id, found)
    except (DataError, OSError, RuntimeError, ValueError) as error:  # of a path that cannot be
        st.session_state["slides located"] = st.error, str(error)
        return
    words = f"Found {counted(len(found), 'slide')} in {typed}."
    if misfits:
        words += f" For {listed(misfits)}, no file of that name is the right slide, or several are."
    st.session_state["slides located"] = st.success if found and not misfits else st.warning, words
