"""Own pictures: train, find a mistake, check the map, save, load elsewhere, predict, report."""

import re
import zipfile
from base64 import b64decode
from contextlib import closing
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from milcore import load_dataset, load_model
from milcore.data.samples import example_files
from tests.driving import go, select, settle, upload, wait_for_query

expect = pytest.importorskip("playwright.sync_api").expect


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def give(page, label, path):
    page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").set_input_files(
        path
    )


def first_mistake(page):
    """The verdict on the worst held-out bag, and the reason that is given for it."""
    go(page, "Inspect")
    page.get_by_role("button", name="Filter and sort").click()
    select(page, "Order", "Mistakes first")
    wait_for_query(page, order="mistakes")
    page.get_by_role("button", name="Filter and sort").click()
    expect(page.get_by_text(re.compile(r"^1 of \d+$"))).to_be_visible()
    expect(page.locator(".thumbnails img").first).to_be_visible()
    return [page.get_by_text(part).inner_text() for part in ("· Predicted", "It speaks")]


def colourfulness(page, alt, button=None):
    """The share of the picture on Inspect that is not grey."""
    if button:
        page.get_by_role("button", name=button).click()
    source = page.locator(".stage").get_by_alt_text(alt).get_attribute("src")
    picture = Image.open(BytesIO(b64decode(source.partition(",")[2])))
    return (np.ptp(np.asarray(picture), axis=2) > 8).mean()


def test_the_job_on_the_example_files(new_page, open_offline, server, tmp_path):
    pictures, new_pictures = tmp_path / "class-folders.zip", tmp_path / "new-scenes.zip"
    for path in (pictures, new_pictures):
        path.write_bytes(example_files()[path.name][1])
    with closing(new_page(f"{server.url}/data?data=standard&tab=upload")) as page:
        upload(page, pictures, "Classic")
        go(page, "Regions")
        train = page.get_by_role("button", name="Train")
        accuracy = page.get_by_text(re.compile(r"^Held-out .*%"))
        train.or_(accuracy).first.wait_for()
        if train.count():
            train.click()
        percent = accuracy.inner_text().split()[-1]
        mistake = first_mistake(page)
        assert ("✗ wrong" in mistake[0]) == (percent != "100%")
        assert colourfulness(page, "Evidence for") < colourfulness(page, "original", "Original")

        page.get_by_role("radio", name="Can the map be trusted?").click()
        ask, stable = (
            page.get_by_role("button", name="Run the checks"),
            page.get_by_text("Rank correlation of significance"),
        )
        ask.or_(stable).first.wait_for()
        if ask.count():
            ask.click()
        stable.wait_for()
        expect(page.get_by_text("has no masks")).to_be_visible()

        go(page, "Model")
        open_tab(page, "Save and load")
        model = download(page, "Save the model", tmp_path)

    with closing(new_page(f"{server.url}/model?data=standard&tab=files")) as page:  # another guest
        give(page, "A saved model", model)
        page.get_by_role("button", name="Load", exact=True).click()
        expect(page.get_by_role("combobox", name="Data set")).to_have_value(f"Yours: {model.stem}")
        settle(page)
        assert first_mistake(page) == mistake

        go(page, "Model")
        give(page, "They need no labels", new_pictures)
        page.get_by_role("button", name="Predict", exact=True).click()
        page.get_by_role("button", name="New predictions").wait_for()
        settle(page)
        table, new = (
            pd.read_csv(download(page, "New predictions", tmp_path)),
            load_dataset(new_pictures, features="classic"),
        )
        assert table.filter(like="score").to_numpy() == pytest.approx(
            load_model(model).class_scores(new.bags), abs=1e-6
        )
        with zipfile.ZipFile(download(page, "New overlays", tmp_path)) as overlays:
            assert len(overlays.namelist()) >= len(new)
        page.locator(".card").nth(1).locator("button").last.click()
        predicted = table.predicted[1].replace(";", ", ")
        expect(
            page.get_by_text(re.compile(f"Predicted {predicted.split(', ')[0]}.* · a new bag"))
        ).to_be_visible()
        settle(page)
        page.reload()
        page.get_by_role("button", name="Back to Model").click()
        open_tab(page, "Export")
        report = download(page, re.compile("Report$"), tmp_path)

    page = open_offline(report)
    expect(page.locator(".numbers b").first).to_have_text(percent)
    charts = page.locator(".plotly-graph-div")
    expect(charts.filter(has=page.locator(".main-svg"))).to_have_count(charts.count())
    assert charts.count() > 2 and page.locator("figure img").count() > 2
