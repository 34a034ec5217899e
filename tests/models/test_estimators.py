"""What holds for both estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from milcore import M3I, MILMPC, Cancelled, DataError, load_model, save_model
from milcore.models.scaling import BagScaler
from tests.planted import planted, planted_labels

pytestmark = pytest.mark.parametrize("method", [M3I, MILMPC])


@pytest.mark.parametrize("classes", [2, 4])
def test_finds_planted_classes_and_witnesses(method, classes):
    model = method().fit(*planted(0, 80, classes, strength=6))
    bags, y = planted(1, 60, classes, strength=6)
    assert model.score(bags, y) > 0.85
    tops = [e[:, k].argmax() for e, k in zip(model.explain(bags), y, strict=True) if k]
    assert np.mean(np.equal(tops, 0)) > 0.85
    assert model.decision_function(bags).shape == ((60,) if classes == 2 else (60, 4))


def test_finds_several_labels(method):
    model = method().fit(*planted_labels(0, 90))
    bags, y = planted_labels(1, 40)
    predicted = model.predict(bags)
    assert (predicted == y).mean() > 0.85
    assert predicted.any(axis=1).all()


def test_a_label_with_no_bags_one_bag_or_all_bags_does_no_harm(method):
    bags, y = planted_labels(0, 60)
    y = np.column_stack([y, np.zeros(60), np.arange(60) == 0, np.ones(60)]).astype(int)
    model = method().fit(bags, y)
    assert np.isfinite(model.decision_function(bags)).all()
    assert np.isfinite(np.concatenate(model.explain(bags))).all()
    assert (model.predict(bags) == y)[:, [0, 1, 2, 3, 5]].mean(axis=0).min() > 0.85


@pytest.mark.parametrize("names", [("no", "yes"), (-1, 1), (False, True), (0.5, 2.5), (7, 3)])
def test_labels_come_back_as_spelled(method, names):
    bags, y = planted(0, 60, classes=3, strength=8)
    bags, y = [bags[i] for i in np.flatnonzero(y)], y[y > 0] - 1  # either may be the positive class
    labels = [names[k] for k in y]
    model = method().fit(bags, labels)
    assert model.classes_.tolist() == sorted(names)
    assert model.predict(bags).dtype == np.array(names).dtype
    assert model.score(bags, labels) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_order_of_bags_and_instances_does_not_matter(method, seed):
    bags, y = planted(seed, 24, 3)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(bags))
    first = method().fit(bags, y)
    second = method().fit([rng.permutation(bags[i]) for i in order], y[order])
    new = planted(9, 10, 3)[0]
    np.testing.assert_allclose(first.class_scores(new), second.class_scores(new), atol=2e-3)


def test_equal_input_gives_equal_output_and_is_left_untouched(method):
    bags, y = planted()
    first = method().fit(bags, y).class_scores(bags)
    np.testing.assert_array_equal(np.vstack(bags), np.vstack(planted()[0]))
    np.testing.assert_array_equal(first, method().fit(bags, y).class_scores(bags))


def test_constant_and_wildly_scaled_columns_change_nothing(method):
    bags, y = planted()
    wild = [np.c_[bag * [1e9, 1e-9, 1, 1] + [0, 0, 1e6, 0], np.full(len(bag), 0.1)] for bag in bags]
    expected = method().fit(bags, y).class_scores(bags)
    np.testing.assert_allclose(method().fit(wild, y).class_scores(wild), expected, atol=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "bags",
    [
        planted(0, 8, sizes=(1, 2))[0],
        [np.ones((3, 2))] * 8,
        list(np.random.default_rng(0).integers(0, 2, (8, 3, 1))),
        planted(0, 8, p=300)[0],
    ],
    ids=["single instances", "all equal", "one 0/1 feature", "wide"],
)
@pytest.mark.parametrize("y", [[0, 1] * 4, [0] * 7 + [1]], ids=["even", "class of one"])
def test_degenerate_data_gives_finite_scores(method, bags, y):
    for extra in [{}, {"formulation": "paper", "n_components": 3}] if method is M3I else [{}]:
        model = method(**extra).fit(bags, y)
        assert np.isfinite(model.decision_function(bags)).all()
        assert np.isfinite(np.concatenate(model.explain(bags))).all()


def test_ten_bags_against_ninety_predicts_both_classes(method):
    bags, y = planted(0, 180, strength=3)
    kept = np.flatnonzero((y == 0) | (np.arange(180) < 20))
    model = method().fit([bags[i] for i in kept], y[kept])
    new, truth = planted(1, 100, strength=3)
    predicted = model.predict(new)
    assert set(predicted) == {0, 1}
    assert truth[predicted == 1].mean() > 0.8


@pytest.mark.slow
def test_works_inside_scikit_learn(method):
    bags, y = planted(0, 90, strength=6)
    assert clone(method(C=3)).get_params()["C"] == 3
    assert cross_val_score(method(), bags, y, cv=3, scoring="roc_auc").mean() > 0.9
    search = GridSearchCV(method(), {"C": [10, 1000]}, cv=2, error_score="raise").fit(bags, y)
    assert search.best_score_ > 0.8
    with pytest.raises(NotFittedError):
        method().predict(bags)


@pytest.mark.slow
def test_a_sweep_equals_separate_fits(method):
    bags, y = planted(0, 24, 3)
    other = [{"margin": 0.4}, {"variant": "c2b-m"}] if method is M3I else [{"nc": 2}, {"nc": 1}]
    settings = [*other, {"C": 30}, {"n_components": 2}, {}]
    for setting, swept in zip(settings, method().sweep(bags, y, settings), strict=True):
        alone = method(**setting).fit(bags, y)
        np.testing.assert_allclose(swept.class_scores(bags), alone.class_scores(bags), atol=1e-7)


def test_pca_and_a_cap_keep_a_rare_witness(method):
    data = {"p": 30, "sizes": (60, 80), "strength": 0}
    (bags, y), (new, truth) = planted(0, 40, **data), planted(1, 30, **data)
    for bag in [*bags[1::2], *new[1::2]]:
        bag[0] += 3
    model = method(n_components=5, max_instances=8).fit(bags, y)
    assert model.score(new, truth) > 0.9
    kept = np.vstack(model.significance_) if method is M3I else model.concept_sets_[1].relevance
    assert np.isfinite(kept).sum() == 8 * (40 if method is M3I else 20)


def test_progress_rises_and_cancelling_keeps_the_earlier_fit(method):
    bags, y = planted(0, 24, 3)
    fractions = []
    model = method().fit(bags, y, progress=lambda fraction, _: fractions.append(fraction))
    assert np.diff(fractions).min() > -1e-9
    assert fractions[-1] == 1
    before = model.class_scores(bags)

    def cancel(fraction, message):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        model.fit(*planted(1, 20, 2, p=3), progress=cancel)
    np.testing.assert_array_equal(model.class_scores(bags), before)


@pytest.mark.parametrize(
    ("bags", "y", "message"),
    [
        ([], [], "no bags"),
        ([[[1.0]], [[2.0]]], [1, 1], "only one class"),
        ([[[1.0]], [[2.0]]], [1], "2 bags"),
        ([[[1.0]], [[2.0]]], None, "no labels"),
        ([[[1.0]], [[2.0]]], [0, np.nan], "label is missing"),
        ([[[1.0]], [[np.inf]]], [0, 1], "Bag 1 has a missing or infinite"),
        ([[[1.0]], [[1.0, 2.0]]], [0, 1], "Bag 1 has 2 features"),
        ([[[1.0]], np.empty((0, 1))], [0, 1], "at least one instance"),
        ([[["a"]], [[1.0]]], [0, 1], "not an array of numbers"),
        ([[[1.0]], [[2.0]]], [[0, 2], [1, 0]], "only 0 and 1"),
    ],
)
def test_bad_input_is_named(method, bags, y, message):
    with pytest.raises(DataError, match=message):
        method().fit(bags, y)


@pytest.mark.parametrize("setting", [{"C": 0}, {"C": np.nan}, {"n_components": "many"}])
def test_bad_settings_are_named(method, setting):
    with pytest.raises(DataError, match=next(iter(setting))):
        method(**setting).fit(*planted())


def test_data_frames_are_matched_by_column_name(method, tmp_path):
    bags, y = planted()
    frames = [pd.DataFrame(bag, columns=list("abcd")) for bag in bags]
    expected = method().fit(bags, y).class_scores(bags)
    mixed = [frame[list("dcab")] if i % 3 == 1 else frame for i, frame in enumerate(frames)]
    save_model(method().fit(mixed, y), tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.feature_names_in_.tolist() == list("abcd")
    np.testing.assert_allclose(model.class_scores(mixed[1:]), expected[1:], atol=1e-6)
    with pytest.raises(DataError, match="lacks the columns d"):
        model.predict([frames[0].rename(columns={"d": "e"})])
    assert not hasattr(model.fit(bags, y), "feature_names_in_")


@pytest.mark.parametrize(
    "y",
    [np.linspace(0, 1, 24), np.linspace(0, 1, 24).astype(str), np.arange(24) * 17 % 400],
    ids=["fractions", "as text", "days"],
)
def test_a_measurement_is_refused_as_a_label(method, y):
    with pytest.raises(DataError, match="continuous"):
        method().fit(planted()[0], y)


def test_grades_are_classes(method):
    y = np.array([0.5, 1.0, 1.5, 2.0])[np.arange(24) % 4]
    assert len(method().fit(planted()[0], y).classes_) == 4


@pytest.mark.parametrize("data", [planted(0, 30), planted(0, 30, 3), planted_labels(0, 30)])
def test_a_training_bag_is_scored_as_training_saw_it(method, data):
    bags, y = data
    model = method().fit(bags, y)
    left_out = model.class_scores(bags, own=range(30))
    np.testing.assert_allclose(left_out, model.training_scores_, atol=1e-7)
    assert not np.allclose(left_out, model.class_scores(bags), atol=1e-3)
    np.testing.assert_array_equal(model.class_scores(bags, [-1] * 30), model.class_scores(bags))
    with pytest.raises(DataError, match="each of the 30 bags"):
        model.class_scores(bags, own=[0])


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("strength", [0, 2.5])
def test_probabilities_are_calibrated_and_agree_with_predictions(method, classes, strength):
    model = method().fit(*planted(0, 160, classes, p=8, strength=strength))
    bags, y = planted(1, 1000, classes, p=8, strength=strength)
    chances = model.predict_proba(bags)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(chances.argmax(axis=1), model.predict(bags))
    assert chances.max(axis=1).mean() == pytest.approx(model.score(bags, y), abs=0.09)


def test_probabilities_of_several_labels(method):
    model = method().fit(*planted_labels(0, 90))
    bags, y = planted_labels(1, 100)
    chances = model.predict_proba(bags)
    best = np.eye(3, dtype=bool)[model.class_scores(bags).argmax(axis=1)]
    np.testing.assert_array_equal(
        best | (chances > model.probability_thresholds_), model.predict(bags)
    )
    assert np.square(chances - y).mean() < 0.08


@pytest.mark.slow
def test_a_refit_equals_a_fit_and_notices_other_data(method, monkeypatch):
    (bags, y), memory, scalings, fit = planted(0, 30), {}, [], BagScaler.fit
    other = planted(1, 30)[0]
    cases = [(1, bags, y), (300, bags, y), (300, bags, 1 - y), (300, other, 1 - y)]
    expected = [method(C=C).fit(X, labels).class_scores(bags) for C, X, labels in cases]
    monkeypatch.setattr(BagScaler, "fit", lambda *given: scalings.append(1) or fit(*given))
    for (C, X, labels), scores in zip(cases, expected, strict=True):
        refitted = method(C=C).refit(X, labels, memory)
        np.testing.assert_allclose(refitted.class_scores(bags), scores, atol=1e-9)
    assert len(scalings) == 3


@pytest.mark.parametrize("labels", [["z", "a"], ["b", "c", "a"]])
def test_renaming_classes_only_moves_columns(method, labels):
    bags, y = planted(0, 24, len(labels))
    model = method().fit(bags, y)
    before, renamed = model.predict_proba(bags), model.renamed(labels)
    np.testing.assert_allclose(renamed.predict_proba(bags), before[:, np.argsort(labels)])
    assert renamed.predict(bags).tolist() == [labels[k] for k in model.predict(bags)]
    np.testing.assert_array_equal(model.predict_proba(bags), before)


def test_marks_follow_their_class_when_it_is_renamed(method):
    bags, y = planted(0, 24)
    model = method().fit(bags, y, marks=[(1, 0, "is", 1), (0, 0, "is not", 0)])
    points = model.scaler_.transform(bags).instances
    renamed = model.renamed(["z", "a"]).mark_effects_.shift(points)
    np.testing.assert_allclose(renamed, model.mark_effects_.shift(points)[:, ::-1])


def test_ignored_instances_count_nowhere_and_move_no_position(method):
    def badged(bags, chosen):
        badge = np.array([[0, -9, 9, -9]])
        return [np.vstack([badge, b]) if has else b for b, has in zip(bags, chosen, strict=True)]

    (bags, y), (new, truth) = planted(0, 60, strength=5), planted(1, 40, strength=5)
    model = method().fit(badged(bags, y), y, marks=[(1, 0, "ignore", None)])
    assert model.score(badged(new, 1 - truth), truth) > 0.8
    evidence = model.explain(badged(new, [True] * 40))
    assert not np.any([e[0] for e in evidence])
    assert np.mean([e[:, 1].argmax() == 1 for e in evidence[1::2]]) > 0.8
    used = model.super_bags_[1] if method is M3I else model.concept_sets_[1]
    assert used.instance.min() == 1
