import json
import re
from io import BytesIO

import numpy as np
import pytest
import streamlit as st
from PIL import Image

from milcore.models.milmpc.concepts import analyse_concepts, members
from milcore.viz.metrics import Metrics
from milcore.viz.points import instance_map, with_concepts
from tests.planted import planted
from tests.runs import run_of, table_of


def charts(app):
    specs = (json.loads(chart.proto.spec) for chart in app.get("plotly_chart"))
    return {spec["layout"]["meta"]["name"]: spec for spec in specs}


def test_the_two_true_parts_lead_the_concepts(open_app):
    app = open_app("concepts", "generalised", "milmpc", concept=2)
    assert "Concept 2 of positive" in app.text and "with the others it gives" in app.text
    assert charts(app)["profile"]["layout"]["yaxis"]["ticktext"] == ["y", "x"]
    app.set("select_slider", "Concept limit", "2")
    assert "**Before**: 5 concepts, 3 lost" in app.text and "0 new" in app.text
    after, before = (trace["y"] for trace in charts(app)["concept-set-size"]["data"])
    assert len(before) == 6 and after == before[:3]


def test_concepts_opens_on_the_one_that_contributes_most(open_app):
    app = open_app("concepts", "platelets", "milmpc")
    leading = analyse_concepts(app.run, app.run.witness_class).by_contribution[0]
    assert leading.number > 1 and f"Concept {leading.number} of platelet" in app.text


def test_a_lasso_is_kept_in_the_address_and_nonsense_in_it_is_passed_over(open_app):
    app = open_app("concepts", "standard", "milmpc", lasso="0.1,2.3,2.99,999.0,x", of="")
    assert "2 selected instances" in app.text and "selected" not in app.press("Clear").text[-300:]


def test_two_runs_metrics_share_their_rows_and_scale(open_app):
    app = open_app("metrics", "standard").set("select_slider", "C", "1")
    maps = charts(app)["metric-before-and-after"]["data"]
    assert len(maps) == 3 and len({(one["zmax"], tuple(one["y"])) for one in maps}) == 1
    assert charts(app)["features"]["data"][1]["name"] == "the run before"


@pytest.mark.slow
@pytest.mark.parametrize("data", ["standard", "scenes"])
def test_a_metric_is_explained_or_said_to_be_unmoved(open_app, data):
    app = open_app("metrics", data, tab="matches", below="map")
    assert "nearest matches" in app.text and "drag around several" in app.text
    assert "a difference along it counts" in app.go("metrics", tab="directions").text
    app.go("metrics", variant="c2b-sc", tab="directions")
    assert "learns no metric" in app.info[0].value and "No direction was" in app.text


def test_the_chosen_class_and_concept_are_drawn_last():
    run = run_of("three classes", "milmpc")
    ids = np.array([(i, j) for i in run.train for j in range(run.data.sizes[i])])
    plain = instance_map(run, 1, ids, np.random.default_rng(0).random((len(ids), 2)), "")
    assert [layer.name for layer in plain.layers] == ["class 0", "class 2", "class 1"]
    shown = with_concepts(plain, run, 1, analyse_concepts(run, 1).by_contribution, 3)
    on_top = {tuple(ids[row]) for row in shown.layers[-1].rows}
    assert on_top == {one[:2] for one in members(run, 1, 3)} and shown.groups[-1].number == 3


@pytest.mark.slow
def test_a_bounded_fit_says_how_to_read_what_it_left_out(open_app):
    data = table_of(*planted(n_bags=40, sizes=(300, 301)))
    assert "The rest have no significance" in open_app("regions", data, exact=False).text
    assert "The rest have no significance" not in open_app("regions", data).text
    app = open_app("concepts", data, "milmpc", exact=False)
    assert any("candidates, out of" in chart.proto.spec for chart in app.get("plotly_chart"))


def test_metrics_names_the_feature_that_counts_against_the_mean(open_app):
    data = table_of(*planted(n_bags=60, p=6, strength=4))
    app = open_app("metrics", data, C=1000, margin=0.5)
    assert "To recognise class 1, M3I attends most to feature 0" in app.text
    assert "Weight, where 1 is the mean" in str(charts(app)["features"])


def test_relative_weights_do_not_depend_on_a_common_factor():
    small, large = (Metrics(f * np.diag([3.0, 1, 2])[None], list("abc"), ["k"]) for f in (0.1, 9))
    assert small.relative(0) == pytest.approx(np.diag([0.5, -0.5, 0]))
    assert large.relative(0) == pytest.approx(small.relative(0))


def test_an_unnamed_axis_is_shown_by_the_instances_at_its_ends(open_app):
    data = table_of(*planted(n_bags=60, p=6, strength=4))
    data.texts = [[f"Value {x:.2f}" for x in bag[:, 0]] for bag in data.bags]
    data.recipe = {"text_encoder": "test"}
    app = open_app("metrics", data, C=1000, margin=0.5, tab="features")
    assert "at its two ends show" in app.text and "features" not in charts(app)
    (ends,) = (one.proto.json for one in app.get("bidi_component") if "axis 0" in one.proto.id)
    values = [float(value) for value in re.findall(r"Value (-?[\d.]+)", ends)]
    assert max(values[:2]) < -1 and min(values[2:]) > 3


@pytest.mark.slow
@pytest.mark.parametrize("page", ["concepts", "metrics"])
@pytest.mark.parametrize("kind", ["text", "rows"])
def test_instances_of_any_kind_make_a_figure_for_a_talk(open_app, monkeypatch, page, kind):
    data, files = table_of(*planted(n_bags=30, p=6, strength=4)), {}
    if kind == "text":
        data.texts = [[f"<i>Value</i> {x:.2f}" for x in bag[:, 0]] for bag in data.bags]
    monkeypatch.setattr(
        st, "download_button", lambda label, make, *_, **__: files.update({label: make})
    )
    app = open_app(page, data, tab="matches")
    sent = (one.proto.json for one in app.get("bidi_component"))
    drawings = "".join(each for each in sent if '"descriptions"' not in each)  # a map sets text
    assert "<i>" not in drawings and ("&lt;i&gt;Value" in drawings) == (kind == "text")
    figure = np.asarray(Image.open(BytesIO(files["Figure for a talk"]())).convert("L"))
    assert figure.shape[1] == 1920 and (figure[200:] < 128).mean() > 0.003
