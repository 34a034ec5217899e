"""What a page shows follows from its address alone, and tabs are independent."""

import re
from urllib.parse import urlsplit

import numpy as np
import pytest

from tests.driving import (
    choose,
    eventually,
    go,
    nudge,
    query,
    select,
    settle,
    upload,
    wait_for_query,
)

expect = pytest.importorskip("playwright.sync_api").expect


def pictures(page):
    page.mouse.move(0, 0)  # pointing at a map shows the original
    expect(page.locator(".gallery .panel img").first).to_be_visible()
    expect(page.get_by_test_id("stProgress")).to_have_count(0)
    settle(page)
    return page.locator(".gallery .panel img").evaluate_all("all => all.map(one => one.src)")


def expect_gallery(page, shown, url):
    eventually(page, lambda: page.url, url)
    eventually(page, lambda: pictures(page), shown)


def test_a_link_a_reload_and_both_backs_restore_the_gallery(page, new_page):
    nudge(page, "Margin", -1)
    page.get_by_role("button", name="Close").click()
    wait_for_query(page, before=None)
    choose(page, "Evidence")
    select(page, "Class", "cottage")
    page.get_by_role("button", name="Page 2").click()
    wait_for_query(page, page="2")
    page.get_by_role("button", name="Drawing").click()
    choose(page, "Heat map")
    nudge(page, "Opacity", -1)
    page.get_by_test_id("stCheckbox").filter(has_text="Original").locator("label").click()
    page.wait_for_url(re.compile("original="))
    page.keyboard.press("Escape")
    expect(page.locator(".gallery .panel")).to_have_count(12)
    shown, url = pictures(page), page.url
    assert query(page).keys() >= {
        "data",
        "C",
        "margin",
        "map",
        "class",
        "page",
        "opacity",
        "original",
    }
    expect_gallery(new_page(url), shown, url)
    page.reload()
    expect_gallery(page, shown, url)
    for back in (page.go_back, page.get_by_role("button", name="Back to Regions").click):
        page.locator(".card button").first.click()
        page.wait_for_url(re.compile("/inspect.*bag="))
        settle(page)
        opened = query(page)["bag"]
        page.get_by_role("button", name="Next", exact=True).click()  # this is no stop for Back
        eventually(page, lambda opened=opened: query(page)["bag"] != opened, True)
        settle(page)
        back()
        expect_gallery(page, shown, url)


def test_pages_share_the_settings_and_keep_their_own_choices_in_their_links(page, new_page):
    nudge(page, "C", -1)
    choose(page, "Evidence")
    wait_for_query(page, map="evidence")
    regions, shared = page.url, {name: query(page)[name] for name in ("data", "C", "before")}
    go(page, "Metrics")
    wait_for_query(page, **shared, map=None)
    page.go_back()
    expect(page.get_by_role("radio", name="Evidence")).to_be_checked()
    expect(page).to_have_url(regions)
    select(page, "Data set", "MUSK1")
    expect(page.get_by_role("combobox", name="Class", exact=True)).to_have_value("musk")
    wait_for_query(page, data="musk1", before=None)
    page.go_back()
    expect(page.get_by_role("combobox", name="Data set")).to_have_value("Scenes")
    settle(page)
    expect(page).to_have_url(regions)
    page.get_by_role("button", name="Navigate to home page").first.click()  # the logo
    page.wait_for_url(lambda url: urlsplit(url).path == "/")
    wait_for_query(page, **shared, map=None)
    nudge(page, "C", -1)  # which waits for the address to follow


def test_nothing_done_in_one_tab_changes_another(page, new_page, tmp_path):
    shown, url = pictures(page), page.url
    other = new_page(url, beside=page)
    nudge(other, "Margin", -1)
    rows = [f"b{i // 2},{'ab'[i // 2 % 2]},{np.sin(i)}" for i in range(40)]
    (tmp_path / "cells.csv").write_text("\n".join(["bag,label,size", *rows]))
    upload(other, tmp_path / "cells.csv")
    page.bring_to_front()  # a hidden tab draws one frame a second
    page.reload()
    expect_gallery(page, shown, url)
    select(page, "Data set", "Yours: cells.csv")
    wait_for_query(page, data="cells.csv", method="m3i")  # though Overview trained both methods
    nudge(page, "C", -1)
    other.bring_to_front()
    other.reload()
    settle(other)
    assert query(other)["C"] != query(page)["C"]


def test_quick_changes_in_a_row_all_count(page):
    page.get_by_role("radio", name="Evidence").click()
    page.get_by_role("combobox", name="Show").click()
    page.get_by_role("option", name="Top regions").click()
    page.get_by_role("radio", name="MILMPC").click()
    wait_for_query(page, map="evidence", show="top", method="milmpc")


def test_a_slider_shows_before_and_after_and_a_filmstrip_adopts_a_value(page):
    first = pictures(page)
    nudge(page, "Margin", -1)
    expect(page.get_by_text("Against the run before.")).to_be_visible()
    expect(page.locator(".label", has_text="Before")).to_have_count(8)
    assert pictures(page) != first
    before = query(page)["before"]
    page.get_by_role("button", name="Pin").click()
    wait_for_query(page, pinned="1")
    nudge(page, "Margin", -1)
    expect(page.get_by_text(re.compile(r"Margin 0\.\d+ → "))).to_be_visible()
    assert query(page)["before"] == before
    with page.expect_download() as download:
        page.get_by_role("button", name="Figure for a talk").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")

    page.goto(page.url.split("?")[0] + "?data=digits&show=strip&along=margin")
    expect(page.locator(".card")).to_have_count(8)
    settle(page)
    page.locator(".card", has_text="Margin = 0.01").locator("button").click()
    page.wait_for_url(re.compile(r"margin=0\.01\b"))
