"""Other labels for the same bags, and columns that were left out of the features."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import streamlit as st

from milcore.data.dataset import Dataset
from milcore.data.labels.classes import Candidate
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.library.entries import DataEntry
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, leave
from milcore.ui.widgets.text import link, md


def candidates_table(candidates: Sequence[Candidate]) -> None:
    table = {
        "Column": [one.name for one in candidates],
        "Bags per class": [
            listed((f"{name}: {count:,}" for name, count in one.counts.items()), 6)
            for one in candidates
        ],
        "Blank": [one.blanks for one in candidates],
    }
    st.dataframe(
        pd.DataFrame(table), hide_index=True, height="content" if len(candidates) < 8 else 270
    )


def show(context: PageContext) -> None:
    data, source, library = context.data, context.source, context.visitor.library
    if data.unlabelled:
        there = link("predict them", address().to("model", new="unlabelled"))
        count = counted(len(data.unlabelled), "bag")
        st.markdown(f"Training leaves out {count}; {there}.")
    if data.left_out_names:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("Left out of the features:", width="content")
            for name in data.left_out_names[:8]:
                if st.button(f"Put {md(name)} back", help="Makes a second data set that has it."):
                    title = f"{source.title[:40]} with {name[:20]}"
                    open_derived(context, data.with_feature(name), title)
    if not (others := [one for one in data.candidates if one.name != data.outcome]):
        return
    with st.expander(f"Label the bags by another column ({len(others)} could be the outcome)"):
        candidates_table(others)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Outcome", [one.name for one in others], width=300)
            if st.button(
                "Use this outcome", help="Makes a second data set from the same features."
            ):
                if source.kind == "own":
                    _open(partial(library.with_outcome, source.id, name))
                else:
                    title = f"{source.title[:40]}-{name[:20]}"
                    open_derived(context, data.with_outcome(name), title)


def open_derived(context: PageContext, data: Dataset, name: str, page: str = "data") -> None:
    """Add `data`, which was made from the current data set, to the library, and go to it."""
    _open(partial(context.visitor.derive, context.source, data, name), page)


def _open(add: Callable[[], DataEntry], page: str = "data") -> None:
    try:
        entry = add()
    except DataError as error:
        st.error(md(error))
    else:
        leave(PageAddress.of(entry, page))
