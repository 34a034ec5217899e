"""Widgets whose value lives in the address, where a link, a button or a click may change it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import streamlit as st

# The widgets whose first value is their argument `default`, and not `value` or `index`.
_WITH_DEFAULT = ("pills", "segmented_control", "pagination", "multiselect")
_in_popover = ContextVar("in_popover", default=False)


@contextmanager
def popover(label: str, **extras: Any) -> Iterator[None]:
    """Open a popover for `controlled` widgets.

    A closed popover misses a change of session state, and its widgets later report their old
    values as the user's choice. So they get new keys when something else changes their values.
    """
    token = _in_popover.set(True)
    try:
        with st.popover(label, **extras):
            yield
    finally:
        _in_popover.reset(token)


def controlled(
    widget: Callable[..., Any],
    label: str | int,
    value: Any,
    store: Callable[[Any], object],
    key: str,
    renew: bool = False,
    **extras: Any,
) -> None:
    """Draw a widget that shows `value`, whatever changed it, and passes a choice to `store`.

    Session state reaches the browser with one run only. A widget that is first drawn by a later
    run takes its default and reports that as the user's choice, so `value` is the default too.

    The browser knows a choice by its text, and is told when that changes. It may still report a
    text from earlier options, or repeat its last one as the widget goes away. Neither is a choice.

    With `renew`, a change from elsewhere replaces the widget, so that it cannot miss that change.
    """
    state, held = st.session_state, f"{key} text"
    single = "options" in extras and not isinstance(value, list)
    text_of = extras.get("format_func", str) if single else str
    if renew or _in_popover.get():
        changes = state.get(f"{key} changes", 0) + (state.get(held) != text_of(value))
        state[f"{key} changes"], key = changes, f"{key} {changes}"
    if key in state and (state[key] != value or state.get(held) != text_of(value)):
        state[key] = value
    elif (kind := getattr(widget, "func", widget).__name__) in ("selectbox", "radio"):
        extras["index"] = list(extras["options"]).index(value)
    else:
        extras["default" if kind in _WITH_DEFAULT else "value"] = value
    state[held] = text_of(value)

    def changed() -> None:
        chosen = state[key]
        if (not single or chosen in extras["options"]) and text_of(chosen) != state[held]:
            state[held] = text_of(chosen)
            store(chosen)

    widget(label, key=key, on_change=changed, **extras)
