import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

import milcore
from milcore.data.samples import SAMPLES
from milcore.evaluation.inspection.browsing import lit_counts, sort_by_clarity
from milcore.ui.views.regions import demonstration
from milcore.viz.scale import scale_of
from tests.planted import planted
from tests.runs import dataset, run_of, table_of


def galleries(app):
    data = (json.loads(one.proto.json or "{}") for one in app.get("bidi_component"))
    return [each["grid"]["cards"] for each in data if "clickable" in each]


def test_it_opens_on_the_class_with_witnesses_whatever_its_name(open_app):
    bags, y = planted(n_bags=60)
    app = open_app("overview", table_of(bags, 1 - y, ["defect", "ok"]))
    assert "Each **bag** is a set of" in app.text and "count most for “defect”" in app.text
    learned, held_out = galleries(app)[:2]
    assert {card["panels"][0]["label"] for card in learned} == {"defect"}
    labels = [card["panels"][0]["label"] for card in held_out]
    assert labels == ["defect", "defect", "nothing stands out"]


def test_the_count_of_lit_pictures_is_that_of_the_drawn_maps():
    run = run_of("pictures")
    lit, has = np.array([(run.pixel_map(i, 1) > 0).any() for i in run.test]), run.truth[run.test, 1]
    assert lit_counts(run, 1) == (lit[has].sum(), has.sum(), lit[~has].sum(), (~has).sum())


@pytest.mark.slow
def test_a_shortcut_comes_first_and_can_be_left_out(open_app):
    bags, y = planted(n_bags=60)
    bags = [
        np.column_stack([bag, np.full(len(bag), 5.0 * k)]) for bag, k in zip(bags, y, strict=True)
    ]
    data = table_of(bags, y)
    app = open_app("overview", replace(data, feature_names=[*data.feature_names[:-1], "ward"]))
    assert "ward" in app.warning[0].value and app.text.count("Possible shortcut") == 1
    app.press("Leave it out")
    assert app.run.data.left_out_names == ["ward"] and "not a feature" in app.text
    assert "Leave it out" not in [button.label for button in app.button]


@pytest.mark.slow
def test_a_rare_class_has_its_threshold_stated(open_app):
    bags, y = planted(n_bags=300)
    kept = np.flatnonzero((y == 0) | (np.cumsum(y) <= 24))
    app = open_app("overview", table_of([bags[i] for i in kept], y[kept]))
    note = f"predicts class 1 from {app.run.model.probability_thresholds_[1]:.0%} probability"
    assert note in app.text and note in app.go("inspect").text
    assert "allow for class sizes" not in open_app("overview", dataset("table")).text


@pytest.mark.slow
def test_the_first_heartbeats_shown_have_their_odd_beat_lit_and_explained(open_app):
    app = open_app("overview", "heartbeats")
    run, cards = app.run, galleries(app)[0]
    assert "which beats earned the label" in app.header[0].value
    for card in cards:
        i = run.data.bag_index(card["title"])
        weights = run.values("significance", [i])[0][:, 0]
        assert weights.max() > scale_of(run, "significance").cutoff
        assert run.data.instance_truth[i][weights.argmax(), 0] == 1
        assert card["remark"].startswith("It comes early")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "low", "high"), [("C", 1, 3e4), ("margin", 0.1, 1), ("nc", 1, 30)]
)
def test_each_demonstration_lights_more_of_its_first_bag(setting, low, high):
    there = demonstration(setting)
    name, method = there["data"], there["method"] or "m3i"
    sample, data = SAMPLES[name], milcore.load_sample(name)
    usual = {"m3i": milcore.M3I, "milmpc": milcore.MILMPC}[method](**sample.settings[method])
    changes = [{}, {setting: low}, {setting: high}]
    run, *ends = (milcore.train(data, clone(usual).set_params(**change)) for change in changes)
    k, scale = data.class_index(sample.positive_class), scale_of(run, run.learned, *ends)
    i = sort_by_clarity(run, run.learned, run.train[run.truth[run.train, k]], k)[0]
    few, many = ((scale.steps(end.values(run.learned, [i])[0][:, k]) > 0).sum() for end in ends)
    assert few < many


def test_instances_are_shown_under_their_bags_whole_names(open_app):
    data = table_of(*planted(n_bags=30))
    ids = [f"{day}/03/2020" for day in range(1, 31)]
    cards = galleries(open_app("regions", replace(data, bag_ids=ids), show="top"))[0]
    assert cards and {card["title"] for card in cards} <= set(ids)
