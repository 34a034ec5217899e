import json
import re

import numpy as np
import pytest

from milcore.evaluation.inspection.browsing import sort_bags
from milcore.library.tasks.fit import TrustChecks
from tests.awkward import ODD_NAMES
from tests.runs import KINDS, dataset
from tests.ui.app import few


def focus_on(app, i, instance=None, k=None, **more):
    data = app.run.data
    name = None if k is None else data.class_names[k]
    app.go("inspect", bag=data.bag_ids[i], instance=instance, **{"class": name}, **more)
    assert not app.error


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_data_is_explained_and_checked(open_app, kind, method):
    app = open_app("inspect", few(dataset(kind)), method)
    assert re.search(r"Predicted \*\*.*\d+%", app.text) and "held out" in app.text
    app.session_state["unfolded Features that drive the distance"] = True
    assert "best match in this bag" in app.settle().text and len(app.get("plotly_chart")) == 3
    assert "trained on" in app.set("selectbox", "Bags", "training").text
    app.set("toggle", app.run.method.title, True)
    assert "**M3I** predicts" in app.text and "**MILMPC** predicts" in app.text
    app.set("button_group", "View", "trust")
    assert "Fall in score" in app.text and "Rank correlation of evidence" in app.text
    assert ("AUC of evidence" in app.text) == (dataset(kind).instance_truth is not None)


@pytest.mark.slow
def test_switching_off_shows_the_score_of_the_smaller_bag(open_app):
    app = open_app("inspect", dataset("table"))
    run, top = app.run, app.find("selectbox", "Why this").value
    i = run.data.bag_ids.index(app.press("Switch off").address["bag"])
    shown = re.search(r"goes from (\S+) to \*\*(\S+)\*\*", app.text.replace("−", "-"))
    expected = run.model.decision_function(
        [run.data.bags[i], np.delete(run.data.bags[i], top, axis=0)]
    )
    assert list(map(float, shown.groups())) == pytest.approx(expected, rel=0.01)
    assert "With 2 instances off" in app.press("Switch off instance").text
    assert "With 2 instances off" in open_app("learn").visit(app.address).text  # so has a link
    assert "goes from" not in app.press("Switch on").press("All on").text
    focus_on(app, i, 0, off=",".join(map(str, range(1, len(run.data.bags[i])))))
    assert app.button(key="switch").disabled


@pytest.mark.slow
def test_significance_is_offered_only_where_it_exists(open_app):
    app = open_app("inspect", dataset("pictures"))
    run = app.run
    assert app.find("selectbox", "Map").options == ["Evidence", "Activation", "Likeness"]
    i = run.train[0]
    k = run.truth[i].argmax()
    focus_on(app, i, 3, k, map="significance")
    weights = run.model.significance_[0][:, k]
    assert f"{1 + (weights > weights[3]).sum()} by significance." in app.text
    assert "counts more" in app.html
    focus_on(app, i, 3, (k + 1) % 4, map="significance")
    assert "for the class" in app.html and "by significance" not in app.text


@pytest.mark.slow
def test_stepping_follows_the_filter_and_the_order(open_app):
    app = open_app("inspect", dataset("three classes"))
    run = app.run
    app.set("selectbox", "Labelled", run.data.class_names[2]).set("selectbox", "Order", "uncertain")
    expected, seen = sort_bags(run, run.test, "uncertain", 2), []
    for _ in expected:
        seen.append(run.data.bag_ids.index(app.address["bag"]))
        app.press("Next")
    assert seen == expected and f"1 of {len(expected)}" in app.text
    focus_on(app, 0, among="0,7")
    assert app.press("Previous").address["bag"] == run.data.bag_ids[7]
    assert app.find("selectbox", "Bags").value == "selected"


def test_a_link_to_what_the_data_lacks_says_so(open_app):
    app = open_app("inspect", dataset("table"), bag="gone", instance=999, off="0,1,2,x,-1")
    assert "not in this data set" in app.text and "Predicted" in app.text and not app.error


def test_odd_names_are_literal(open_app):
    app = open_app("inspect", dataset("odd names"))
    k = app.run.data.class_names.index(ODD_NAMES[0])
    focus_on(app, app.run.truth[:, k].argmax(), 0, k)
    assert f"Labelled **{ODD_NAMES[0]}**" in app.text
    assert not [text for text in app.markdown if "<img" in text.value.replace("\\<", "")]
    charts = [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]
    for chart in charts:
        del chart["layout"]["meta"]  # a talk's figure writes this on a canvas, as plain text
    assert "&lt;img" in str(charts) and "<img" not in str(charts) and "<img" not in app.html


def test_long_checks_wait_for_a_button_and_flat_weights_are_reported(open_app, monkeypatch):
    monkeypatch.setattr(TrustChecks, "automatic", 0)
    app = open_app("inspect", dataset("table"), variant="c2b-m", view="trust")
    assert "weights are flat" in app.warning[0].value and "Fall in score" not in app.text
    app.press("Run the checks")
    assert "Fall in score" in app.text and "correlation of significance" not in app.text
