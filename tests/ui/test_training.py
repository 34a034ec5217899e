"""The sidebar and the run that it describes."""

import re
from contextlib import contextmanager
from threading import Event

import numpy as np
import pytest
import streamlit as st

from milcore import DataError
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks import fit
from milcore.models.milmpc.concepts import concept_sets
from milcore.ui import work
from tests.evaluation.bags import dataset
from tests.planted import planted
from tests.runs import table_of


def has_gallery(app):
    return bool({"regions", "significance"} & {one.key for one in app.get("bidi_component")})


@pytest.mark.slow
def test_the_app_opens_on_a_trained_example_with_its_four_pictures(open_app):
    app = open_app(data="")
    accuracy, majority = map(int, re.search(r"\((\d+)%;.*? scores (\d+)%", app.text).groups())
    assert app.address["data"] == "flowers" and accuracy > 4 * majority
    assert len(app.get("plotly_chart")) == 2 and "UMAP of training" in app.text and not app.warning
    assert all(f"(./{page}?data=flowers" in app.text for page in ("regions", "metrics", "concepts"))


@pytest.mark.slow
def test_a_moved_slider_refits_and_every_run_is_kept(open_app):
    app = open_app("regions", "digits").set("select_slider", "Margin", "0.05")
    assert app.run.model.margin == 0.05
    app.set("button_group", "Method", "milmpc").set("select_slider", "Concept limit", "2")
    assert len(concept_sets(app.run)[1].concepts) == 2
    assert list(concept_sets(app.set("selectbox", "Positive class", "0").run)) == [0]
    kept = app.library.runs("digits")
    assert [entry.method for entry in kept] == 2 * ["m3i"] + 3 * ["milmpc"]
    assert all(f"run={entry.key}" in app.html and entry.scores for entry in kept)


def test_a_large_fit_waits_for_the_button_and_the_old_result_says_that_it_is_old(
    open_app, monkeypatch
):
    app = open_app("regions", dataset(*planted()))
    monkeypatch.setattr(fit.Fit, "automatic", 0)
    app.set("select_slider", "C", "10")
    assert "from earlier settings" in app.info[0].value and has_gallery(app)
    assert "no trained model" in app.go("model", tab="files").text  # nothing saves the old one
    assert app.press("Train").run.model.C == 10
    assert "C=10," in app.text and not app.info


def test_a_fit_that_ends_while_its_page_is_drawn_is_shown(open_app, monkeypatch):
    monkeypatch.setattr(fit.Fit, "automatic", 0)
    app, go_on = open_app("model", dataset(*planted())), Event()
    train_run, peek = fit.train_run, work.cached_result

    def held(*arguments, **named):
        assert go_on.wait(60)
        return train_run(*arguments, **named)

    def just_too_early(task):
        assert peek(task) is None
        go_on.set()
        assert QUEUE.find(task.identity).ended.wait(60)

    monkeypatch.setattr(fit, "train_run", held)
    monkeypatch.setattr(work, "cached_result", just_too_early)
    assert "trained on" in app.press("Train").text and not app.info
    assert len(app.library.runs(app.context().source.id)) == 1


def test_a_failure_is_a_message_and_keeps_the_result(open_app, monkeypatch):
    def fail(*arguments, memory):
        raise DataError("It *broke*.")

    app = open_app("regions", dataset(*planted()))
    monkeypatch.setattr(fit, "train_run", fail)
    assert r"It \*broke\*" in app.set("select_slider", "C", "10").error[0].value
    assert has_gallery(app) and "from earlier settings" in app.text
    monkeypatch.undo()
    assert app.press("Train").run.model.C == 10


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_past_the_memory_budget_it_refuses_and_a_cap_helps(open_app, monkeypatch, method):
    monkeypatch.setattr(work, "MEMORY_BUDGET", 0)
    app = open_app("regions", dataset(*planted(n_bags=60, p=2, sizes=(100, 101))), method)
    assert "GB of memory" in app.warning[0].value and app.run is None
    context = app.context()
    monkeypatch.setattr(
        work, "MEMORY_BUDGET", 0.99 * context.settings.fit(context.method).cost().memory
    )
    assert app.set("selectbox", "Instances per bag", "10").run.model.max_instances == 10


def test_flat_weights_are_reported(open_app):
    app = open_app("regions").set("selectbox", "Variant", "C2B: nothing learned")
    assert "flat" in app.warning[0].value and "learned which" not in app.text


def test_a_model_at_chance_is_not_said_to_have_learned(open_app):
    app = open_app(data=dataset(*planted(n_bags=120, strength=0)))
    assert "no clear step above chance" in app.warning[0].value
    assert "learned which" not in app.go("regions").text and "may be noise" in app.text


def test_one_class_is_a_plain_message(open_app):
    bags, y = planted()
    assert "only one class" in open_app(data=dataset(bags, np.zeros_like(y))).error[0].value


def test_the_datas_own_split_is_the_split_on_every_page(open_app):
    data = dataset(*planted(n_bags=40), folds=np.repeat(["train", "test"], [30, 10]))
    app = open_app(data=data, held_out=0.5)
    assert app.run.test.tolist() == list(range(30, 40))
    assert "Held out" not in [slider.label for slider in app.select_slider]


def test_only_large_data_is_opened_and_drawn_under_a_spinner(open_app, monkeypatch):
    said, data = [], table_of(*planted())
    monkeypatch.setattr(st, "spinner", lambda text, **_: saying(said, text))
    app = open_app("regions", data)
    assert said == []
    monkeypatch.setattr("milcore.library.source.LARGE_BYTES", 0)
    app.settle()
    assert said == ["Checking the data's files", "Drawing the page"]


@contextmanager
def saying(said, text):
    said.append(text)
    yield
