import pytest

from milcore.lessons import LESSONS
from milcore.ui.views.learn.place import Place


@pytest.fixture
def app(open_app):
    return open_app("learn", data="standard")


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception
    assert not app.error


def test_next_walks_through_every_lesson_without_the_sidebar(app):
    assert not app.sidebar.selectbox
    titles = [app.header[0].value]
    for _ in range(len(LESSONS) - 1):
        press(app, "Next")
        titles.append(app.header[0].value)
    assert titles == [lesson.title for lesson in LESSONS.values()]
    assert [button.label for button in app.button if button.disabled] == ["Next"]


def test_settings_outlive_a_change_of_lesson_or_page_until_reset(app):
    app.select_slider(key="learn bags size").set_value(30).run()
    press(app, "Next")
    app.switch_page("pages/data.py").run()
    assert app.sidebar.selectbox
    app.switch_page("pages/learn.py").run()
    press(app, "Previous")
    assert app.select_slider(key="learn bags size").value == 30
    press(app, "Reset")
    assert app.select_slider(key="learn bags size").value == LESSONS["bags"].preset["size"]


def test_a_link_sets_the_lesson_its_settings_and_the_step():
    place = Place.linked({"lesson": "m3i", "gap": "1", "price": "-5", "step": "2"})
    assert (place.lesson.name, place.start) == ("m3i", 2)
    assert place.settings == LESSONS["m3i"].preset | {"gap": 1.0}


@pytest.mark.parametrize("step", ["", "x", "-3", "²", "9" * 5000])
def test_a_bad_link_opens_the_first_lesson(step):
    place = Place.linked({"lesson": "nothing", "step": step})
    assert (place.lesson.name, place.start) == ("bags", place.lesson.opens_at)


def test_a_late_click_from_another_lesson_changes_nothing():
    place = Place.linked({"lesson": "distance"})
    place.change("bag", 40)
    place.change("instance", 2)
    assert (place.settings, place.turn) == (place.lesson.preset, 0)
