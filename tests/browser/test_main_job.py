"""Upload, train and look, in Chromium."""

import re
import zipfile

import numpy as np
import pytest

from milcore import load_dataset
from milcore.data.samples import example_files
from milcore.library.store import Library
from tests.driving import go, settle, upload, wait_for_query

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def example(tmp_path):
    def write(name):
        (tmp_path / name).write_bytes(example_files()[name][1])
        return tmp_path / name

    return write


def test_an_upload_joins_the_library_and_no_stranger_sees_it(new_page, server, example):
    page = new_page(f"{server.url}/data?data=standard&tab=upload")
    upload(page, example(name := "slide-embeddings.zip"))
    expect(page.get_by_role("combobox", name="Data set")).to_have_value(f"Yours: {name}")
    expect(page.get_by_text("Held-out accuracy")).to_be_visible()
    expect(page.locator(".heatmaplayer image")).to_have_count(1)
    expect(page.get_by_text("UMAP of training")).to_be_visible()
    page.get_by_role("link", name="M3I's learned metric").click()
    page.wait_for_url(re.compile("/metrics.data=slide-embeddings.zip"))
    settle(page)
    go(page, "Data")
    page.get_by_role("tab", name="Upload your own").click()
    wait_for_query(page, tab="upload")
    expect(page.get_by_role("button", name="Load", exact=True)).to_have_count(0)
    stranger = new_page(page.url)
    expect(stranger.get_by_text("There is no data set named")).to_be_visible()
    assert "Yours: " not in stranger.content()


def test_a_folder_can_be_uploaded(new_page, server, example, tmp_path):
    pictures = zipfile.ZipFile(example("class-folders.zip"))
    pictures.extractall(tmp_path / "photos", sorted(pictures.namelist())[::3])
    page = new_page(f"{server.url}/data?data=standard&tab=upload")
    page.get_by_role("radio", name="A folder").click()
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "photos")
    count = len(list((tmp_path / "photos").rglob("*.jpg")))
    expect(page.get_by_text(f"{count} files")).to_be_visible()
    page.get_by_role("radio", name="Classic").click()
    page.get_by_role("button", name="Load", exact=True).click()
    wait_for_query(page, data="photos")
    go(page, "Data")
    expect(page.get_by_text("Your own data.")).to_be_visible()
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(str(count))


def test_a_long_job_outlasts_its_page_and_a_reload_and_can_be_cancelled(new_page, server, tmp_path):
    rng = np.random.default_rng(0)
    bag = np.repeat(np.arange(1000), 120)
    features = rng.normal(size=(len(bag), 8))
    np.savez(tmp_path / "large.npz", X=features, bag=bag, y=np.arange(1000) % 2)
    Library(server.home).add(load_dataset(tmp_path / "large.npz"), "large")
    page = new_page(server.link.replace("/?", "/metrics?data=large&formulation=paper&"))
    page.get_by_role("button", name="Train").click()
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_visible()
    go(page, "Regions")
    page.reload()
    cancel.click()
    expect(page.get_by_text("Training M3I was cancelled")).to_be_visible()
