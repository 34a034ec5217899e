"""Which lesson is open and with what settings. A link decides where a session starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from milcore.lessons import LESSONS
from milcore.lessons.lesson import Lesson, Settings


@dataclass
class Place:
    """Each lesson keeps its settings while another is open.

    Attributes:
        start: The frame to show, where -1 is the last. The browser moves on from it by itself.
        turn: Counts the changes that call for a new figure.
    """

    lesson: Lesson
    start: int
    kept: dict[str, Settings] = field(default_factory=dict)
    turn: int = 0

    @classmethod
    def linked(cls, query: Mapping[str, str]) -> "Place":
        lesson = LESSONS.get(query.get("lesson", ""), next(iter(LESSONS.values())))
        step = query.get("step", "")
        start = int(step) if step.isdecimal() and len(step) < 4 else lesson.opens_at
        return cls(lesson, start, {lesson.name: lesson.read_query(query)})

    @property
    def settings(self) -> Settings:
        return self.kept.setdefault(self.lesson.name, self.lesson.preset)

    def open(self, name: str) -> None:
        self.lesson = LESSONS[name]
        self.start, self.turn = self.lesson.opens_at, self.turn + 1

    def change(self, name: str, value: Any) -> None:
        """Take a value that one of the open lesson's controls offers, and show the result."""
        if any(name == each.name and value in each.options for each in self.lesson.controls):
            self.settings[name] = value
            self.start, self.turn = -1, self.turn + 1

    def reset(self) -> None:
        self.kept.pop(self.lesson.name, None)
        self.open(self.lesson.name)


def current_place() -> Place:
    if "learn" not in st.session_state:
        st.session_state.learn = Place.linked(st.query_params.to_dict())
    return st.session_state.learn
