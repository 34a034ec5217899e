import pytest

from milcore.lessons import LESSONS
from milcore.ui.page_address import PageAddress
from milcore.ui.views.learn.lesson import OpenLesson


@pytest.fixture
def app(open_app):
    return open_app("learn", "standard")


@pytest.mark.slow
def test_next_walks_through_every_lesson_without_the_sidebar(app):
    assert not app.sidebar.selectbox
    titles = [app.header[0].value]
    for _ in range(len(LESSONS) - 1):
        titles.append(app.press("Next").header[0].value)
    assert titles == [lesson.title for lesson in LESSONS.values()]
    assert app.press("Next").header[0].value == "The papers' claims"
    assert [button.label for button in app.button if button.disabled] == ["Next"]
    assert app.address["data"] == "standard"


def test_settings_are_in_the_address_until_reset(app):
    there = app.set("select_slider", "Bag size", 30).address
    assert app.go("data").sidebar.selectbox
    assert app.visit(there).find("select_slider", "Bag size").value == 30
    assert (
        app.press("Reset").find("select_slider", "Bag size").value == LESSONS["bags"].preset["size"]
    )


def test_a_link_sets_the_lesson_its_settings_and_the_step():
    opened = OpenLesson.of(PageAddress.parse("learn?lesson=m3i&gap=1&price=-5&step=2"))
    assert (opened.lesson.name, opened.start) == ("m3i", 2)
    assert opened.settings == LESSONS["m3i"].preset | {"gap": 1.0}


@pytest.mark.parametrize("step", ["", "x", "-3", "²", "9" * 5000])
def test_a_bad_link_opens_the_first_lesson(step):
    opened = OpenLesson.of(PageAddress("learn", {"lesson": "nothing", "step": step}))
    assert (opened.lesson.name, opened.start) == ("bags", opened.lesson.opens_at)


def test_a_late_click_from_another_lesson_changes_nothing(monkeypatch):
    changes = []
    monkeypatch.setattr(
        "milcore.ui.views.learn.lesson.set_query", lambda *a, **k: changes.append(a)
    )
    opened = OpenLesson.of(PageAddress("learn", {"lesson": "distance"}))
    opened.change("bag", 40)
    opened.change("instance", 2)
    assert not changes
