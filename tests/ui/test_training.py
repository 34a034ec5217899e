"""The sidebar and the run that it describes."""

import numpy as np
import pytest

from milcore import DataError, Dataset
from milcore.ui import training
from tests.planted import planted


def dataset(**shape):
    bags, y = planted(**shape)
    names = [f"f{j}" for j in range(bags[0].shape[1])]
    return Dataset(bags, y, [f"bag {i}" for i in range(len(y))], ["0", "1"], names)


def finish(app):
    jobs = app.session_state.workspace.jobs
    for slot in jobs.keys() & {"m3i", "milmpc"}:
        jobs[slot].ended.wait()
    return app.run()


def test_the_app_opens_on_a_trained_example(open_app):
    shown = {metric.label: metric.value for metric in open_app().metric}
    assert float(shown["Held-out accuracy"][:-1]) > 2 * float(shown["Majority-class rate"][:-1])


def test_a_moved_slider_refits_and_each_method_keeps_its_run(open_app):
    app = open_app(data="digits")
    ws = app.session_state.workspace
    finish(app.select_slider(key="m3i margin").set_value("0.05").run())
    assert ws.run("m3i").model.margin == 0.05
    finish(app.switch_page("pages/concepts.py").run())
    finish(app.select_slider(key="milmpc nc").set_value("2").run())
    assert len(ws.run("milmpc").concept_sets[1].concepts) == 2
    assert ws.is_current("m3i")
    finish(app.selectbox(key="Positive class").set_value("no 7").run())
    assert list(ws.run("milmpc").concept_sets) == [0]


def test_a_large_fit_waits_for_the_button_and_the_old_result_says_that_it_is_old(
    open_app, monkeypatch
):
    app = open_app(data=dataset())
    monkeypatch.setattr(training, "AUTOMATIC_SECONDS", 0)
    app.select_slider(key="m3i C").set_value("10").run()
    assert "from earlier settings" in app.info[0].value
    assert app.metric
    finish(app.button(key="train m3i").click().run())
    assert app.session_state.workspace.run("m3i").model.C == 10
    assert not app.info


def fail(*args, progress):
    raise DataError("It *broke*.")


def test_a_failure_is_a_message_and_keeps_the_result(open_app, monkeypatch):
    app = open_app(data=dataset())
    before = app.session_state.workspace.run("m3i")
    monkeypatch.setattr(training, "train_run", fail)
    finish(app.select_slider(key="m3i C").set_value("10").run())
    assert r"It \*broke\*" in app.error[0].value
    assert app.session_state.workspace.run("m3i") is before


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_past_the_memory_budget_it_refuses_and_offers_a_cap(open_app, monkeypatch, method):
    data = dataset(n_bags=200, p=2, sizes=(100, 101))
    full = training.estimate(
        training.Workspace("").settings.model(method, []),
        data.sizes[:150],
        2,
        data.membership[:150],
    )
    monkeypatch.setattr(training, "MEMORY_BUDGET", 0.9 * full.memory)
    app = open_app(data=data, method=method)
    assert "GB of memory" in app.warning[0].value
    finish(app.button(key=f"reduce {method}").click().run())
    assert app.session_state.workspace.run(method).model.max_instances < 100


def test_flat_weights_are_reported(open_app):
    app = open_app("regions")
    finish(app.selectbox(key="m3i variant").set_value("C2B: nothing learned").run())
    assert "flat" in app.warning[0].value


def test_one_class_is_a_plain_message(open_app):
    data = dataset()
    data.y, data.class_names = np.zeros(len(data), dtype=int), ["0"]
    assert "only one class" in open_app(data=data).error[0].value
