"""Runs and saved models reopen with the same answers, whatever their classes are called by then."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from milcore import M3I, DataError, save_model
from milcore.data.files.sources import Upload
from milcore.data.marks import Mark
from milcore.evaluation.holdout import holdout
from milcore.evaluation.predicting import save_run
from milcore.evaluation.run import train_run
from milcore.library.store import Library
from milcore.models.registry import trainable_methods
from tests.library.examples import table, trained
from tests.runs import dataset, run_of

BOTH = ["m3i", "milmpc"]


def assert_aligned(found, run, order):
    """`found` is `run` with its classes in this order, in what is kept and what is computed."""
    np.testing.assert_array_equal(found.scores, run.scores[:, order])
    np.testing.assert_array_equal(found.right, run.right)
    new, old = (each.model.probabilities(each.scores) for each in (found, run))
    np.testing.assert_allclose(new, old[:, order], atol=1e-6)
    held = [run.data.bags[i] for i in run.test]
    np.testing.assert_allclose(found.model.class_scores(held), found.scores[run.test], atol=1e-4)
    for quantity in run.quantities:
        bags = range(len(run.data))
        for new, old in zip(found.values(quantity, bags), run.values(quantity, bags), strict=True):
            np.testing.assert_allclose(new, old[:, order], atol=1e-4, err_msg=quantity)


@pytest.mark.slow
@pytest.mark.parametrize("method", BOTH)
@pytest.mark.parametrize("kind", ["table", "multi-label table", "pictures"])
def test_a_run_reopens_without_computing(library, monkeypatch, kind, method):
    run, settings = run_of(kind, method), {"margin": 0.1234567, "more": [None, np.inf, np.int8(1)]}
    id = library.add(run.data).id
    entry = library.store_run(id, "0f", run, settings, "first")
    assert library.runs(id) == [entry]
    assert (entry.key, entry.name, entry.method, entry.settings) == (
        "0f",
        "first",
        method,
        settings,
    )
    assert entry.scores["accuracy"] == run.accuracy()[0]
    with monkeypatch.context() as patch:
        for name in ("class_scores", "explain"):
            patch.setattr(type(run.model), name, None)
        found = library.run(id, "0f", library.data(id))
        found.values("evidence", found.test)
    assert (found.train.tolist(), found.test.tolist()) == (run.train.tolist(), run.test.tolist())
    assert found.seconds == run.seconds
    assert_aligned(found, run, list(range(len(run.data.class_names))))


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        pytest.param(m, marks=[] if m.name in BOTH else pytest.mark.slow, id=m.name)
        for m in trainable_methods()
    ],
)
@pytest.mark.parametrize("classes", [("ant", "bee"), ("ant", "bee", "cow")])
def test_a_run_follows_every_reordering_of_its_classes(library, method, classes):
    id = library.add(table(classes=classes)).id
    data = library.data(id)
    run = train_run(data, method.build(), *holdout(data))
    library.store_run(id, "a", run, {})
    for names in permutations("xyz"[: len(classes)]):
        present = library.find(id).present_names
        library.rename(id, classes={present[c]: n for c, n in zip(classes, names, strict=True)})
        found = library.run(id, "a", library.data(id))
        assert found.model.classes_.tolist() == found.data.class_names == sorted(names)
        assert_aligned(found, run, np.argsort(names))


def test_a_run_under_new_names_opens_with_the_first_numbers_again(library):
    data = replace(table(), y=np.array([2, 10, 33] * 8), class_names=["2", "10", "33"])
    id = library.add(data).id
    library.rename(id, classes={"33": "0"})
    renamed = library.data(id)
    run = train_run(renamed, M3I(), *holdout(renamed))
    library.store_run(id, "a", run, {})
    library.rename(id, classes={"0": "33"})
    found = library.run(id, "a", library.data(id))
    assert found.model.classes_.tolist() == [2, 10, 33]
    assert_aligned(found, run, [2, 1, 0])


def test_labels_of_multi_label_data_keep_their_places(library):
    run = run_of("multi-label table")
    id = library.add(run.data).id
    library.store_run(id, "a", run, {})
    library.rename(id, classes={"class 0": "z"})
    found = library.run(id, "a", library.data(id))
    assert found.data.class_names == ["z", "class 1", "class 2"]
    assert_aligned(found, run, [0, 1, 2])


def test_a_guests_run_keeps_its_own_marks_and_follows_the_owners_renames(library, tmp_path):
    guest, id = Library(tmp_path / "guest"), library.add(table()).id
    data = library.data(id).with_marks([Mark("bag 1", 0, "is", "bee")])
    run = train_run(data, M3I(), np.arange(18))
    guest.store_run(id, "a", run, {})
    library.set_marks(id, [Mark("bag 0", 0, "ignore")])
    library.rename(id, classes={"bee": "wasp"})
    found = guest.run(id, "a", library.data(id))
    assert found.data.marks == (Mark("bag 1", 0, "is", "wasp"),)
    assert_aligned(found, run, [0, 2, 1])
    assert library.runs(id) == []


def test_runs_are_renamed_shared_and_deleted_one_by_one(library):
    for key, method in (("b", "m3i"), ("a", "milmpc")):
        library.store_run("scenes", key, trained(method), {})
    library.rename_run("scenes", "b", " the  best ")
    library.share_run("scenes", "a", True)
    assert library.store_run("scenes", "b", trained(), {}).name == "the best"
    listed = [(run.key, run.name, run.shared) for run in library.runs("scenes")]
    assert listed == [("b", "the best", False), ("a", "", True)]
    library.delete_run("scenes", "b")
    assert [run.key for run in library.runs("scenes")] == ["a"]
    assert library.run("scenes", "b", table()) is None and library.entries() == []
    with pytest.raises(DataError, match="no longer"):
        library.rename_run("scenes", "b", "x")
    with pytest.raises(ValueError, match="hexadecimal"):
        library.store_run("scenes", "../a", trained(), {})


def test_a_run_does_not_open_on_a_sample_that_has_changed(library):
    data = table()
    library.store_run("scenes", "a", trained(), {})
    moved = replace(data, bags=[bag + 1 for bag in data.bags])
    for other in (moved, data.subset(range(20)), replace(data, y=np.sort(data.y))):
        assert library.run("scenes", "a", other) is None
    library.store_run("scenes", "a", train_run(moved, M3I()), {})
    assert len(library.run("scenes", "a", moved).train) == 24
    assert library.runs("scenes")[0].scores == {}


@pytest.mark.slow
@pytest.mark.parametrize("method", BOTH)
def test_a_saved_model_becomes_a_data_set_with_its_run(library, tmp_path, method):
    run, path = run_of("pictures", method), tmp_path / "my model.milcore"
    save_run(run, path)
    entry, kept = library.add_model(path)
    assert (entry.name, kept.name, kept.method) == ("my model", "my model", method)
    assert (kept.settings["method"], kept.settings["parameters"]) == (
        method,
        run.model.get_params(),
    )
    assert kept.is_loaded and not kept.is_outdated
    assert library.add_model(Upload("again.milcore", path.read_bytes())) == (entry, kept)
    found = library.run(entry.id, kept.key, library.data(entry.id))
    np.testing.assert_allclose(found.scores, run.scores, atol=1e-4)
    assert found.data.pictures.full_size(0) == dataset("pictures").pictures.full_size(0)


def test_two_models_of_the_same_bags_share_a_data_set(library, tmp_path):
    for method in BOTH:
        save_run(trained(method), tmp_path / f"{method}.milcore")
        entry, _ = library.add_model(tmp_path / f"{method}.milcore")
    assert [one.id for one in library.entries()] == [entry.id]
    assert entry.loaded_run == library.runs(entry.id)[1].key
    assert [run.method for run in library.runs(entry.id)] == BOTH


def test_a_model_without_bags_can_only_predict(library, tmp_path):
    run, path = trained(), tmp_path / "small.milcore"
    save_run(run, path, with_bags=False)
    entry, kept = library.add_model(path, "mine")
    assert (entry.name, entry.bags, kept) == ("mine", 0, None)
    with pytest.raises(DataError, match="can only predict"):
        library.data(entry.id)
    library.rename(entry.id, classes={"ant": "zebra"})
    saved = library.saved(entry.id)
    assert saved.class_names == ["bee", "cow", "zebra"]
    expected = [label.replace("ant", "zebra") for label in run.model.predict(run.data.bags)]
    assert saved.model.predict(run.data.bags).tolist() == expected
    save_model(run.model, path)
    assert library.saved(library.add_model(path)[0].id).class_names == ["ant", "bee", "cow"]


def test_a_file_that_is_no_model_adds_nothing(library):
    with pytest.raises(DataError, match="not a model"):
        library.add_model(Upload("x.milcore", b"bag,label"))
    assert library.entries() == []
