"""Every mark opens Inspect on its instance. The answers come from the sample's region maps."""

import re

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from milcore import load_sample
from tests.driving import go, query, select, settle

expect = pytest.importorskip("playwright.sync_api").expect
SCENES = load_sample("scenes")


def inspected(page):
    """The bag and the instance that Inspect shows, once it is there."""
    page.wait_for_url(re.compile("/inspect.*bag="))
    settle(page)
    why = page.get_by_role("combobox", name="Why this").input_value()
    return query(page)["bag"], int(re.search(r" (\d+) · ", why)[1])


def click_at(page, element, x, y):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


def awkward_spots(bag):
    """(x, y, region) three pixels inside a region, yet nearer to another region's centre."""
    regions = SCENES.region_map(SCENES.bag_ids.index(bag))
    masks = [regions == j for j in range(regions.max() + 1)]
    centres = np.array([np.argwhere(mask).mean(axis=0) for mask in masks])
    instances = []
    for j, mask in enumerate(masks):
        points = np.argwhere(distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1] >= 3)
        gaps = np.linalg.norm(points[:, None] - centres, axis=2)
        if len(points) and (excess := gaps[:, j] - gaps.min(axis=1)).max() > 0:
            y, x = (points[excess.argmax()] + 0.5) / regions.shape
            instances.append((x, y, j))
    return instances


def test_a_gallery_region_opens_and_both_backs_return(new_page, server):
    page = new_page(f"{server.url}/regions?data=scenes")
    for back in (page.get_by_role("button", name="Back to Regions").click, page.go_back):
        card = page.locator(".card").nth(1)
        bag = card.locator(".title").inner_text()
        x, y, region = awkward_spots(bag)[0]
        click_at(page, card.locator("img").last, x, y)
        assert inspected(page) == (bag, region)
        back()
        page.wait_for_url(re.compile("/regions"))
        settle(page)
        assert "bag" not in query(page)


def test_clicks_are_exact_on_irregular_regions_also_when_zoomed(new_page, server):
    page = new_page(f"{server.url}/inspect?data=scenes&bag=scene+007")
    stage, instances = page.locator(".stage"), awkward_spots("scene 007")
    for part in (stage, page.locator(".thumbnails .card").first):
        expect(part).to_be_in_viewport(ratio=1)
    for x, y, region in instances[:4]:
        click_at(page, stage, x, y)
        expect(page.locator(".tip")).to_contain_text(f"Region {region} · evidence")
        page.wait_for_url(re.compile(rf"instance={region}\b"))
    x, y, region = next(one for one in instances[4:] if one[1] > 0.15)  # clear of the buttons
    box = stage.bounding_box()
    page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    settle(page)
    zoomed = stage.bounding_box()
    assert zoomed["width"] > 2 * box["width"]
    page.mouse.click(zoomed["x"] + x * zoomed["width"], zoomed["y"] + y * zoomed["height"])
    page.wait_for_url(re.compile(rf"instance={region}\b"))
    assert inspected(page) == inspected(new_page(page.url)) == ("scene 007", region)
    page.reload()
    assert inspected(page) == ("scene 007", region)


def test_the_keyboard_reaches_a_bag_its_regions_and_their_matches(new_page, server):
    page = new_page(f"{server.url}/regions?data=scenes")
    name = page.locator(".card .title").first.inner_text()
    page.locator(".card button").first.press("Enter")
    bag, top = inspected(page)
    assert bag == name
    page.locator(".frame").press("ArrowRight")
    page.wait_for_url(re.compile("instance="))
    here = inspected(page)
    assert here[1] != top
    expect(page.locator(".frame")).to_be_focused()
    for back in (page.go_back, page.get_by_role("button", name=re.compile("Back$")).click):
        match = page.locator(".thumbnails .card").filter(has_text="scene").first
        there = match.locator(".title").inner_text()
        match.locator("button").press("Enter")
        page.wait_for_url(lambda _, there=there: query(page).get("bag") == there)
        settle(page)
        back()
        page.wait_for_url(lambda _: query(page).get("bag") == bag)
        assert inspected(page) == here
        expect(page.get_by_role("combobox", name="Bag", exact=True)).to_have_value(bag)
    expect(page.get_by_role("button", name="Back to Regions")).to_be_visible()


def test_a_top_region_opens_with_its_significance(new_page, server):
    page = new_page(f"{server.url}/regions?data=scenes")
    select(page, "Show", "Top regions")
    card = page.locator(".thumbnails .card").nth(2)
    bag = card.locator(".title").inner_text()
    card.locator("button").click()
    assert inspected(page)[0] == bag
    expect(page.get_by_text(re.compile(r"\b1 by significance"))).to_be_visible()


def test_a_concept_member_opens(new_page, server):
    page = new_page(f"{server.url}/concepts?data=scenes&concept=1")
    card = page.locator(".thumbnails .card").first
    bag = card.locator(".title").inner_text()
    card.locator("button").click()
    assert inspected(page)[0] == bag
    expect(page.get_by_text("It belongs to concept 1.")).to_be_visible()


def test_a_row_opens_and_another_can_be_picked(new_page, server):
    page = new_page(f"{server.url}/regions?data=musk1")
    card = page.locator(".card").first
    bag, row = card.locator(".title").inner_text(), card.locator("[data-instance]").nth(1)
    instance = int(row.get_attribute("data-instance"))
    row.click()
    assert inspected(page) == (bag, instance)
    other = page.locator(f'.single [data-instance]:not([data-instance="{instance}"])').first
    instance = int(other.get_attribute("data-instance"))
    other.click()
    page.wait_for_url(re.compile(f"instance={instance}\\b"))
    assert inspected(page) == (bag, instance)


def test_switching_off_moves_the_score_and_a_chart_saves_as_svg(page):
    go(page, "Inspect")
    page.get_by_role("button", name="Filter and sort").click()
    select(page, "Order", "Least certain first")
    page.get_by_role("button", name="Filter and sort").click()
    page.get_by_role("button", name="Switch off").first.click()
    moved = page.get_by_text("With 1 region off").inner_text().replace("−", "-")
    before, after = map(float, re.search(r"from (\S+) to (\S+)\.$", moved).groups())
    assert after != before
    settle(page)
    contrast = page.locator(".js-plotly-plot").filter(has_text="score")
    contrast.hover()
    with page.expect_download() as download:
        contrast.locator('.modebar-btn[data-title^="Download"]').click()
    drawing = download.value.path().read_text(encoding="utf-8")
    assert download.value.suggested_filename == "contrast.svg"
    assert drawing.startswith("<svg") and "score" in drawing
