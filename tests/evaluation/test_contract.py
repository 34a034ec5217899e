"""Every method of the registry keeps the contract. A new one is tested here by being listed."""

import io
import pickle
import subprocess
import sys
import zipfile
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from milcore import Cancelled, DataError, load_model, save_model
from milcore.cli import main
from milcore.data.files.sources import Upload
from milcore.evaluation.cross_validation.cost import fit_cost
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.difference import Difference
from milcore.evaluation.methods import COMPARABLE
from milcore.evaluation.run import train_run
from milcore.export import tables
from milcore.export.report import html_report
from milcore.models.registry import METHODS, method_of
from tests.planted import planted, planted_labels
from tests.runs import dataset, table_of

DATA = {
    "two classes": table_of(*planted(n_bags=40, strength=7)),
    "three classes": table_of(*planted(n_bags=36, classes=3, strength=7)),
    "several labels": table_of(*planted_labels(n_bags=24)),
}


def over(chosen):
    """A test of each method for which `chosen` holds."""
    cases = [
        pytest.param(
            method,
            id=method.name,
            marks=[pytest.mark.skipif(not method.available, reason=method.install)]
            + [pytest.mark.slow] * bool(method.extra),
        )
        for method in METHODS.values()
        if chosen(method)
    ]
    return pytest.mark.parametrize("method", cases)


every, every_main = over(lambda method: True), over(lambda method: method.kind == "main")


@cache
def run_of(method, kind):
    return train_run(DATA[kind], method.build(), *holdout(DATA[kind]))


@pytest.mark.slow
@every
@pytest.mark.parametrize("kind", DATA)
def test_labels_scores_and_probabilities_agree(method, kind):
    run = run_of(method, kind)
    model, bags = run.model, run.data.subset(run.test).bags
    chances, labels = model.predict_proba(X=bags), model.predict(X=bags)
    assert model.n_features_in_ == 4 and np.isfinite(run.scores).all()
    assert chances == pytest.approx(run.probabilities[run.test], abs=1e-6)
    assert ((chances >= 0) & (chances <= 1)).all()
    if run.data.multilabel:
        assert np.array_equal(labels, run.predicted[run.test])
        assert labels[chances > model.probability_thresholds_].all()
    else:
        assert chances.sum(axis=1) == pytest.approx(1)
        assert np.array_equal(labels, model.classes_[chances.argmax(axis=1)])
        if len(model.classes_) == 2:
            assert np.array_equal(model.decision_function(bags) > 0, labels == model.classes_[1])


@every
def test_a_score_depends_on_neither_the_order_of_instances_nor_the_other_bags(method):
    run = run_of(method, "three classes")
    alone = [run.model.class_scores([run.data.bags[i][::-1]])[0] for i in run.test]
    assert np.array(alone) == pytest.approx(run.scores[run.test], rel=1e-4, abs=1e-5)


@pytest.mark.slow
@every
def test_a_fit_can_be_repeated_and_sent_to_another_process(method):
    run = run_of(method, "two classes")
    training, bags = run.training, run.data.bags
    again = clone(run.model).fit(X=training.bags, y=training.y)
    for model in (again, pickle.loads(pickle.dumps(again))):
        assert np.array_equal(model.class_scores(bags), run.model.class_scores(bags))


@every
def test_bad_input_is_refused(method):
    data, model = DATA["two classes"], method.build()
    with pytest.raises(NotFittedError):
        model.predict(data.bags)
    with pytest.raises(DataError, match="only one class"):
        model.fit(data.bags, np.zeros(len(data)))
    with pytest.raises(DataError, match="missing or infinite"):
        run_of(method, "two classes").model.predict([np.full((2, 4), np.nan)])
    with pytest.raises(DataError, match="no parameter colour"):
        method.build(colour=1)


@every
def test_a_model_leads_back_to_its_method_and_costs_more_with_more_data(method):
    model, data = method.build(), DATA["two classes"]
    assert method_of(model) is METHODS[method.family or method.name]
    few, many = (fit_cost(model, data, np.tile(range(40), n)) for n in (1, 50))
    assert 0 < few.seconds <= many.seconds and 0 <= few.memory <= many.memory


@every_main
def test_controls_offer_the_defaults_and_the_grid_and_nothing_invalid(method):
    offered = {control.parameter: control for control in method.controls}
    for name, control in offered.items():
        assert method.defaults[name] in control.choices
        assert len({control.format(value) for value in control.choices}) == len(control.choices)
        assert not control.slider or list(control.choices) == sorted(control.choices)
        for value in control.choices:
            method.build(**{name: value})._check_parameters()
    for name, values in (method.grid or {}).items():
        assert method.defaults[name] in values and set(values) <= set(offered[name].choices)


def test_controls_share_a_name_in_the_address_only_if_they_are_one_control():
    controls = {control for method in METHODS.values() for control in method.controls}
    urls = [control.url for control in controls]
    assert len(set(urls)) == len(urls)
    assert set(urls) >= {"C", "svm_C", "margin", "nc", "n_components", "max_instances"}


