"""Hands a lesson's frames to the browser, which plays them and keeps the address up to date."""

import streamlit as st

from milcore.lessons import LESSONS
from milcore.lessons.figures.marks import HEIGHT, WIDTH
from milcore.ui.views.learn.place import Place
from milcore.ui.web import component

_player = component("player")
_NAMES = ["lesson", *(name for lesson in LESSONS.values() for name in lesson.preset)]


def player(place: Place) -> None:
    lesson, screen = place.lesson, place.lesson.screen(**place.settings)
    count = len(screen.frames)
    usual = lesson.opens_at % count

    def pick() -> None:
        if lesson.picks:
            place.change(lesson.picks, st.session_state.player.get("picked"))

    data = {
        "title": lesson.title,
        "size": (WIDTH, HEIGHT),
        "backdrop": screen.backdrop,
        "frames": [vars(frame) for frame in screen.frames],
        "start": place.start % count if place.start < count else usual,
        "usual": usual,
        "turn": place.turn,
        "query": dict.fromkeys(_NAMES) | lesson.as_query(place.settings),
    }
    _player(data=data, key="player", on_picked_change=pick)
