import numpy as np
import pytest

from milcore import M3I, DataError
from milcore.data.marks import Mark
from milcore.evaluation.corrections import look_alikes, suggestions
from milcore.evaluation.run import train_run
from milcore.models.likeness import Likeness
from tests.runs import table_of

THING, BACKDROP = 0, 1  # in every bag of class 1; the other instances are noise
TRAIN, TEST = np.arange(10, 50), np.arange(10)


@pytest.fixture(scope="module")
def data():
    rng, y = np.random.default_rng(0), np.arange(50) % 2
    bags = rng.normal(size=(50, 6, 8))
    bags[y == 1, :2] *= 0.3
    bags[y == 1, THING, :2] += 4
    bags[y == 1, BACKDROP, 2:5] += 4
    return table_of(list(bags), y)


def trained(data, *marks):
    return train_run(data.with_marks(marks), M3I(), TRAIN, TEST)


def leaders(run):
    return {values[:, 1].argmax() for values in run.values("likeness", TEST[1::2])}


@pytest.mark.parametrize(
    "marks",
    [
        [(THING, "is", "class 1"), (BACKDROP, "is not", "class 1")],
        [(THING, "is", "class 1")],
        [(BACKDROP, "is not", "class 1")],
        [(BACKDROP, "ignore")],
    ],
)
def test_a_mark_or_two_move_likeness_from_the_backdrop_to_the_thing(data, marks):
    assert BACKDROP in leaders(trained(data))
    assert leaders(trained(data, *(Mark("bag 11", *mark) for mark in marks))) == {THING}


def test_is_not_alone_promotes_nothing(data):
    marked = trained(data, Mark("bag 11", BACKDROP, "is not", "class 1"))
    change = np.subtract(marked.values("likeness", TEST), trained(data).values("likeness", TEST))
    assert change.max() <= 1e-9 and (change[1::2, BACKDROP, 1] < 0).all()


def test_marks_on_held_out_bags_change_nothing(data):
    marks = Mark("bag 1", THING, "is", "class 1"), Mark("bag 3", BACKDROP, "ignore")
    plain, marked = trained(data), trained(data, *marks)
    np.testing.assert_array_equal(marked.scores, plain.scores)
    np.testing.assert_array_equal(marked.values("likeness", TEST), plain.values("likeness", TEST))


def test_the_preview_is_what_ignore_leaves_out(data):
    preview = look_alikes(trained(data), 11, BACKDROP)
    assert preview[0] == (11, BACKDROP, 0)
    assert {one[:2] for one in preview} == {(i, BACKDROP) for i in TRAIN[1::2]}
    run = trained(data, Mark("bag 11", BACKDROP, "ignore"))
    evidence = np.array(run.values("evidence", range(50)))
    assert np.argwhere(~evidence[1::2].any(axis=(0, 2))).tolist() == [[BACKDROP]]
    with pytest.raises(DataError, match="held out"):
        look_alikes(run, 1, BACKDROP)


def test_ignoring_a_bags_only_instance_keeps_the_bag():
    rng = np.random.default_rng(0)
    lone = table_of(list(rng.normal(size=(8, 1, 2))), np.arange(8) % 2)
    likeness = Likeness.fit(lone.with_marks([Mark("bag 0", 0, "ignore")]))
    assert len(likeness.reference) == 8
    assert np.isfinite(likeness.values(lone.bags)).all()


def test_suggestions_ask_about_each_kind_once_and_pass_over_what_is_marked(data):
    asked = suggestions(trained(data), 2, k=1)
    assert {each.instance for each in asked} == {THING, BACKDROP}
    assert all(each.bag in TRAIN and each.bags == 20 for each in asked)
    (then,) = suggestions(trained(data, Mark("bag 11", THING, "is", "class 1")), 1, k=1)
    assert then.instance == BACKDROP
    assert [each.k for each in suggestions(trained(data), 3)] == [0, 1, 0]
