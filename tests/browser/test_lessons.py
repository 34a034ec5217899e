"""A lecturer gives the five lessons, and shares links and figures."""

import numpy as np
import pytest
from PIL import Image, ImageColor

from milcore.lessons import LESSONS
from milcore.lessons.drawing import COLOURS
from tests.driving import choose, eventually, nudge, query, settle

expect = pytest.importorskip("playwright.sync_api").expect


def press(page, name):
    page.get_by_role("button", name=name).last.click()
    settle(page)


def flip(page, name):
    page.get_by_test_id("stCheckbox").filter(has_text=name).locator("label").click()
    settle(page)


def has_query(page, expected):
    eventually(page, lambda: query(page), expected)


def shows(page, name, frame=-1, **changes):
    """The screen holds exactly the words and numbers that the engine gives, with no scrolling."""
    screen = LESSONS[name].screen(**changes)
    marks = screen.backdrop + screen.frames[frame].marks
    expect(page.locator(".player .caption")).to_have_text(screen.frames[frame].caption)
    expect(page.locator(".canvas text")).to_have_text([m["text"] for m in marks if "text" in m])
    settle(page)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")


def test_the_five_lessons(new_page, server):
    page = new_page(f"{server.url}/learn")
    shows(page, "bags")
    flip(page, "True labels")
    choose(page, "Generalised")
    shows(page, "bags", reveal=True, assumption="generalised")
    has_query(page, {"lesson": "bags", "reveal": "1", "assumption": "generalised"})
    press(page, "Reset")
    shows(page, "bags")

    press(page, "Next")
    shows(page, "distance")
    press(page, "Bag 2")
    shows(page, "distance", bag=2)
    page.get_by_role("button", name="Bag 5").press("Enter")
    shows(page, "distance", bag=5)
    has_query(page, {"lesson": "distance", "bag": "5"})

    press(page, "Next")
    shows(page, "m3i", 0)
    press(page, "Step forward")
    shows(page, "m3i", 1)
    nudge(page, "Margin", 2)
    shows(page, "m3i", gap=1.0)
    choose(page, "C2B-SC")
    shows(page, "m3i", gap=1.0, learns="c2b-sc")
    press(page, "Reset")
    shows(page, "m3i", 0)
    has_query(page, {"lesson": "m3i"})

    press(page, "Next")
    press(page, "Instance 19:")
    shows(page, "milmpc", instance=19)
    choose(page, "Selection")
    page.get_by_role("slider", name="Step").press("Home")
    press(page, "Step forward")
    shows(page, "milmpc", 1, view="selection")

    press(page, "Next")
    shows(page, "sizes")
    choose(page, "Mean (balanced)")
    shows(page, "sizes", adds="balanced")
    choose(page, "Background")
    nudge(page, "Concept limit nc")
    shows(page, "background", limit=2)
    press(page, "Next")
    flip(page, "Stamp on new bags")
    shows(page, "shortcut", stamped=False)
    has_query(page, {"lesson": "shortcut", "stamped": "0"})
    flip(page, "Mark three stamps")
    shows(page, "shortcut", stamped=False, ignore=True)


@pytest.mark.stops_the_clock
def test_playing_and_pausing_never_run_the_script(new_page, server):
    page = new_page(f"{server.url}/learn")
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.clock.install()
    page.goto(f"{server.url}/learn?lesson=m3i")
    shows(page, "m3i", 0)
    assert sent
    sent.clear()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    press(page, "Play")
    page.clock.run_for(2000)
    press(page, "Pause")
    page.clock.run_for(5000)
    shows(page, "m3i", 2)
    press(page, "Play")
    page.clock.run_for(10_000)
    shows(page, "m3i")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    assert not sent


def test_a_lessons_link_gives_a_fresh_browser_the_same_screen(new_page, server):
    page = new_page(f"{server.url}/learn?lesson=milmpc&instance=999&view=%3Cb%3E&step=77")
    shows(page, "milmpc")
    press(page, "Instance 19:")
    shows(page, "milmpc", instance=19)
    press(page, "Step back")
    has_query(page, {"lesson": "milmpc", "instance": "19", "step": "1"})
    shows(new_page(page.url), "milmpc", 1, instance=19)


def test_arrow_keys_step_after_a_click_and_the_frame_saves_as_a_slide(new_page, server):
    page = new_page(f"{server.url}/learn?lesson=m3i")
    shows(page, "m3i", 0)
    page.locator(".canvas").click()
    page.keyboard.press("ArrowRight")
    shows(page, "m3i", 1)
    with page.expect_download() as download:
        press(page, "Figure for a talk")
    slide = Image.open(download.value.path()).convert("RGB")
    assert slide.size == (1920, 1080)
    for colour in COLOURS:  # the points are slightly translucent
        gaps = np.abs(np.asarray(slide, dtype=int) - ImageColor.getrgb(colour)).max(axis=2)
        assert (gaps < 30).sum() > 2000


def test_on_a_phone_the_labels_are_legible_and_the_menu_opens(new_page, server):
    page = new_page(f"{server.url}/learn")
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    expect(page.locator(".swipe")).to_be_visible()
    assert page.locator(".canvas text").first.bounding_box()["height"] >= 12
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    page.get_by_test_id("stExpandSidebarButton").click()
    expect(page.get_by_test_id("stSidebar").get_by_role("link", name="Compare")).to_be_in_viewport()
