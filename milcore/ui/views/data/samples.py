"""The catalogue of samples."""

import streamlit as st

from milcore.data.samples import SAMPLES
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, go, session
from milcore.ui.widgets.text import md


def catalogue() -> None:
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
                    on_click=go,
                    args=(PageAddress("overview", {"data": link_name}),),
                )
