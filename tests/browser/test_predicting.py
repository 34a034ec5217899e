"""Maps and new files under a pointer. tests/ui/test_whole_jobs.py checks the numbers."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from milcore.data.samples import example_files
from tests.driving import go, settle

expect = pytest.importorskip("playwright.sync_api").expect


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def give(page, label, path):
    uploader = page.get_by_test_id("stFileUploader").filter(has_text=label)
    uploader.locator("input").set_input_files(path)


def colourfulness(page, alt):
    """The share of the picture on Inspect that is not grey."""
    source = page.locator(".stage").get_by_alt_text(alt).get_attribute("src")
    picture = Image.open(BytesIO(b64decode(source.partition(",")[2])))
    return (np.ptp(np.asarray(picture), axis=2) > 8).mean()


def test_a_downloaded_model_loads_and_predicts_pictures_that_open(new_page, server, tmp_path):
    (pictures := tmp_path / "new-scenes.zip").write_bytes(example_files()[pictures.name][1])
    page = new_page(f"{server.url}/model?data=scenes&tab=files")
    give(page, "A saved model", model := download(page, "Save the model", tmp_path))
    page.get_by_role("button", name="Load", exact=True).click()
    expect(page.get_by_role("combobox", name="Data set")).to_have_value(f"Yours: {model.stem}")
    settle(page)
    go(page, "Model")
    give(page, "They need no labels", pictures)
    page.get_by_role("button", name="Predict", exact=True).click()
    page.get_by_role("button", name="New predictions").wait_for()
    settle(page)
    predicted = pd.read_csv(download(page, "New predictions", tmp_path)).predicted[1]
    page.locator(".card").nth(1).locator("button").last.click()
    expect(page.get_by_text(re.compile(f"Predicted {predicted}.* · a new bag"))).to_be_visible()
    expect(page.locator(".thumbnails img").first).to_be_visible()
    settle(page)
    page.reload()
    mapped = colourfulness(page, f"for {predicted}")
    page.get_by_role("button", name="Original").click()
    assert mapped < colourfulness(page, "original")
    page.get_by_role("button", name="Back to Model").click()
    expect(page.get_by_role("button", name="New predictions")).to_be_visible()
