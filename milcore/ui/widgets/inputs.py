"""Controls whose choice goes to a function. Those of `choices.py` store theirs in the address."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import streamlit as st

from milcore.ui.adapter.url_widgets import controlled

T = TypeVar("T")


def segmented_control(*arguments: Any, **extras: Any) -> Any:
    """Draw a row of buttons, of which one is always chosen."""
    return st.segmented_control(*arguments, required=True, **extras)


def select(
    label: str,
    titles: Mapping[T, str],
    value: T,
    store: Callable[[T], object],
    key: str = "",
    widget: Callable[..., Any] | None = None,
    **extras: Any,
) -> None:
    """Offer the keys of `titles`, with `value` chosen, and pass a new choice to `store`."""
    extras |= {"options": list(titles), "format_func": lambda option: titles.get(option, "")}
    controlled(widget or st.selectbox, label, value, store, key or label, **extras)


def menu(
    label: str, titles: Mapping[T, str], act: Callable[[T], object], key: str, **extras: Any
) -> None:
    """Draw an empty select box, which passes a choice to `act` and is then empty again."""

    def chosen() -> None:
        choice, st.session_state[key] = st.session_state[key], None
        if choice in titles:
            act(choice)

    extras |= {"index": None, "format_func": lambda option: titles.get(option, "")}
    st.selectbox(label, list(titles), key=key, on_change=chosen, **extras)
