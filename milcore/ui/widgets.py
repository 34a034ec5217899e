"""Controls that several pages share. They keep their value across page switches."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

import streamlit as st

from milcore.ui.workspace import Workspace

T = TypeVar("T")


def choose_class(
    ws: Workspace, key: str, label: str = "Class", among: Sequence[int] | None = None
) -> int:
    """A class index, at first the positive class's."""
    names = ws.data.class_names
    options = list(range(len(names)) if among is None else among)
    first = options.index(ws.settings.positive) if ws.settings.positive in options else 0
    return st.selectbox(
        label,
        options,
        first,
        format_func=names.__getitem__,
        key=f"{key} {ws.data_key} {options[first]}",
        persist_state="session",
        width=200,
    )


def choose(label: str, options: dict[T, str], key: str, help: str | None = None) -> T:
    """One of a few options, shown side by side. Their names are Markdown."""
    first = next(iter(options))
    chosen = st.segmented_control(
        label,
        list(options),
        default=first,
        required=True,
        format_func=options.__getitem__,
        key=key,
        help=help,
        persist_state="session",
    )
    return first if chosen is None else chosen


def one_page(items: Sequence[T], size: int, key: str) -> Sequence[T]:
    """The items of the chosen page, under a pager if there is more than one."""
    pages = ceil(len(items) / size)
    page = st.pagination(pages, key=f"{key} {pages}", persist_state="session") if pages > 1 else 1
    return items[(page - 1) * size : page * size]
