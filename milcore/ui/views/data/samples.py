"""The catalogue of samples."""

import streamlit as st

from milcore.data.samples import SAMPLES
from milcore.ui.screen import Screen
from milcore.ui.tab import go, screen, tab
from milcore.ui.text import md


def catalogue() -> None:
    names = list(SAMPLES)
    addresses = {one.id: one.name for one in tab().visitor.sources() if one.sample}
    for first in range(0, len(names), 3):
        for name, column in zip(names[first:], st.columns(3), strict=False):
            sample, address = SAMPLES[name], addresses.get(name, name)
            with column.container(border=True, height="stretch"):
                badge = " :orange-badge[synthetic]" if sample.synthetic else ""
                st.markdown(f"**{md(sample.title)}**{badge}  \n{md(sample.description)}")
                st.caption(md(sample.credit))
                if not sample.available:
                    st.caption('To add it, run `pip install ".[samples]"` in the project folder.')
                st.button(
                    "In use" if address == screen()["data"] else "Use",
                    key=f"use {name}",
                    disabled=address == screen()["data"] or not sample.available,
                    on_click=go,
                    args=(Screen("data", {"data": address}),),
                )
