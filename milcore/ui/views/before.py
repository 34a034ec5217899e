"""The run before, or the pinned one, beside the run on show: what moved, in one sentence."""

import streamlit as st

from milcore.evaluation.inspection.difference import Difference
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address, change
from milcore.ui.widgets.text import md


def difference_of(
    context: PageContext, shown: KeyedRun, same_method: bool = False
) -> Difference | None:
    """Compare the run on show with the one before, or return None if there is none."""
    before = context.before
    if before is None or before.key == shown.key:
        return None
    if same_method and before.run.method is not shown.run.method:
        return None
    return Difference(before.run, shown.run)


def what_moved(difference: Difference | None, k: int | None = None) -> None:
    """Say what changed. The place is kept even if nothing did, so what follows is not redrawn."""
    with st.container():
        if difference is None:
            return
        pinned = bool(address()["pinned"])
        with st.container(
            horizontal=True, wrap=False, vertical_alignment="center", key="what_moved"
        ):
            against = "Against the pinned run" if pinned else "Against the run before"
            st.markdown(f"**{against}.** {md(difference.sentence(k))}", width="stretch")
            st.button(
                "Unpin" if pinned else "Pin",
                icon=":material/keep:",
                type="tertiary",
                help="A pinned run stays the one to compare with, whatever you change next.",
                on_click=change,
                kwargs={"pinned": None if pinned else 1},
            )
            closed = {"before": None, "pinned": None}
            st.button("Close", type="tertiary", on_click=change, kwargs=closed)