@every_main
@pytest.mark.parametrize("kind", DATA)
def test_quantities_exist_for_the_bags_that_they_say(method, kind):
    run = run_of(method, kind)
    assert run.quantities.keys() >= {"evidence", run.learned, "likeness"}
    for name, quantity in run.quantities.items():
        found = run.values(name, range(len(run.data)))
        shapes = [(size, len(run.data.class_names)) for size in run.data.sizes]
        assert [table.shape for table in found] == shapes and "{noun}" in quantity.reading
        known = np.array([np.isfinite(table).any() for table in found])
        assert known.all() if quantity.bags == "any" else known.any() and not known[run.test].any()
        assert f"{name}: class 1" in tables.instance_scores(run)
    found = Explanation(run, run, run.test[0]).contrast(0)
    if kind != "three classes":
        assert found.score == pytest.approx(run.scores[run.test[0], 0], abs=1e-5)


@pytest.mark.slow
@every_main
@pytest.mark.parametrize("kind", ["table", "pictures"])
def test_every_quantity_is_drawn_from_its_description(method, kind):
    run = train_run(dataset(kind), method.build(), *holdout(dataset(kind)))
    report = html_report(run)
    assert run.description in report
    for quantity in run.quantities.values():
        assert f"{quantity.title} for " in report
    assert ("<img " in report) == (kind == "pictures")


@every_main
def test_planted_witnesses_are_found(method):
    data = table_of(*planted(n_bags=120, strength=8))
    run = train_run(data, method.build(), *holdout(data))
    assert run.accuracy()[0] >= 0.8
    assert np.mean([one.instance == 0 for one in run.top("evidence", 1, 15)]) >= 0.6


@every_main
@pytest.mark.parametrize("kind", DATA)
def test_a_saved_model_is_plain_arrays_and_scores_alike(method, kind):
    run = run_of(method, kind)
    save_model(run.model, file := io.BytesIO())
    assert all(name.endswith((".npy", ".json")) for name in zipfile.ZipFile(file).namelist())
    loaded, bags = load_model(Upload("m", file.getvalue())), run.data.bags
    assert loaded.get_params() == run.model.get_params()
    assert np.array_equal(loaded.predict_proba(bags), run.model.predict_proba(bags))
    assert np.array_equal(loaded.explain(bags[:1])[0], run.model.explain(bags[:1])[0])


@every_main
def test_classes_can_be_renamed_and_a_fit_cancelled(method):
    def cancel(fraction, message):
        if fraction > 0.3:
            raise Cancelled

    run = run_of(method, "three classes")
    scores = run.model.renamed(["c", "a", "b"]).class_scores(run.data.bags)
    assert scores == pytest.approx(run.model.class_scores(run.data.bags)[:, [1, 2, 0]], abs=1e-6)
    with pytest.raises(Cancelled):
        method.build().fit(run.data.bags, run.data.y, cancel)


@over(lambda method: method.name == "abmil")
def test_attention_and_scores_are_those_of_torchmils_network(method, monkeypatch):
    import torch

    kept, train = [], method.estimator._network
    monkeypatch.setattr(
        method.estimator, "_network", lambda *given: kept.append(train(*given)) or kept[0]
    )
    data = DATA["three classes"]
    model = method.build(epochs=5).fit(data.bags, data.y)
    for bag in data.bags[:5]:
        scaled = torch.tensor(model.scaler_.transform([bag]).instances, dtype=torch.float32)
        logits, attention = (t.detach().softmax(1)[0] for t in kept[0](scaled[None], None, True))
        assert model.predict_proba([bag])[0] == pytest.approx(logits.numpy(), abs=1e-5)
        assert model.attention([bag])[0] == pytest.approx(attention.numpy(), abs=1e-5)


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(vars(METHODS["abmil"]), "available", False)
    assert main(["evaluate", "sample:standard", "--method", "abmil"]) == 1
    assert "mil-explorer[abmil]" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["evaluate", "--list"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(COMPARABLE)


@pytest.mark.slow
def test_the_registry_imports_no_solver():
    code = "import sys, milcore.models.registry; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"torch", "numba", "sklearn.svm", "sklearn.linear_model", "streamlit"}


@over(lambda method: method.kind == "main" and "exact" in method.defaults)
@pytest.mark.slow
def test_a_bounded_fit_is_explained_as_an_exact_one_is(method, monkeypatch):
    monkeypatch.setattr("milcore.models.subsampling._MEMBERS", (0, 0))  # so 200 for each class
    data = table_of(*planted(n_bags=160, sizes=(6, 9), strength=8))
    run = train_run(data, method.build(exact=False), *holdout(data))
    kept = run.values(run.learned, run.bags_with(run.learned))
    assert run.model.bounded_ and kept and all(np.isfinite(table).any() for table in kept)
    for i in (run.test[0], *run.train[:4]):
        score = Explanation(run, run, i).contrast(1).score
        assert score == pytest.approx(run.scores[i, 1], abs=1e-3)
    assert "Nothing was changed" in Difference(run, run).sentence() and html_report(run)
