"""Pictures follow a slider that is still held, and are those that the page then sends."""

import pytest

from tests.driving import eventually, query, settle

expect = pytest.importorskip("playwright.sync_api").expect


def pictures(page):
    """Those of the one gallery that follows a slider."""
    images = page.locator(".st-key-significance img, .triples img")
    expect(images.first).to_be_visible()
    return images.evaluate_all("all => all.map(one => one.src)")


def drag(page, label, share):
    """To a share of the slider's length, without letting go."""
    track = page.get_by_role("group", name=label, exact=True).bounding_box()
    page.mouse.move(track["x"] + share * track["width"], track["y"] + track["height"] / 2)
    page.mouse.down()


@pytest.mark.parametrize("start", ["?data=flowers", "regions?data=flowers"])
def test_a_held_slider_shows_the_pictures_that_letting_go_gives(new_page, server, start):
    page = new_page(f"{server.url}/{start}")
    early = page.locator("[data-early]")
    expect(page.locator(".panel img").first).to_be_visible()
    if not start.startswith("regions"):  # no preview is fitted while Overview waits for MILMPC
        expect(page.locator(".js-plotly-plot").nth(1)).to_be_attached()
    drag(page, "Margin", 0.1)
    page.mouse.up()
    expect(page.get_by_text("Against the run before")).to_be_visible()
    settle(page)
    before, margin = pictures(page), query(page)["margin"]

    drag(page, "Margin", 0.9)
    expect(early).to_have_count(1)
    sentence = page.get_by_test_id("stElementContainer").filter(has_text="Against the run before")
    expect(sentence).to_have_css("opacity", "0.4")
    ahead = pictures(page)
    assert ahead != before and query(page)["margin"] == margin
    page.mouse.up()
    expect(early).to_have_count(0)
    page.wait_for_url(lambda _: query(page)["margin"] != margin)
    settle(page)
    eventually(page, lambda: pictures(page), ahead)
    other = new_page(page.url, beside=page)
    eventually(other, lambda: pictures(other), ahead)
