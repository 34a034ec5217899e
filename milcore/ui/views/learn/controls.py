"""The way from lesson to lesson, and each lesson's own controls."""

from functools import partial
from typing import Any

import streamlit as st

from milcore.lessons import CHAPTERS, LESSONS
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.views.learn import claims
from milcore.ui.views.learn.place import Place

_choice = partial(st.segmented_control, required=True)


def navigation(place: Place, at_claims: bool = False) -> None:
    """The chapters and the papers' claims, then Reset, Previous and Next."""
    labels = {
        group[0].name: f"**{n}** {title}" for n, (title, group) in enumerate(CHAPTERS.items(), 1)
    }
    labels[claims.NAME], names = f"**{len(labels) + 1}** Claims", [*LESSONS, claims.NAME]
    at = names.index(claims.NAME if at_claims else place.lesson.name)
    with st.container(horizontal=True, vertical_alignment="center"):
        _tabs("Lesson", labels, claims.NAME if at_claims else _chapter(place)[0], place)
        st.space("stretch")
        if not at_claims:
            st.button("Reset", icon=":material/restart_alt:", type="tertiary", on_click=place.reset)
        st.button("Previous", disabled=at == 0, on_click=place.open, args=(names[at - 1],))
        after = names[(at + 1) % len(names)]
        st.button("Next", type="primary", disabled=at_claims, on_click=place.open, args=(after,))


def cases(place: Place) -> None:
    """The screens of a chapter that has several."""
    if len(names := _chapter(place)) > 1:
        _tabs("Case", {name: name.capitalize() for name in names}, place.lesson.name, place)


def way_out(place: Place) -> None:
    """After the last lesson, the way on to the same settings on a whole data set."""
    if place.lesson.name == list(LESSONS)[-1]:
        label = "Now try C, the margin and nc on data"
        st.page_link("pages/overview.py", label=label, icon=":material/arrow_forward:")


def settings(place: Place) -> None:
    row = st.container(
        horizontal=True, vertical_alignment="center", gap="medium", key="lesson_controls"
    )
    for control in place.lesson.controls:
        clicked = control.name == place.lesson.picks  # the figure itself is that control
        if clicked or not control.needs.items() <= place.settings.items():
            continue
        widget: Any = {"switch": st.toggle, "choice": _choice}.get(control.kind, st.select_slider)
        choices = {"options": list(control.options), "format_func": control.options.get}
        with row:
            controlled(
                widget,
                control.label,
                place.settings[control.name],
                partial(place.change, control.name),
                f"learn {place.lesson.name} {control.name}",
                **({} if control.kind == "switch" else choices),
            )


def _chapter(place: Place) -> list[str]:
    names = ([lesson.name for lesson in group] for group in CHAPTERS.values())
    return next(group for group in names if place.lesson.name in group)


def _tabs(label: str, names: dict[str, str], value: str, place: Place) -> None:
    choices = {"options": list(names), "format_func": names.get, "label_visibility": "collapsed"}
    controlled(_choice, label, value, place.open, f"learn {label}", **choices)
