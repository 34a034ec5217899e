"""What a lesson is made of, and how its settings are spelled in a link."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from milcore.lessons.drawing import SvgMark

LessonSettings = dict[str, Any]


@dataclass(frozen=True)
class LessonControl:
    """One setting. `name` is also its name in a link, and `options` maps values to their labels.

    It is offered only while the other settings have the values in `needs`.
    """

    name: str
    label: str
    kind: Literal["slider", "choice", "switch"]
    options: Mapping[Any, str]
    default: Any
    needs: LessonSettings = field(default_factory=dict)


def slider(
    name: str, label: str, values: Iterable[float], default: float, form: str = "g", **needs: Any
) -> LessonControl:
    return LessonControl(
        name, label, "slider", {v: format(v, form) for v in values}, default, needs
    )


def choice(name: str, label: str, options: Mapping[str, str]) -> LessonControl:
    return LessonControl(name, label, "choice", options, next(iter(options)))


def switch(name: str, label: str, default: bool, **needs: Any) -> LessonControl:
    return LessonControl(name, label, "switch", {False: "off", True: "on"}, default, needs)


@dataclass(frozen=True)
class Frame:
    """One step of an animation. Marks glide to those with the same key in the next frame."""

    name: str
    caption: str
    marks: list[SvgMark]


@dataclass(frozen=True)
class LessonScreen:
    """A lesson's figure for one set of settings.

    Attributes:
        backdrop: The marks under every frame.
        facts: The results that the figure reports, as numbers.
        try_this: In place of the lesson's own, if these settings call for another.
    """

    backdrop: list[SvgMark]
    frames: list[Frame]
    facts: dict[str, Any]
    try_this: str = ""


@dataclass(frozen=True)
class Lesson:
    """`text` and `try_this` are Markdown. `draw` takes one keyword per control.

    Attributes:
        picks: The control that a click on a mark sets. It has no widget.
        opens_at: The frame shown first. A change of setting shows the last, which is the result.
    """

    name: str
    title: str
    text: str
    try_this: str
    controls: tuple[LessonControl, ...]
    draw: Callable[..., LessonScreen]
    picks: str | None = None
    opens_at: int = -1

    @property
    def preset(self) -> LessonSettings:
        return {control.name: control.default for control in self.controls}

    def screen(self, **changes: Any) -> LessonScreen:
        return self.draw(**self.preset | changes)

    def as_query(self, settings: LessonSettings) -> dict[str, str]:
        """Spell the lesson's name, and the settings that differ from its preset, for a link."""
        changed = {name: v for name, v in settings.items() if v != self.preset[name]}
        return {"lesson": self.name} | {name: _url_text(v) for name, v in changed.items()}

    def read_query(self, query: Mapping[str, str]) -> LessonSettings:
        """Return the preset, updated with those values of a link that a control offers."""
        return self.preset | {
            control.name: value
            for control in self.controls
            for value in control.options
            if query.get(control.name) == _url_text(value)
        }


def _url_text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}"
