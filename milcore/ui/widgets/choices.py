"""A page's own choices, such as the class on show. Each has a name in the address.

A value that the data or the method does not offer gives way to the usual one.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import Any, TypeVar

import streamlit as st

from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.session import address, set_query

T = TypeVar("T")


def pick(
    widget: Callable[..., Any],
    name: str,
    label: str,
    options: Mapping[str, str],
    default: str | None = None,
    resets: Sequence[str] = (),
    **extras: Any,
) -> str:
    """Draw a widget whose `options` map values to titles. A change clears the names in `resets`."""
    default = default if default is not None and default in options else next(iter(options))
    value = address()[name] if name in address().query and address()[name] in options else default
    extras |= {"options": list(options), "format_func": lambda option: options.get(option, "")}
    controlled(widget, label, value, _store(name, resets), f"{address().page} {name}", **extras)
    return value


segmented = partial(pick, partial(st.segmented_control, required=True))  # its titles are Markdown
selectbox = partial(pick, st.selectbox)


def pick_class(
    names: Sequence[str],
    name: str,
    label: str,
    among: Sequence[int],
    default: int | None = None,
    every: str = "",
    **extras: Any,
) -> int | None:
    """Offer classes, and return the index. `every` titles one more option, which gives None."""
    options = ({"": every} if every else {}) | {names[k]: names[k] for k in among}
    first = None if default is None else names[default]
    chosen = selectbox(name, label, options, first, **{"width": 170, **extras})
    return names.index(chosen) if chosen else None


def toggle(name: str, label: str, default: bool = False, **extras: Any) -> bool:
    value = {"0": False, "1": True}.get(address()[name], default)
    store = _store(name)
    key = f"{address().page} {name} {default}"  # or one switch would inherit another's default
    controlled(st.toggle, label, value, lambda on: store(int(on)), key, **extras)
    return value


def integer_input(name: str, label: str, default: int, least: int, most: int, **extras: Any) -> int:
    value = next((n for n in address().numbers(name, most + 1) if n >= least), default)
    extras |= {"min_value": least, "max_value": most}
    controlled(st.number_input, label, value, _store(name), f"{address().page} {name}", **extras)
    return value


def paginate(items: Sequence[T], size: int, name: str = "page") -> Sequence[T]:
    """Return the items of the chosen page, and draw a pager if there is more than one."""
    pages = ceil(len(items) / size)
    page = next((n for n in address().numbers(name, pages + 1) if n), 1)
    if pages > 1:
        controlled(
            st.pagination, pages, page, _store(name), f"{address().page} {name} {pages}", width=330
        )
    return items[(page - 1) * size : page * size]


def _store(name: str, resets: Sequence[str] = ()) -> Callable[[Any], None]:
    return lambda value: set_query(dict.fromkeys(resets), **{name: value})


def tabs(titles: Mapping[str, str], name: str = "tab") -> dict[str, Any]:
    """Draw tabs, and return their containers by name. The one on show has `open` set."""
    key, names = f"{address().page} {name}", {title: each for each, title in titles.items()}
    st.session_state[key] = titles.get(address()[name], next(iter(names)))

    def changed() -> None:
        set_query({name: names[st.session_state[key]]})

    return dict(zip(titles, st.tabs(list(names), key=key, on_change=changed), strict=True))
