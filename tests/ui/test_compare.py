from functools import partial
from threading import Event

import numpy as np
import pytest

from milcore import MILMPC
from milcore.evaluation.comparison import compare
from milcore.evaluation.cross_validation.trials import run_trials
from milcore.evaluation.folds import Procedure
from milcore.evaluation.tuning import search
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks import trials
from milcore.ui.views.model import exports
from tests.evaluation.bags import dataset
from tests.planted import planted, planted_labels

pytestmark = pytest.mark.usefixtures("small_grids")


@pytest.fixture
def halted(monkeypatch):
    """Holds the work up after its 13th trial, until `released` is set."""
    state = type("State", (), {"ran": [], "reached": Event(), "released": Event()})

    def halting(*arguments):
        for trial in run_trials(*arguments):
            state.ran.append((trial.name, trial.split))
            yield trial
            if len(state.ran) == 13:
                state.reached.set()
                state.released.wait(60)

    monkeypatch.setattr(trials, "run_trials", halting)
    yield state
    state.released.set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "choices", "procedure"),
    [
        (planted, {}, Procedure(5, 2)),
        (partial(planted, classes=3), {"folds": 3, "repeats": 1}, Procedure(3, 1)),
        (planted_labels, {"folds": 3, "repeats": 1}, Procedure(3, 1)),
    ],
)
def test_the_page_opens_on_the_numbers_that_the_api_gives(open_app, make, choices, procedure):
    data = dataset(*make(n_bags=30))
    app = open_app("compare", data, **choices)
    expected = compare(data, ["m3i", "mean-svm"], procedure)
    for name in expected.finished:
        found = expected.interval(name, expected.measures[0])
        assert f"[{found.low:.3f}, {found.high:.3f}]" in app.html
    assert "the best" in app.text and len(app.get("plotly_chart")) == 3


@pytest.mark.slow
def test_the_ablation_takes_one_click(open_app):
    app = open_app("compare", dataset(*planted()), methods="majority", folds=2, repeats=1)
    app.press("Add the ablation")
    assert all(f">{title}</th>" in app.html for title in ("M3I", "C2B-SC", "C2B-M", "C2B"))
    assert "folds</small>" not in app.html


@pytest.mark.slow
def test_long_work_waits_for_its_button_and_only_changed_rows_are_redone(open_app, monkeypatch):
    monkeypatch.setattr(trials.Trials, "automatic", 0)
    app = open_app("compare", dataset(*planted()), methods="m3i,majority")
    assert "It takes about" in app.text and app.html.count("0 of 10 folds") == 2
    assert "folds</small>" not in app.press("Compare").html
    assert app.set("select_slider", "C", "1").html.count("0 of 10 folds") == 1
    assert "folds</small>" not in app.press("Compare").html


@pytest.mark.slow
def test_cancel_keeps_finished_folds_and_continuing_does_not_redo_them(open_app, halted):
    app = open_app("data", dataset(*planted()))
    app.patient = False
    app.go("compare")
    halted.reached.wait(60)
    job = QUEUE.find(app.session.watched["Comparing"][0])
    app.press("Cancel")
    halted.released.set()
    job.ended.wait()
    app.patient = True
    assert "was cancelled" in app.settle().text and "3 of 10 folds" in app.html
    app.press("Continue")
    assert len(halted.ran) == len(set(halted.ran)) == 60


@pytest.mark.slow
def test_auto_tune_and_a_chosen_cell_set_the_sidebar(open_app):
    data = dataset(*planted(strength=2))
    app = open_app("compare", data, "milmpc", view="tune", svm_C=0.1)
    assert "The sidebar has C 0.1" in app.text and "Keep" not in app.text
    app.press("Auto-tune")
    expected = search(data, MILMPC()).recommended()
    assert app.context().settings.parameters(app.context().method).items() >= expected.items()
    assert "optimistic" in app.text
    app.set("selectbox", "Use a cell", (3.0, 5))
    assert (app.address["svm_C"], app.address["nc"]) == ("3", "5")
    assert app.find("select_slider", "Concept limit").value == "5" and not app.get("progress")


