"""Hands a lesson's frames to the browser, which plays them and names the frame in the address."""

import streamlit as st

from milcore.lessons.figures.marks import HEIGHT, WIDTH
from milcore.lessons.lesson import LessonScreen
from milcore.ui.session import session
from milcore.ui.views.learn.place import Place
from milcore.ui.web import component

_player = component("player")


def player(place: Place, address: LessonScreen) -> None:
    lesson, count = place.lesson, len(address.frames)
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
        "backdrop": address.backdrop,
        "frames": [vars(frame) for frame in address.frames],
        "start": place.start % count if place.start < count else usual,
        "usual": usual,
        "turn": f"{session().arrival} {session().address.url}",
    }
    _player(data=data, key="player", on_picked_change=pick)
