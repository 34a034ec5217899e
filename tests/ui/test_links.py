"""The addresses that the manual of release 0.1.0 shows open what it says."""

import pytest

from milcore.library.visitor import Visitor
from milcore.ui.views.learn.lesson import OpenLesson
from tests.ui.app import App

LESSON_LINKS = [
    "bags&assumption=generalised",
    "bags&assumption=hybrid",
    "distance&bag=2",
    "m3i&gap=0.05&step=6",
    "m3i&gap=1&step=6",
    "milmpc&view=selection&step=0",
    "sizes",
    "background",
    "shortcut",
]


@pytest.mark.slow
@pytest.mark.parametrize("link", LESSON_LINKS)
def test_lesson_links(libraries, link):
    app = App(Visitor(libraries, "a guest"), f"learn?lesson={link}")
    opened, query = OpenLesson.of(app.address), dict(app.address.query)
    assert app.header[0].value == opened.lesson.title and opened.lesson.name == query.pop("lesson")
    assert opened.start == int(query.pop("step", opened.lesson.opens_at))
    assert all(
        f"{opened.settings[name]}".removesuffix(".0") == text for name, text in query.items()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("regions?data=scenes", "What does the model rely on?"),
        ("regions?data=scenes&map=evidence&class=cottage&show=top", "**cottage**, by evidence"),
        ("concepts?data=scenes&class=beach&concept=3", "Concept 3 of beach"),
        ("metrics?data=scenes&heatmap=between&minus=sunflowers", "blue ones for sunflowers"),
        ("inspect?data=scenes&bag=scene+007&instance=3&class=beach", "beach"),
        ("data?data=musk1", "92 molecules"),
        ("model?data=standard&method=milmpc&svm_C=3&nc=2", "C=3, nc=2"),
        ("?data=standard&C=30&margin=0.2&held_out=0.5&split=2&positive=0", "of 40 held-out bags"),
    ],
)
def test_page_links(libraries, url, words):
    app = App(Visitor(libraries, "a guest"), url)
    assert words in app.text and not app.error


def test_the_navigation_bar_keeps_the_data_before_the_pages_script_has_loaded(open_app):
    """Until then Streamlit follows the link itself, and drops the query."""
    app = open_app("data", "musk1", C=30)
    app.test.query_params = {}
    app.settle(app.test.switch_page("pages/learn.py"))
    assert (app.address.page, app.address["data"], app.address["C"]) == ("learn", "musk1", "30")
