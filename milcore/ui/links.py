"""Every mark leads to its instance on the Inspect page."""

from typing import NamedTuple, NoReturn

import streamlit as st

from milcore.ui.session import workspace


class Focus(NamedTuple):
    """What Inspect should open on, kept in the workspace under "focus"."""

    data_key: str
    bag: int
    instance: int | None = None
    k: int | None = None  # the class that the mark was about
    origin: str | None = None  # the page to go back to
    among: tuple[int, ...] | None = None  # the bags to step through, if not all
    new: bool = False  # whether `bag` counts among the new bags of the Model page
    off: frozenset[int] = frozenset()  # the instances that are switched off
    previous: "Focus | None" = None  # the bag whose explanation led here


def open_instance(
    bag: int,
    instance: int | None = None,
    k: int | None = None,
    method: str | None = None,
    among: tuple[int, ...] | None = None,
    new: bool = False,
) -> NoReturn:
    ws = workspace()
    ws.method = method or ws.method
    origin = st.session_state.get("page")
    ws.kept["focus"] = Focus(ws.data_key, bag, instance, k, origin, among, new)
    st.switch_page("pages/inspect.py")
