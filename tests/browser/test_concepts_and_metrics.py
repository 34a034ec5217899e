"""The point maps, the contact sheet and figures for a talk, as a pointer meets them."""

import re

import numpy as np
import pytest
from PIL import Image

from tests.driving import query, settle

expect = pytest.importorskip("playwright.sync_api").expect


def steady_map(page):
    """The map of instances, once UMAP can no longer replace PCA under the pointer."""
    for title in ("UMAP of training instances", "UMAP of bags"):
        page.get_by_role("img", name=title).wait_for()
    settle(page)
    plot = page.locator(".point-map").first
    plot.scroll_into_view_if_needed()
    return plot


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value


def assert_is_a_slide(file):
    picture = Image.open(file.path()).convert("L")
    ink = np.asarray(picture) < 200
    assert picture.size == (1920, 1080) and ink[40:140].any() and ink[200:1000].mean() > 0.003
    assert not (ink[:, :20].any() or ink[:, -20:].any() or ink[:20].any() or ink[-10:].any())


def test_what_is_on_top_of_a_map_is_what_opens(new_page, server):
    page = new_page(f"{server.url}/concepts?data=scenes&class=beach")
    page.get_by_role("button", name=re.compile(r"^Concept 2 ")).click()
    expect(page.get_by_text("Concept 2 of beach")).to_be_visible()
    plot = steady_map(page)
    expect(plot.get_by_text("concept 2", exact=True)).to_be_visible()  # its legend has followed
    for diamond in plot.locator("g.diamond").last.locator("path").all():
        diamond.hover(force=True)
        expect(plot.locator(".tip")).to_contain_text(re.compile(r"in concept (\d+, )*2$"))
    width = plot.locator("svg").first.get_attribute("width")
    plot.evaluate("(root) => (root.style.width = `${root.clientWidth - 1}px`)")  # forces a redraw
    expect(plot.locator("svg").first).not_to_have_attribute("width", width)
    expect(plot.locator(".tip")).to_contain_text(re.compile(r"in concept (\d+, )*2$"))
    expect(plot.locator(".tip b")).to_have_text("beach")
    expect(plot.locator(".tip img")).to_have_js_property("naturalWidth", 112)
    bag, instance = plot.locator(".tip .where").inner_text().split(", region ")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_url("**/inspect?*")
    assert (query(page)["bag"], query(page)["instance"]) == (bag, instance)

    page.go_back()
    label = steady_map(page).locator("[data-group]").last
    number = label.text_content()
    label.click()
    expect(page.get_by_text(f"Concept {number} of beach")).to_be_visible()


def test_a_lasso_shows_thumbnails_that_open_and_need_a_token(new_page, server):
    page = new_page(f"{server.url}/concepts?data=scenes&class=beach")
    box = steady_map(page).bounding_box()
    address = page.locator(".concept img").first.get_attribute("src").rsplit("/", 2)[0]
    paths = (f"{address}/0/0", f"{address}/0/999", f"{address}/999", "/thumbnail/other/0/0")
    assert [page.request.get(server.url + path).status for path in paths] == [200, 404, 404, 403]
    for number, (x, y) in enumerate([(0.1, 0.3), (0.7, 0.3), (0.7, 0.9), (0.1, 0.9)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        if not number:
            page.mouse.down()
    page.mouse.up()
    page.get_by_text(re.compile(r"\d+ selected instances")).wait_for()
    settle(page)
    card = page.locator(".thumbnails").last.locator(".card").first
    bag = card.locator(".title").inner_text()
    card.locator("button").click()
    page.wait_for_url("**/inspect?*")
    assert query(page)["bag"] == bag


def test_charts_and_maps_save_as_slides_and_as_svg(new_page, server):
    page = new_page(f"{server.url}/concepts?data=scenes&class=beach")
    plot = steady_map(page)
    plot.hover()
    assert_is_a_slide(downloaded(page, plot.get_by_role("button", name="Figure for a talk")))
    drawing = downloaded(page, plot.get_by_role("button", name="SVG")).path().read_text("utf-8")
    assert "concepts of beach" in drawing and 'href="data:image/jpeg' in drawing
    assert "/thumbnail/" not in drawing

    page.goto(f"{server.url}/metrics?data=scenes")
    heatmap = page.locator(".js-plotly-plot").first
    heatmap.locator(".heatmaplayer image").wait_for()
    settle(page)
    heatmap.hover()
    assert_is_a_slide(downloaded(page, heatmap.locator(".talk")))
    camera = heatmap.locator('.modebar-btn[data-title^="Download"]')
    assert downloaded(page, camera).suggested_filename == "metric.svg"
