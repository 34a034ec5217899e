"""A researcher's jobs from the first upload to the last download, through the pages."""

import re
import runpy
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import streamlit as st
from scipy.io import savemat

from milcore import load_dataset, load_model
from milcore.data.files.sources import Upload
from milcore.data.samples.examples import zipped
from milcore.evaluation.methods import BASELINES, USUAL
from tests.data.files import csv
from tests.planted import planted
from tests.runs import example


@pytest.fixture
def download(monkeypatch):
    """A function from a download button's label to its file, which AppTest cannot fetch."""
    files, draw = {}, st.download_button

    def record(label, data, *arguments, **keywords):
        files[label] = data
        return draw(label, data, *arguments, **keywords)

    def fetch(label):
        content = files[label]()
        return content.encode() if isinstance(content, str) else content

    monkeypatch.setattr(st, "download_button", record)
    return fetch


@pytest.mark.slow
def test_a_benchmark_is_tuned_compared_exported_and_reproduced(
    open_app, download, small_grids, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    bags, y = planted(n_bags=30, strength=3)
    owner = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags]) + 1
    savemat("planted.mat", {"X": np.concatenate(bags), "bag": owner, "y": y})
    app = open_app("data", "standard", tab="upload")
    app.upload("A table", "planted.mat", (tmp_path / "planted.mat").read_bytes()).press("Load")
    app.go("compare", folds=2).set("number_input", "Repeats", 1).set("number_input", "Folds", 3)
    assert "3-fold cross-validation, 1 repeat" in app.text and "the best accuracy" in app.text
    assert len(pd.read_csv(BytesIO(download("Table as CSV")))) == len(USUAL)

    app.set("button_group", "View", "tune").press("Auto-tune")
    recommended = r"Recommended: C ([\d.]+), margin ([\d.]+)\*\*, now in the sidebar"
    price, margin = re.search(recommended, app.text).groups()
    app.set("button_group", "Method", "milmpc")  # the quicker one to nest
    assert "MILMPC for each C and nc" in app.text
    shown = app.press("Get the nested score").press("Add all baselines").html
    assert "folds</small>" not in shown
    assert app.visit(app.address).html == shown  # even the fit times: nothing ran again

    (script := tmp_path / "reproduce.py").write_bytes(download("Python script"))
    call = rf"'m3i': make_method\('m3i', C={price}(\.0)?,.* margin={margin},"
    assert re.search(call, script.read_text("utf-8"))
    runpy.run_path(script)["comparison"].table().to_csv("again.csv", index=False)
    exported, again = pd.read_csv(BytesIO(download("Table as CSV"))), pd.read_csv("again.csv")
    pd.testing.assert_frame_equal(*(t.drop(columns="fit_seconds") for t in (exported, again)))
    assert set(exported.method) == {*USUAL, *BASELINES, "milmpc-tuned"}
    assert len(pd.read_csv(BytesIO(download("Scores per fold")))) == 3 * len(exported)
    for accuracy in exported.accuracy:
        assert f"{accuracy:.3f}" in shown
        assert f"{accuracy:.3f}" in download("Table as LaTeX").decode()


def first_mistake(app):
    """The verdict on the worst held-out bag, and the reason that is given for it."""
    app.go("inspect").set("selectbox", "Order", "mistakes")
    assert re.search(r"\b1 of \d+", app.text)
    texts = [one.value for one in app.markdown]
    return [next(text for text in texts if part in text) for part in ("· Predicted", "It speaks")]


def do_the_job_on_pictures(open_app, download, pictures, new_pictures, has_masks):
    """Train, find a mistake, check the map, save, load as somebody else, predict and report."""
    app = open_app("data", "standard", tab="upload").upload("A table", *pictures)
    app.set("button_group", "Features", "classic").press("Load").go("regions")
    percent = f"{app.run.accuracy()[0]:.0%}"
    assert re.search(rf"Held-out .*{percent}", app.text)
    mistake = first_mistake(app)
    assert ("✗ wrong" in mistake[0]) == (percent != "100%")
    app.set("button_group", "View", "trust")
    assert "Rank correlation of significance" in app.text
    assert ("Peak of activation on the target" if has_masks else "has no masks") in app.text
    app.go("model", tab="files")
    model = download("Save the model")

    app = open_app("model", "standard", guest="g" * 32, tab="files")
    app.upload("A saved model", "m.milcore", model, False).press("Load")
    assert first_mistake(app) == mistake
    app.go("model").upload("Files like", *new_pictures).press("Predict")
    table = pd.read_csv(BytesIO(download("New predictions")))
    new = load_dataset(new_pictures, features="classic")
    expected = load_model(Upload("m.milcore", model)).class_scores(new.bags)
    assert table.filter(like="score").to_numpy() == pytest.approx(expected, abs=1e-6)
    assert len(zipfile.ZipFile(BytesIO(download("New overlays"))).namelist()) >= len(new)
    app.go("inspect", new=app.address["new"], bag=new.bag_ids[1])
    assert re.search(rf"Predicted \*\*{table.predicted[1].split(';')[0]}.*a new bag", app.text)
    app.go("model", tab="export")
    assert f"Held-out accuracy<b>{percent}</b>" in download("Report").decode()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["class-folders.zip", "multi-label.zip"])
def test_the_job_on_the_example_files(open_app, download, name):
    files = example(name), example("new-scenes.zip")
    do_the_job_on_pictures(open_app, download, *files, has_masks=False)


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["masks", "multilabel.csv"])
def test_the_job_on_photographs(open_app, download, public_data, labels):
    root = public_data / "msrc8"
    extras = root.glob("masks/*/*") if labels == "masks" else [root / labels]
    images = sorted(root.glob("images/*/*"))[::5]
    labelled = {path.relative_to(root).as_posix(): path.read_bytes() for path in [*images, *extras]}
    new = {path.name: path.read_bytes() for path in images[::14]}
    files = Upload("msrc8.zip", zipped(labelled)), Upload("unlabelled.zip", zipped(new))
    do_the_job_on_pictures(open_app, download, *files, has_masks=labels == "masks")


def test_a_bad_file_is_explained_and_loses_nothing(open_app):
    rows = [(f"b{i // 2}", "ab"[i // 2 % 2], np.sin(i) if i else "", np.cos(i)) for i in range(24)]
    app = open_app("data", "musk1", tab="upload")
    app.upload("A table", "gaps.csv", csv("bag,label,width,height", rows).encode())
    assert "What each column is taken for" in app.text
    assert "width" in app.press("Load").error[0].value and app.address["data"] == "musk1"
    assert "Filled 1 missing" in app.press("Fill the gaps with medians").go("data").text


@pytest.mark.slow
def test_the_servers_disk_is_offered_only_within_the_data_folder(open_app, libraries, tmp_path):
    app = open_app("data", "standard", guest="g" * 32, tab="upload")
    assert "The server" not in app.find("button_group", "From").options
    libraries.data_dir = tmp_path / "course"
    libraries.data_dir.mkdir()
    (libraries.data_dir / "bags.csv").write_bytes(example("bags.csv")[1])
    app.settle().set("button_group", "From", "server")
    app.find("selectbox", "A file or folder").options.append("../")  # as if it were typed
    assert "outside the data folder" in app.set("selectbox", "A file or folder", "../").text
    assert (
        "Your own data." in app.set("selectbox", "A file or folder", "bags.csv").press("Load").text
    )
