"""Which lesson is open and with what settings, as the address says."""

from dataclasses import dataclass
from typing import Any

from milcore.lessons import LESSONS
from milcore.lessons.lesson import Lesson, Settings
from milcore.ui.page_address import PageAddress
from milcore.ui.session import address, change, go


@dataclass(frozen=True)
class Place:
    """`start` is the frame to show, where -1 is the last. The browser moves on by itself."""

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
