"""The report that is handed on: what it says first, which bags it draws, and how large it is."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

import milcore
from milcore.data.images.decoding import encode
from milcore.data.media.tiles import TilePictures
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.run import train_run
from milcore.export import report
from milcore.export.report import html_report
from milcore.viz.faces.reasons import default_quantity, explained_map

ODD = "</template></script><img src=x onerror=alert(1)>"


@cache
def passages():
    """Sentence 2 earns the label, but three held-out passages are labelled wrongly."""
    y = np.arange(60) % 3
    bags = np.random.default_rng(0).normal(size=(60, 5, 4))
    bags[np.arange(60), 2, y] += 9
    y[[50, 55, 57]] = 0, 0, 1
    texts = [[f"{ODD} {i}.{j}" for j in range(5)] for i in range(60)]
    ids = [f"passage {i}" for i in range(60)]
    return milcore.Dataset(list(bags), y, ids, ["0", "1", "2"], list("abcd"), texts=texts)


@cache
def trained():
    return train_run(passages(), milcore.M3I(), np.arange(39))


def page_of(run, **options):
    return BeautifulSoup(html_report(run, **options), "html.parser")


def names(cards):
    return [card.select_one(".name").text for card in cards]


@pytest.mark.slow
def test_the_result_and_the_note_come_first_and_the_settings_last():
    page = page_of(trained(), note=f"Look at {ODD}")
    result = page.h1.find_next_sibling()
    assert "right on 18 of 21 held-out passages" in result.text
    assert result.find_next_sibling("blockquote").text == f"Look at {ODD}"
    assert page.select("h2")[-1].text == "Settings" and not page.find(onerror=True)


def test_every_held_out_bag_is_drawn_with_its_matches_and_mistakes_first():
    run = trained()
    cards = page_of(run).select("#bags .card")
    assert set(names(cards[:3])) == {"passage 50", "passage 55", "passage 57"}
    assert sorted(names(cards)) == [f"passage {i}" for i in range(39, 60)]
    assert names(cards[3:4]) == ["passage 39"]
    matched = Explanation(run, run, 39).matched(2, 0)
    reason = str(cards[3].find(class_="reason"))
    assert " 39.2<" in reason and f" {matched.bag[0]}.{matched.instance[0]}<" in reason


@pytest.mark.parametrize("limit", [("MOST_BAGS", 2), ("_BYTES", 20_000)])
def test_bags_that_do_not_fit_are_named(monkeypatch, limit):
    monkeypatch.setattr(report, *limit)
    page = page_of(trained())
    drawn, left = names(page.select("#bags .card")), page.select_one("#left-out p").text
    assert sorted(drawn + left.replace("✗ ", "").split(", ")) == passages().bag_ids[39:]
    assert f"Left out: {21 - len(drawn)} passages" in page.select_one("#left-out summary").text
    assert left.count("✗") == max(0, 3 - len(drawn))


def test_marks_are_named():
    data = passages().with_marks([milcore.Mark("passage 3", 4, "is not", "0")])
    page = page_of(train_run(data, milcore.M3I(), np.arange(39)))
    cells = page.find("h3", string="Marks").find_next("table").select("td")
    assert [cell.text for cell in cells] == ["passage 3", "4", "is not 0"]
    assert "1 mark on single sentences" in page.text


@pytest.mark.slow
def test_a_shortcut_comes_before_the_result():
    data = passages()
    y = np.arange(60) % 3
    data = replace(
        data, y=y, texts=None, bags=[b[: 3 + k] for b, k in zip(data.bags, y, strict=True)]
    )
    first = page_of(milcore.train(data)).h1.find_next_sibling()
    assert first["class"] == ["warning"] and "size" in first.text.lower()


@pytest.mark.slow
def test_pictures_shrink_to_fit_and_keep_their_credits(monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (400, 500, 3), dtype=np.uint8)
    corners = np.column_stack([np.arange(5), np.arange(5) % 4]) * 100
    pictures = TilePictures.from_coords(
        [corners] * 60, thumbnails=[encode(Image.fromarray(noise))] * 60, scale=1
    )
    monkeypatch.setattr(TilePictures, "credit", lambda self, i: f"Photographer {i}")
    monkeypatch.setattr(report, "_BYTES", 150_000)
    data = replace(passages(), texts=None, pictures=pictures)
    run = train_run(data, milcore.M3I(), np.arange(30), np.arange(30, 33))
    cards = page_of(run).select("#bags .card")
    assert len(cards) == 3 and sum(len(card.encode()) for card in cards) <= 150_000
    (credits,) = (card.find(class_="credits") for card in cards if names([card]) == ["passage 30"])
    assert re.search(r"Pictures: Photographer 30; Photographer \d", str(credits))


@pytest.mark.slow
def test_the_instance_beside_a_map_is_the_one_that_it_lights_most():
    run = milcore.train(milcore.load_sample("platelets"))
    k, name = run.witness_class, run.data.instance_name
    peaks = {i: int(np.nanargmax(run.values("activation", [i])[0][:, k])) for i in run.test}
    other = [i for i, j in peaks.items() if j != run.values("evidence", [i])[0][:, k].argmax()]
    i = max(other, key=lambda i: run.values("activation", [i])[0][:, k].max())
    reason = explained_map(run, default_quantity(run), i, k).reason
    assert f"Region {name(i, peaks[i])}<" in reason
