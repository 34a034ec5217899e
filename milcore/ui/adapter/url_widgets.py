"""Widgets whose value lives in the address, where a link, a button or a click may change it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

# The widgets whose first value is their argument `default`, and not `value` or `index`.
_WITH_DEFAULT = ("pills", "segmented_control", "pagination", "multiselect")


@dataclass
class _InBrowser:
    """The text of the value that a widget shows, and how often the widget has been replaced."""

    text: str
    version: int = 0


def controlled(
    widget: Callable[..., Any],
    label: str | int,
    value: Any,
    store: Callable[[Any], object],
    key: str,
    **extras: Any,
) -> None:
    """Draw a widget that shows `value`, whatever changed it, and passes a choice to `store`.

    When anything but the user's choice changes the value, the widget is replaced by one with a
    new key. Setting its session state would not do: Streamlit sends that with one run only, which
    the browser may miss. The widget would then report its old value as the user's choice.

    The browser knows a choice by its text. It may still report a text from earlier options, or
    repeat its last one as the widget goes away. Neither is a choice.
    """
    single = "options" in extras and not isinstance(value, list)
    text_of = extras.get("format_func", str) if single else str
    shown = st.session_state.setdefault(f"{key} in browser", _InBrowser(text_of(value)))
    if shown.text != text_of(value):
        shown.text = text_of(value)
        shown.version += 1
    key = f"{key} {shown.version}"
    if (kind := getattr(widget, "func", widget).__name__) in ("selectbox", "radio"):
        extras["index"] = list(extras["options"]).index(value)
    else:
        extras["default" if kind in _WITH_DEFAULT else "value"] = value

    def changed() -> None:
        chosen = st.session_state[key]
        if (not single or chosen in extras["options"]) and text_of(chosen) != shown.text:
            shown.text = text_of(chosen)
            store(chosen)

    widget(label, key=key, on_change=changed, **extras)
