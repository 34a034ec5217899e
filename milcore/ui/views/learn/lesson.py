"""The open lesson, the way to the others, its controls, and the player of its figure."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from milcore.lessons import CHAPTERS, LESSONS
from milcore.lessons.drawing import HEIGHT, WIDTH
from milcore.lessons.lesson import Lesson, LessonScreen, LessonSettings
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, navigate, session, set_query
from milcore.ui.views.learn import claims
from milcore.ui.views.regions import demonstration
from milcore.ui.web import component
from milcore.ui.widgets.inputs import segmented_control, select
from milcore.ui.widgets.text import link

_player = component("player")


@dataclass(frozen=True)
class OpenLesson:
    """The lesson and settings that the address names, and the frame to `start` on (-1: last)."""

    lesson: Lesson
    settings: LessonSettings
    start: int

    @classmethod
    def of(cls, here: PageAddress) -> "OpenLesson":
        lesson = LESSONS.get(here["lesson"], next(iter(LESSONS.values())))
        step = next(iter(here.numbers("step", 1000)), lesson.opens_at)
        return cls(lesson, lesson.read_query(here.query), -1 if here["step"] == "last" else step)

    def change(self, name: str, value: Any) -> None:
        """Take a value that one of the open lesson's controls offers, and show the result."""
        if any(name == each.name and value in each.options for each in self.lesson.controls):
            now = self.lesson.read_query(address().query) | {name: value}
            set_query(dict.fromkeys(now) | self.lesson.as_query(now), step="last")


def navigation(opened: OpenLesson, at_claims: bool = False) -> None:
    """Offer the chapters and the papers' claims, then Reset, Previous and Next."""
    labels = {
        group[0].name: f"**{n}** {title}" for n, (title, group) in enumerate(CHAPTERS.items(), 1)
    }
    labels[claims.NAME], names = f"**{len(labels) + 1}** Claims", [*LESSONS, claims.NAME]
    at = names.index(claims.NAME if at_claims else opened.lesson.name)
    with st.container(horizontal=True, vertical_alignment="center"):
        _tabs("Lesson", labels, claims.NAME if at_claims else _chapter(opened)[0])
        st.space("stretch")
        if not at_claims:
            reset = partial(_open, opened.lesson.name)
            st.button("Reset", icon=":material/restart_alt:", type="tertiary", on_click=reset)
        st.button("Previous", disabled=at == 0, on_click=_open, args=(names[at - 1],))
        after = names[(at + 1) % len(names)]
        st.button("Next", type="primary", disabled=at_claims, on_click=_open, args=(after,))


def cases(opened: OpenLesson) -> None:
    """Offer the screens of a chapter that has several."""
    if len(names := _chapter(opened)) > 1:
        _tabs("Case", {name: name.capitalize() for name in names}, opened.lesson.name)


def closing_links(opened: OpenLesson) -> None:
    """Link from the last lesson to the same settings on whole data sets."""
    if opened.lesson.name == list(LESSONS)[-1]:
        names = {"C": "C", "margin": "the margin", "nc": "nc"}
        c, margin, nc = (link(words, demonstration(name)) for name, words in names.items())
        st.markdown(f"Now try {c}, {margin} and {nc} on data.")


def settings(opened: OpenLesson) -> None:
    row = st.container(
        horizontal=True, vertical_alignment="center", gap="medium", key="lesson_controls"
    )
    for control in opened.lesson.controls:
        clicked = control.name == opened.lesson.picks  # the figure itself is that control
        if clicked or not control.needs.items() <= opened.settings.items():
            continue
        value, store = opened.settings[control.name], partial(opened.change, control.name)
        key = f"learn {opened.lesson.name} {control.name}"
        with row:
            if control.kind == "switch":
                controlled(st.toggle, control.label, value, store, key)
            else:
                widget: Any = segmented_control if control.kind == "choice" else st.select_slider
                select(control.label, control.options, value, store, key, widget)


def _open(name: str) -> None:
    navigate(address().to("learn", lesson=name))


def _chapter(opened: OpenLesson) -> list[str]:
    names = ([lesson.name for lesson in group] for group in CHAPTERS.values())
    return next(group for group in names if opened.lesson.name in group)


def _tabs(label: str, titles: dict[str, str], value: str) -> None:
    select(
        label,
        titles,
        value,
        _open,
        f"learn {label}",
        segmented_control,
        label_visibility="collapsed",
    )


def player(opened: OpenLesson, screen: LessonScreen) -> None:
    """Hand the frames to the browser, which plays them and names the frame in the address."""
    lesson, count = opened.lesson, len(screen.frames)
    default = lesson.opens_at % count

    def pick() -> None:
        if lesson.picks:
            opened.change(lesson.picks, st.session_state.player.get("picked"))

    data = {
        "title": lesson.title,
        "name": lesson.name,
        "settings": ", ".join(
            f"{control.label}: {control.options[opened.settings[control.name]]}"
            for control in lesson.controls
            if control.needs.items() <= opened.settings.items()
        ),
        "size": (WIDTH, HEIGHT),
        "backdrop": screen.backdrop,
        "frames": [vars(frame) for frame in screen.frames],
        "start": opened.start % count if opened.start < count else default,
        "usual": default,
        "turn": f"{session().arrival} {session().address.url}",
    }
    _player(data=data, key="player", on_picked_change=pick)
