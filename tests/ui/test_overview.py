import json
from dataclasses import replace

import numpy as np

from milcore.evaluation.inspection.browsing import lit_counts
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
    assert labels == ["defect", "defect", "nothing found"]


def test_the_count_of_lit_pictures_is_that_of_the_drawn_maps():
    run = run_of("pictures")
    lit, has = np.array([(run.pixel_map(i, 1) > 0).any() for i in run.test]), run.truth[run.test, 1]
    assert lit_counts(run, 1) == (lit[has].sum(), has.sum(), lit[~has].sum(), (~has).sum())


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


def test_a_rare_class_has_its_threshold_stated(open_app):
    bags, y = planted(n_bags=300)
    kept = np.flatnonzero((y == 0) | (np.cumsum(y) <= 24))
    app = open_app("overview", table_of([bags[i] for i in kept], y[kept]))
    note = f"predicts class 1 from {app.run.model.probability_thresholds_[1]:.0%} probability"
    assert note in app.text and note in app.go("inspect").text
    assert "to allow for class sizes" not in open_app("overview", dataset("table")).text
