"""The report, opened from a file with no network."""

import pytest

from milcore import M3I
from milcore.notebook import report, train
from tests.awkward import ODD_NAMES, odd_names
from tests.export.test_report import passages, trained

expect = pytest.importorskip("playwright.sync_api").expect


def test_pictures_can_be_filtered_and_enlarged(open_offline, tmp_path):
    data = odd_names()
    data.y[::5] = data.y[1]  # wrong labels, so that there are mistakes
    run = train(data, M3I())
    page = open_offline(report(run, tmp_path / "report.html", note=ODD_NAMES[0]))
    expect(page.locator(".note")).to_have_text(ODD_NAMES[0])
    expect(page.locator(".numbers b").first).to_have_text(f"{run.accuracy()[0]:.0%}")
    charts = page.locator(".plotly-graph-div")
    expect(charts.filter(has=page.locator(".main-svg"))).to_have_count(charts.count())
    assert charts.count() > 2 and page.locator("figure img").count() > 2
    names = page.locator("#bags .card:visible figcaption .name")

    def shows(bags):
        expect(page.get_by_role("status")).to_have_text(f"Showing {len(bags)} of {len(run.test)}")
        assert sorted(names.all_text_contents()) == sorted(data.bag_ids[i] for i in bags)

    shows(run.test)
    mistakes = run.test[~run.right[run.test]]
    assert 0 < len(mistakes) < len(run.test)
    page.get_by_label("Mistakes only").check()
    shows(mistakes)
    page.get_by_label("Mistakes only").uncheck()
    page.get_by_label("Labelled").first.select_option(label=data.y[1])
    shows(run.test[data.y[run.test] == data.y[1]])

    first, second, *_ = names.all_text_contents()
    small = page.locator("#bags .card:visible .face").first
    small.click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".heading b")).to_have_text(first)
    large = dialog.locator(".map img:visible").first
    assert large.bounding_box()["width"] > 1.5 * small.bounding_box()["width"]
    mapped = large.get_attribute("src")
    dialog.get_by_role("button", name="Original").click()
    expect(large).not_to_have_attribute("src", mapped)
    page.keyboard.press("ArrowRight")
    expect(dialog.locator(".heading b")).to_have_text(second)
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    assert not page.locator('img[src="x"]').count()


def test_passages_can_be_filtered_and_stepped_through(open_offline, tmp_path):
    page = open_offline(report(trained(), tmp_path / "report.html"))
    cards = page.locator("#bags .card:visible")
    page.get_by_label("Labelled").select_option(label="0")
    assert cards.count() == (passages().y[39:] == 0).sum()
    page.get_by_label("Mistakes only").check()
    first, second = cards.locator("figcaption .name").all_inner_texts()
    cards.first.click()
    dialog = page.get_by_role("dialog")
    assert first in dialog.inner_text() and "best match for" in dialog.inner_text()
    page.keyboard.press("ArrowRight")
    assert second in dialog.inner_text()
    dialog.get_by_role("button", name="Evidence for 0").click()
    assert dialog.locator("[data-view]:visible").get_attribute("data-view") == "Evidence for 0"
    page.keyboard.press("Escape")
    assert not dialog.is_visible()
