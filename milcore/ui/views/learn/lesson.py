"""The open lesson, the way to the others, its controls, and the player of its figure."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from milcore.lessons import CHAPTERS, LESSONS
from milcore.lessons.figures.marks import HEIGHT, WIDTH
from milcore.lessons.lesson import Lesson, LessonScreen, Settings
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, change, go, session
from milcore.ui.views.learn import claims
from milcore.ui.views.next_steps import demonstration
from milcore.ui.web import component
from milcore.ui.widgets.text import link

_choice = partial(st.segmented_control, required=True)
_player = component("player")


@dataclass(frozen=True)
class Place:
    """The lesson and settings that the address names, and the frame to `start` on (-1: last)."""

    lesson: Lesson
    settings: Settings
    start: int

    @classmethod
    def of(cls, here: PageAddress) -> "Place":
        lesson = LESSONS.get(here["lesson"], next(iter(LESSONS.values())))
        start = (
            -1
            if here["step"] == "last"
            else next(iter(here.numbers("step", 1000)), lesson.opens_at)
        )
        return cls(lesson, lesson.read_query(here.query), start)

    def open(self, name: str) -> None:
        go(address().to("learn", lesson=name))

    def change(self, name: str, value: Any) -> None:
        """Take a value that one of the open lesson's controls offers, and show the result."""
        if any(name == each.name and value in each.options for each in self.lesson.controls):
            now = self.lesson.read_query(address().query) | {name: value}
            change(dict.fromkeys(now) | self.lesson.as_query(now), step="last")

    def reset(self) -> None:
        self.open(self.lesson.name)


def navigation(place: Place, at_claims: bool = False) -> None:
    """Offer the chapters and the papers' claims, then Reset, Previous and Next."""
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
    """Offer the screens of a chapter that has several."""
    if len(names := _chapter(place)) > 1:
        _tabs("Case", {name: name.capitalize() for name in names}, place.lesson.name, place)


def way_out(place: Place) -> None:
    """Link from the last lesson to the same settings on whole data sets."""
    if place.lesson.name == list(LESSONS)[-1]:
        names = {"C": "C", "margin": "the margin", "nc": "nc"}
        c, margin, nc = (link(words, demonstration(name)) for name, words in names.items())
        st.markdown(f"Now try {c}, {margin} and {nc} on data.")


def settings(place: Place) -> None:
    row = st.container(
        horizontal=True, vertical_alignment="center", gap="medium", key="lesson_controls"
    )
    for control in place.lesson.controls:
        clicked = control.name == place.lesson.picks  # the figure itself is that control
        if clicked or not control.needs.items() <= place.settings.items():
            continue
        widget: Any = {"switch": st.toggle, "choice": _choice}.get(control.kind, st.select_slider)
        choices: dict[str, Any] = {
            "options": list(control.options),
            "format_func": control.options.get,
        }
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
    choices: dict[str, Any] = {
        "options": list(names),
        "format_func": names.get,
        "label_visibility": "collapsed",
    }
    controlled(_choice, label, value, place.open, f"learn {label}", **choices)


def player(place: Place, screen: LessonScreen) -> None:
    """Hand the frames to the browser, which plays them and names the frame in the address."""
    lesson, count = place.lesson, len(screen.frames)
    usual = lesson.opens_at % count

    def pick() -> None:
        if lesson.picks:
            place.change(lesson.picks, st.session_state.player.get("picked"))

    data = {
        "title": lesson.title,
        "name": lesson.name,
        "settings": ", ".join(
            f"{control.label}: {control.options[place.settings[control.name]]}"
            for control in lesson.controls
            if control.needs.items() <= place.settings.items()
        ),
        "size": (WIDTH, HEIGHT),
        "backdrop": screen.backdrop,
        "frames": [vars(frame) for frame in screen.frames],
        "start": place.start % count if place.start < count else usual,
        "usual": usual,
        "turn": f"{session().arrival} {session().address.url}",
    }
    _player(data=data, key="player", on_picked_change=pick)
