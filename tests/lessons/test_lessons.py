"""What holds for every lesson."""

import json
import re
from urllib.parse import parse_qsl

import numpy as np
import pytest

from milcore.data.generators import ASSUMPTIONS
from milcore.lessons import LESSONS
from milcore.paths import APP_ROOT
from milcore.ui.page_address import CARRIED

every_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)


def changes(lesson):
    """Both ends of each slider, and every option of the other controls."""
    for control in lesson.controls:
        values = list(control.options)
        for value in (values[0], values[-1]) if control.kind == "slider" else values:
            yield control.needs | {control.name: value}


def sent(screen):
    return json.dumps([screen.backdrop, *map(vars, screen.frames)])


@pytest.mark.slow
@every_lesson
def test_every_control_changes_the_figure_and_draws_it_soundly(lesson):
    preset = sent(lesson.screen())
    for change in changes(lesson):
        screen = lesson.screen(**change)
        assert not re.search(r"\b(nan|inf)\b", sent(screen))
        assert (sent(screen) == preset) == (change.items() <= lesson.preset.items())
        for frame in screen.frames:
            keys = [mark["key"] for mark in screen.backdrop + frame.marks]
            assert len(set(keys)) == len(keys)


@every_lesson
def test_a_link_gives_back_the_settings(lesson):
    assert all(control.default in control.options for control in lesson.controls)
    assert lesson.as_query(lesson.preset) == {"lesson": lesson.name}
    for change in changes(lesson):
        settings = lesson.preset | change
        assert lesson.read_query(lesson.as_query(settings)) == settings


@every_lesson
@pytest.mark.parametrize("bad", ["", "nan", "-1", "1e9", "<b>", "0.123"])
def test_bad_values_in_a_link_are_ignored(lesson, bad):
    assert lesson.read_query(dict.fromkeys(lesson.preset, bad)) == lesson.preset


@every_lesson
def test_names_in_a_link_differ_from_the_sidebars(lesson):
    taken = {"lesson", "step", *CARRIED}
    assert not taken & lesson.preset.keys()


def test_each_assumption_has_its_own_instructions():
    shown = {name: LESSONS["bags"].screen(assumption=name).try_this for name in ASSUMPTIONS}
    assert len(set(shown.values())) == len(ASSUMPTIONS)
    assert "three" in shown["hybrid"]


def test_every_ellipse_stays_in_its_panel():
    for change in changes(LESSONS["m3i"]):
        for frame in LESSONS["m3i"].screen(**change).frames:
            shapes = {mark["key"]: mark["shape"] for mark in frame.marks}
            for k in (0, 1):
                box = {name: float(value) for name, value in shapes[f"metric {k}"].items()}
                for point in shapes[f"ellipse {k}"]["points"].split():
                    x, y = map(float, point.split(","))
                    assert 0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"]


def test_significance_and_evidence_keep_to_their_own_lessons():
    def naming(word):
        shown = {n: (x.text + x.try_this + sent(x.screen())).lower() for n, x in LESSONS.items()}
        return [name for name, words in shown.items() if word in words]

    assert (naming("significance"), naming("evidence")) == (["m3i"], ["shortcut"])


def test_the_lesson_plan_links_to_every_lesson_with_valid_settings():
    plan = (APP_ROOT / "docs" / "lesson-plan.md").read_text(encoding="utf-8")
    links = [dict(parse_qsl(query)) for query in re.findall(r"/learn\?([^)\s`]+)", plan)]
    assert {link["lesson"] for link in links} == LESSONS.keys()
    for link in links:
        lesson = LESSONS[link["lesson"]]
        link.pop("step", None)
        assert lesson.as_query(lesson.read_query(link)) == link


def test_m3is_bars_are_proportional_to_the_leads_however_long():
    screen = LESSONS["m3i"].screen(gap=1.0)
    marks = {mark["key"]: mark["shape"] for mark in screen.frames[-1].marks}
    leads = np.abs(screen.facts["leads"][-1])
    heights = np.array([float(marks[f"lead {i}"]["height"]) for i in range(len(leads))])
    np.testing.assert_allclose(heights / heights.max(), leads / leads.max(), atol=0.01)
