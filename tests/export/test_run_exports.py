import csv
import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from milcore import M3I, DataError
from milcore.data.images.decoding import encode
from milcore.data.images.region_pictures import RegionPictures
from milcore.data.media.tiles import TilePictures
from milcore.evaluation.holdout import holdout
from milcore.evaluation.predicting import predict_run
from milcore.evaluation.run import train_run
from milcore.evaluation.trust import check_trust
from milcore.export import report, tables
from milcore.export.overlays import file_name, overlay_png, overlays_zip
from milcore.export.report import html_report
from milcore.export.spreadsheet import to_csv
from milcore.models.quantities import EVIDENCE
from milcore.viz.scale import Scale
from tests.awkward import ODD_NAMES
from tests.planted import planted
from tests.runs import KINDS, dataset, run_of, table_of


def read_back(frame):
    return pd.read_csv(io.StringIO(to_csv(frame)))


def test_formulas_stay_text_and_numbers_stay_numbers():
    cells = ["=1+1", "+a", "-a", "@a", "\tx", " =a", "-1", "a\r=b", "a=b", None]
    text = to_csv(pd.DataFrame({"=h": pd.Categorical(cells), "n": -1.5}))
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["'=h", "n"] and {row[1] for row in rows} == {"-1.5"}
    assert [row[0] for row in rows] == [*(f"'{c}" for c in cells[:6]), "-1", "a\r=b", "a=b", ""]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("kind", KINDS)
def test_tables_and_the_report_hold_the_models_own_scores(kind, method, monkeypatch):
    monkeypatch.setattr(report, "MOST_BAGS", 2)
    monkeypatch.setattr(report, "_EXAMPLES", 1)
    run = run_of(kind, method)
    data, model, own = run.data, run.model, run.own(range(len(run.data)))
    bags = read_back(tables.predictions(run))
    assert bags.filter(like="score: ").to_numpy() == pytest.approx(
        model.class_scores(data.bags, own)
    )
    assert bags.filter(like="probability: ").to_numpy()[run.test] == pytest.approx(
        model.predict_proba([data.bags[i] for i in run.test]), abs=1e-6
    )
    assert set(bags.model) == {run.description}
    instances = read_back(tables.instance_scores(run))
    evidence = np.concatenate(model.explain(data.bags, own))
    assert instances.filter(like="evidence: ").to_numpy() == pytest.approx(evidence, abs=1e-5)
    learned = instances.filter(like=f"{run.learned}: ").notna().any(axis=1)
    assert set(instances["set"][learned]) == {"training"}
    page = BeautifulSoup(html_report(run), "html.parser")
    accuracy = model.score([data.bags[i] for i in run.test], data.y[run.test])
    assert page.select_one(".numbers b").text == f"{accuracy:.0%}"
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert len(page.select(".plotly-graph-div")) >= 2 and not page.select("link, a[href]")


def test_the_report_names_the_positive_class_and_offers_no_upload():
    run = run_of("table", "milmpc")
    page = BeautifulSoup(html_report(run), "html.parser")
    assert page.find("th", string="positive_class").find_next("td").text == "class 1"
    scripts = [script.text for script in page.body.select("script")]
    assert scripts and all('"showSendToCloud": false' in script for script in scripts)
    with pytest.raises(DataError, match="needs the training bags"):
        html_report(predict_run(run.model, run.data))


def test_file_names_suit_every_system(tmp_path):
    assert file_name('size > 5? "big"') == "size _ 5_ _big_"
    (tmp_path / f"{file_name('数' * 150)}.png").touch()
    assert [set(path.stem) for path in tmp_path.iterdir()] == [{"数"}]


def test_top_regions_come_with_their_place_class_and_score():
    run = run_of("pictures")
    top = tables.top_instances(run).query("quantity == 'significance' and `class` == 'beach'")
    k, best = run.data.class_names.index("beach"), top.iloc[0]
    assert best.score == np.nanmax(np.concatenate(run.model.significance_)[:, k])
    assert top.score.is_monotonic_decreasing and len(top) == run.truth[run.train, k].sum()
    y, x = np.nonzero(run.data.region_map(run.data.bag_ids.index(best.bag)) == int(best.instance))
    box = best[["left", "top", "right", "bottom"]].tolist()
    assert box == pytest.approx([x.min(), y.min(), x.max() + 1, y.max() + 1], abs=2)


def test_tiles_keep_the_coordinates_of_their_file():
    run = run_of("tiles")
    assert np.array_equal(tables.instance_scores(run)[["x", "y"]], np.concatenate(run.data.coords))


