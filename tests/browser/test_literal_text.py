"""Names and sentences that hold Markdown, HTML or formulas appear as they were written."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

from milcore.library.store import Library
from milcore.ui.shell import PAGES
from tests.awkward import CLASSES, ODD_NAMES
from tests.driving import eventually, go, select, upload, wait_for_query
from tests.planted import planted
from tests.runs import table_of

expect = pytest.importorskip("playwright.sync_api").expect


def text_of(page):
    return page.get_by_test_id("stMain").inner_text().replace("\u2060", "")


def test_names_stay_literal_on_every_page(new_page, server, tmp_path):
    bags, y = planted(0, 32, 4)
    path = tmp_path / "_my_ $file$.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["bag", "label", "<b>f</b>", "2020-01", "$a$", "%{x}"])
        for i, (bag, k) in enumerate(zip(bags, y, strict=True)):
            writer.writerows([f"<u>{i}</u>", CLASSES[k], *np.round(row, 3)] for row in bag)
    page = new_page(f"{server.url}/data?data=standard&tab=upload")
    upload(page, path)
    eventually(page, lambda: path.name in text_of(page), True)
    main = page.get_by_test_id("stMain")
    for title in [title for title in PAGES.values() if title != "Learn"]:
        go(page, title)
        if title == "Metrics":
            for name in ("<b>f</b>", "2020-01", "$a$", "%{x}"):
                expect(main.locator(".ytick").get_by_text(name, exact=True).first).to_be_visible()
        if title == "Concepts":
            for name in CLASSES:
                select(page, "Concepts of", name)
                heading = re.compile(rf"Concept \d+ of {re.escape(name)} ")
                eventually(page, lambda heading=heading: bool(heading.search(text_of(page))), True)
        assert not main.locator('u, .katex, a[href="u"], img[src$="i.png"]').count(), title
        assert "😄" not in text_of(page)


def test_the_sentences_of_a_text_bag_stay_text(new_page, server):
    sentences = [*ODD_NAMES, CLASSES[0], '"><u>quoted</u> &amp;']
    data = table_of(*planted(sizes=(5, 6)))
    Library(server.home).add(replace(data, texts=[sentences] * len(data)), "letters")
    page = new_page(server.link.replace("/?", "/regions?data=letters&"))
    markup = page.get_by_test_id("stMain").locator(
        'u, .katex, a[href*="x.y"], img[src="x"], img[src$="i.png"]'
    )
    spans = page.locator(".card").first.locator("span[data-instance]")
    expect(spans).to_have_text(sentences)
    assert not markup.count()
    spans.nth(4).click()
    wait_for_query(page, instance="4")
    expect(page.locator(".single span[data-instance]")).to_have_text(sentences)
    assert not markup.count() and "😄" not in text_of(page)
