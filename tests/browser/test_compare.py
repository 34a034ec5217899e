"""The Compare page under a pointer. tests/ui/test_whole_jobs.py checks its numbers and exports."""

import re

import pandas as pd
import pytest

from tests.driving import choose, settle

expect = pytest.importorskip("playwright.sync_api").expect


def click_cell(page, chart, index):
    cell = page.locator(".js-plotly-plot").nth(chart).locator(".bars .point").nth(index)
    cell.hover(force=True)
    page.locator(".hovertext").wait_for()
    cell.click(force=True)


def test_a_tuning_cell_sets_the_sidebar_and_a_confusion_cell_opens_its_bags(new_page, server):
    choices = "view=tune&folds=2&repeats=1&methods=m3i,majority"
    page = new_page(f"{server.url}/compare?data=standard&{choices}")
    expect(page.get_by_text("Recommended:")).to_be_visible()
    settle(page)
    click_cell(page, 0, 0)
    expect(page).to_have_url(re.compile(r"C=30&.*margin=0\.05"))
    settle(page)

    choose(page, "Methods")
    expect(page.get_by_text("the best accuracy")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Table as CSV").click()
    assert len(pd.read_csv(download.value.path())) == 2
    expect(page.locator(".scores tbody tr:not(.partial)")).to_have_count(2)
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    settle(page)
    click_cell(page, 2, 3)
    expect(page).to_have_url(re.compile("/inspect"))


def test_cancel_works_while_results_arrive_quickly(new_page, server):
    methods = "m3i,m3i-tuned,majority,mean-svm"  # minutes of work, which the test never finishes
    page = new_page(f"{server.url}/compare?data=digits&repeats=10&folds=20&methods={methods}")
    progress = page.get_by_test_id("stMain").get_by_test_id("stProgress")
    for start in ("Compare", "Continue", "Continue"):
        page.get_by_role("button", name=start, exact=True).click()
        page.get_by_role("button", name="Cancel").hover()
        page.mouse.down()
        expect(progress).not_to_have_text(progress.inner_text())  # drawn again in mid-click
        page.get_by_role("button", name="Cancel").hover()
        page.mouse.up()
        expect(page.get_by_text("Comparing was cancelled")).to_be_visible()
        settle(page)
