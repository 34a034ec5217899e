import numpy as np
import pytest

from milcore.data.marks import Mark, marks_csv
from milcore.evaluation.corrections import look_alikes, suggestions
from tests.awkward import ODD_NAMES
from tests.runs import dataset
from tests.ui.app import few


def on_a_training_bag(app, instance=1):
    run = app.run
    bag, name = run.data.bag_ids[run.train[0]], run.names(run.truth[run.train[0]])
    app.go("inspect", bag=bag, instance=instance, **{"class": name})
    return bag, name


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["table", "pictures", "tiles"])
def test_a_mark_retrains_shows_what_moved_and_can_be_taken_back(open_app, kind):
    app = open_app("inspect", few(dataset(kind)))
    assert "Correct it" not in app.text  # a held-out bag
    bag, name = on_a_training_bag(app)
    assert "Marks 0 → 1" in app.press(f"Is {name}").text
    assert app.run.data.marks == (Mark(bag, 1, "is", name),)
    assert app.press("Is not").run.data.marks == (Mark(bag, 1, "is not", name),)
    assert app.press("Undo").run.data.marks == (Mark(bag, 1, "is", name),)
    assert app.press(f"Is {name}").run.data.marks == ()


@pytest.mark.slow
def test_ignore_is_previewed_before_it_is_made(open_app):
    app = open_app("inspect", dataset("pictures"))
    bag, _ = on_a_training_bag(app)
    plain = app.run
    count = len(look_alikes(plain, plain.train[0], 1))
    assert f"leaves out **{count} training region" in app.press("Ignore…").text
    assert "leaves out" not in app.press("Cancel").text and app.run.data.marks == ()
    app.press("Ignore…").press("Ignore them")
    assert app.run.data.marks == (Mark(bag, 1, "ignore"),) and "model leaves it out" in app.text
    assert not np.allclose(app.run.scores, plain.scores)


@pytest.mark.slow
def test_answers_to_suggestions_are_listed_and_removed(open_app):
    app = open_app("inspect", dataset("odd names"), view="marks", **{"class": ODD_NAMES[0]})
    run = app.run
    first = suggestions(run, 8, run.data.class_names.index(ODD_NAMES[0]))[0]
    expected = Mark(run.data.bag_ids[first.bag], first.instance, "is not", ODD_NAMES[0])
    assert app.press("No").run.data.marks == (expected,)
    assert not [text for text in app.markdown if "<img" in text.value.replace("\\<", "")]
    app.visit(app.address.but(tab="marks"))
    assert app.dataframe[-1].value["Mark"].tolist() == [f"is not {ODD_NAMES[0]}"]
    assert app.press("Remove them").run.data.marks == ()
    assert app.press("Undo").run.data.marks == (expected,)


def test_imported_marks_are_added_and_a_bad_file_changes_nothing(open_app):
    app = open_app("inspect", dataset("table"), view="marks", tab="marks")
    ids, run = app.run.data.bag_ids, app.run
    marks = tuple(Mark(ids[i], 0, "is", "class 1") for i in (run.train[0], run.test[0]))
    app.upload("A file of marks", "marks.csv", marks_csv(marks).encode(), many=False)
    assert app.run.data.marks == marks
    assert app.dataframe[-1].value["Used"].tolist() == ["no: its bag is held out", "yes"]
    bad = marks_csv([Mark(ids[1], 0, "ignore"), Mark("gone", 0, "ignore")])
    app.upload("A file of marks", "marks.csv", bad.encode(), many=False)
    assert "marks were not changed" in app.text and app.run.data.marks == marks


@pytest.mark.slow
def test_a_guests_marks_on_a_sample_are_that_guests_alone(open_app):
    guest = open_app("inspect", "standard", guest="a" * 32, view="marks")
    assert len(guest.press("Yes").run.data.marks) == 1
    assert len(open_app("inspect", "standard", guest="a" * 32).run.data.marks) == 1
    assert open_app("inspect", "standard", guest="b" * 32).run.data.marks == ()
    assert open_app("inspect", "standard").run.data.marks == ()