def test_metrics_concepts_and_results_by_class():
    run = run_of("three classes")
    matrices = read_back(tables.learned_metrics(run)).iloc[:, 2:-1].to_numpy().reshape(3, 4, 4)
    assert matrices == pytest.approx(run.model.metrics_)
    bags = tables.predictions(run).query("set == 'held out'")
    recall = bags.groupby("label").correct.mean()
    assert tables.class_results(run).recall.tolist() == pytest.approx(recall.tolist())
    run = run_of("table", "milmpc")
    members = tables.concept_members(run)
    positive = {run.data.bag_ids[i] for i in run.train if run.truth[i, 1]}
    assert members.concept.max() == len(run.model.concept_sets_["class 1"].concepts)
    assert all(set(c.bag) == positive and c.seed.sum() == 1 for _, c in members.groupby("concept"))


@pytest.mark.parametrize("layout", ["regions", "tiles"])
def test_an_overlay_does_not_drift(layout):
    """The last patch of a 1003 x 617 picture is painted where it lies, to a pixel."""
    grey = encode(Image.new("RGB", (1003, 617), (128, 128, 128)), "PNG")
    if layout == "regions":
        pictures = RegionPictures([grey], [np.arange(35).reshape(5, 7)])
        box = [1003 * 6 / 7, 617 * 4 / 5, 1003, 617]
    else:
        corners = np.argwhere(np.ones((7, 5))) * 3900
        pictures = TilePictures.from_coords([corners], thumbnails=[grey], scale=32)
        box = np.array([6, 4, 7, 5]) * 3900 / 32
    data, scale = replace(dataset("table"), pictures=pictures), Scale(EVIDENCE, -1, 1)
    png = Image.open(io.BytesIO(overlay_png(data, 0, np.eye(35)[-1], scale, 1, "heat")))
    pixels = np.asarray(png, dtype=int)
    y, x = np.nonzero(pixels[..., 0] - pixels[..., 2] > 50)
    assert png.size == (1003, 617) and png.text["Title"] == "Evidence for class 1 in bag 0"
    assert [x.min(), y.min(), x.max() + 1, y.max() + 1] == pytest.approx(box, abs=1)


@pytest.mark.slow
def test_odd_names_stay_literal_and_inside_the_zip():
    run = run_of("odd names")
    names = zipfile.ZipFile(io.BytesIO(overlays_zip(run, "evidence"))).namelist()
    assert len(set(names)) == (run.truth | run.predicted)[run.test].sum()
    assert all(len(p.parts) == 3 and ".." not in p.parts for p in map(PurePosixPath, names))
    assert any(name.startswith("evidence/=SUM(A1)/") for name in names)
    assert "'=SUM(A1)" in set(read_back(tables.predictions(run)).label)

    page = BeautifulSoup(html_report(run, check_trust(run)), "html.parser")
    assert page.h1.text == f"M3I on {ODD_NAMES[0]}" and not page.select("[onerror]")
    assert set(ODD_NAMES) <= {cell.text for cell in page.select("td")}
    assert "Rank correlation of significance" in page.body.text
    scripts = "".join(script.text for script in page.body.select("script"))
    titles = [json.loads(text) for text in re.findall(r'"M of [^"]*"', scripts)]
    assert any(title.startswith("M of &lt;img src=x") for title in titles)


def test_every_instance_gets_the_class_that_is_lit_on_it():
    data = table_of(*planted(n_bags=60, classes=3, strength=9))
    run = train_run(data, M3I(), *holdout(data))
    for shown in (run, predict_run(run.model, data)):
        table = tables.instance_scores(shown)
        witnesses = table[table.instance == "0"][data.y != "class 0"]
        assert (witnesses.predicted == data.y[data.y != "class 0"]).all()
        assert set(table["predicted by"]) == {"activation"}
        assert table.score.equals(table.filter(like="activation: ").max(axis=1))


def test_groups_and_unlabelled_bags_are_predicted_too():
    bags, y = planted(n_bags=48)
    whole = replace(table_of(bags, y), groups=np.arange(48) // 6 * 2 + y)
    data = whole.labelled(range(42), whole.y[:42], whole.class_names)
    run = train_run(data, M3I(), *holdout(data))
    per_bag, per_group = tables.predictions(run), tables.group_predictions(run)
    rest = per_bag.query("set == 'unlabelled'")
    assert rest.predicted.tolist() == run.model.predict(bags[42:]).tolist()
    assert rest.label.isna().all() and len(tables.instance_scores(run)) == whole.sizes.sum()
    means = per_bag.groupby("group")["score: class 1"].mean()
    per_group = per_group.set_index("group").sort_index()
    assert per_group["score: class 1"].tolist() == pytest.approx(means.tolist())
    assert (per_group.predicted == "class 1").tolist() == (means > 0).tolist()
    held = per_group.query("set == 'held out'")
    assert run.group_accuracy() == (held.correct.sum(), len(held))
    assert "Held-out groups" in html_report(run)