@pytest.mark.slow
def test_auto_tune_never_overwrites_a_later_choice(open_app, halted, monkeypatch):
    monkeypatch.setattr(trials.Trials, "automatic", 0)
    app = open_app("compare", dataset(*planted(strength=2)), "milmpc", view="tune")
    app.patient = False
    app.press("Auto-tune").set("select_slider", "Concept limit", "7")
    halted.released.set()
    app.patient = True
    assert "Recommended" in app.settle().text and app.address["nc"] == "7"


@pytest.mark.slow
def test_a_confusion_cell_opens_its_bags(open_app):
    data = dataset(*planted(strength=1))
    app = open_app("compare", data, methods="m3i").set("selectbox", "Cell", (1, 0))
    app.press("Open in Inspect")
    missed = compare(data, ["m3i"], Procedure(5, 2)).confusion("m3i")[1][0]
    assert app.address.page == "inspect" and app.address.numbers("among", 999) == missed.tolist()


def test_a_class_that_is_never_predicted_is_named(open_app):
    bags, _ = planted(n_bags=100, strength=0)
    app = open_app("compare", dataset(bags, ["rare"] * 10 + ["usual"] * 90), methods="bag-size")
    assert "never predicts rare" in app.text


def test_a_class_of_one_bag_is_named_literally(open_app):
    bags, y = planted()
    app = open_app("compare", dataset(bags, ["**rare**", *map(str, y[1:])]))
    assert r"\*\*rare\*\* has only one bag" in app.error[0].value


@pytest.mark.slow
def test_the_datas_test_bags_are_scored_once_and_kept_out_of_tuning(open_app):
    bags, y = planted(n_bags=40, strength=2)
    data = dataset(bags, y, folds=np.repeat(["train", "test"], [30, 10]))
    app = open_app("compare", data, "milmpc")
    assert "own split into 30 training and 10 test bags" in app.text
    app.set("button_group", "View", "tune").press("Auto-tune")
    alone = search(dataset(bags[:30], y[:30]), MILMPC())
    assert f"best cell's {alone.means('accuracy').max():.3f}" in app.text
    assert (
        app.context().settings.parameters(app.context().method).items()
        >= alone.recommended().items()
    )


@pytest.mark.slow
def test_under_shuffled_labels_a_cell_lists_its_own_bags(open_app):
    data = dataset(*planted(n_bags=40))
    app = open_app("compare", data, methods="mean-svm", shuffled=1).set("selectbox", "Cell", (1, 0))
    found = compare(data, ["mean-svm"], Procedure(5, 2, shuffled=True))
    cell, listed = found.confusion("mean-svm")[1][0], app.dataframe[0].value
    assert listed["Bag"].tolist() == [data.bag_ids[i] for i in cell]
    assert set(listed["Shuffled label"]) == {"1"} and set(listed["Predicted"]) == {"0"}
    assert listed["Real label"].tolist() == data.y[cell].astype(str).tolist()
    assert app.press("Open in Inspect").address.numbers("among", 999) == cell.tolist()


def test_geojson_is_exported_for_the_chosen_class(open_app, monkeypatch):
    files = {}
    monkeypatch.setattr(
        exports, "download_button", lambda label, make, *_: files.update({label: make})
    )
    monkeypatch.setattr(exports, "has_positions", lambda data: True)
    monkeypatch.setattr(exports, "geojson_zip", lambda run, k: run.data.class_names[k])
    app = open_app("model", dataset(*planted(classes=3)), tab="export", **{"class": "2"})
    assert files["Top tiles as GeoJSON"]() == "2"
    app.set("selectbox", "Class", "1")
    assert files["Top tiles as GeoJSON"]() == "1"
