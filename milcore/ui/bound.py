"""Widgets whose value lives in the workspace, where a link, a button or a click may change it."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def bound(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    store: Callable[[Any], object],
    key: str,
    **extras: Any,
) -> None:
    """Show `value`, whatever changed it, and pass the user's choice to `store`.

    Session state reaches the browser with one run only. A widget that is first drawn by a later
    run takes its default and reports that as the user's choice, so `value` is the default too.
    """
    if st.session_state.get(key, value) != value:
        st.session_state[key] = value
    elif (kind := getattr(widget, "func", widget).__name__) in ("selectbox", "radio"):
        extras["index"] = list(extras["options"]).index(value)
    else:
        extras["default" if kind in ("pills", "segmented_control") else "value"] = value
    widget(label, key=key, on_change=lambda: store(st.session_state[key]), **extras)
