import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from milcore import M3I, MILMPC, DataError
from milcore.evaluation.comparison import compare
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.cross_validation.trials import Sweep, run_trials
from milcore.evaluation.cross_validation.verdict import verdict
from milcore.evaluation.folds import Procedure
from milcore.evaluation.methods import COMPARABLE, make_method
from milcore.export.comparison import to_latex, to_text
from milcore.export.spreadsheet import to_csv
from milcore.models.base import BagClassifier
from milcore.models.baselines.base import Baseline
from milcore.models.marks import MarkEffects
from tests.evaluation.bags import dataset
from tests.planted import planted, planted_labels

QUICK = Procedure(4, repeats=1)


@pytest.mark.slow
def test_scores_and_mistakes_agree_with_scikit_learn_on_the_same_folds():
    data = dataset(*planted(n_bags=36, classes=3, strength=2))
    found = compare(data, ["m3i", "milmpc"], QUICK)
    folds = [(split.train, split.test) for split in found.splits]
    for name, model in (("m3i", M3I()), ("milmpc", MILMPC())):
        expected = cross_val_score(model, data.bags, data.y, cv=folds)
        assert found.values(name, "accuracy") == pytest.approx(expected)
        predicted = cross_val_predict(model, data.bags, data.y, cv=folds)
        cells = found.confusion(name)
        counts = [[len(cell) for cell in row] for row in cells]
        assert counts == confusion_matrix(data.y, predicted).tolist()
        assert set(cells[0][1]) == set(np.flatnonzero((data.y == 0) & (predicted == 1)))


def test_the_area_under_the_mean_roc_curve_is_the_mean_auc():
    found = compare(dataset(*planted(n_bags=60, strength=2)), ["mean-svm"], QUICK)
    x, y = found.roc("mean-svm", 1)
    assert np.trapezoid(y, x) == pytest.approx(found.interval("mean-svm", "auc").mean, abs=0.005)


def test_scaling_is_fitted_on_each_folds_training_bags_alone(monkeypatch):
    data, seen = dataset(*planted()), []
    for kind in (BagClassifier, Baseline):

        def watched(model, bags, *rest, fit=kind._fit_scaler):
            seen.append(bags)
            return fit(model, bags, *rest)

        monkeypatch.setattr(kind, "_fit_scaler", watched)
    found = compare(data, ["m3i", "miles"], QUICK, n_jobs=1)
    for bags, split in zip(seen, found.splits * 2, strict=True):
        assert list(map(id, bags)) == [id(data.bags[i]) for i in split.train]


@pytest.mark.slow
def test_one_patient_is_never_on_both_sides():
    rng = np.random.default_rng(0)
    patients = [rng.normal(size=(5, 10)) for _ in range(20)]
    bags = [bag + rng.normal(0, 0.01, bag.shape) for bag in patients for _ in range(3)]
    y, groups = np.repeat(rng.permutation(20) % 2, 3), np.repeat(np.arange(20), 3)
    leaky, grouped = (
        compare(dataset(bags, y, groups=given), ["milmpc"], Procedure(5, 2)).table().accuracy[0]
        for given in (None, groups)
    )
    assert leaky > 0.9
    assert 0.25 < grouped < 0.7


def test_a_label_that_a_fold_never_trains_on_is_not_predicted_there():
    bags, y = planted(n_bags=25)
    y = np.array(["b", "c"])[y]
    y[0] = "a"
    found = compare(dataset(bags, y, folds=np.arange(25) // 5), ["m3i"])
    alone = M3I().fit(bags[5:], y[5:]).predict(bags[:5])
    assert np.array(["a", "b", "c"])[found.predicted("m3i")[:5].argmax(1)].tolist() == list(alone)
    assert set(alone) == {"b", "c"}


def test_a_mark_keeps_its_class_in_a_fold_that_lacks_another(monkeypatch):
    bags, y = planted(n_bags=24)
    y, seen, fit = np.array(["b", "c"])[y], [], MarkEffects.fit
    y[0] = "a"
    data = dataset(bags, y, folds=np.repeat(["test", "train"], 12))
    monkeypatch.setattr(MarkEffects, "fit", lambda *given: seen.extend(given[2]) or fit(*given))
    compare(data.with_marks([("bag13", 0, "is", "c"), ("bag14", 0, "is not", "a")]), ["m3i"])
    assert set(seen) == {(1, 0, "is", 1)}


@pytest.mark.slow
def test_every_method_takes_multi_label_data_with_a_rare_label():
    bags, y = planted_labels(n_bags=16)
    y = np.column_stack([y, np.arange(16) == 0])
    names = [name for name in COMPARABLE if "tuned" not in name and name != "abmil"]
    found = compare(dataset(bags, y), names, Procedure(2, 1))
    table = found.table().set_index("method")
    assert np.isfinite(table.filter(regex="^(?!.*minus_best|p$|settings)").to_numpy()).all()
    assert table.ranking_loss["milmpc"] < table.ranking_loss["majority"]
    assert [sum(map(len, row[:2])) for row in found.confusion("m3i")] == y.sum(axis=0).tolist()


@pytest.mark.slow
def test_the_verdict_says_when_a_baseline_is_as_good():
    data = dataset(*planted(n_bags=60, strength=6))
    assert "ahead of every baseline" in verdict(compare(data, ["milmpc", "majority"], QUICK)).text
    text, caution = verdict(compare(data, ["milmpc", "minmax-svm", "majority"], QUICK))
    assert caution and "Min-max SVM" in text and "Majority" not in text
    control = compare(data, ["milmpc"], Procedure(5, 2, shuffled=True))
    assert "None does" in verdict(control).text


def test_milmpc_is_costed_by_the_class_that_supplies_its_concepts():
    bags = [np.zeros((size, 2)) for size in (10, 1000) * 10]
    data, train = dataset(bags, ["tumour", "normal"] * 10), np.arange(20)
    usual, few, many = (
        fold_cost(MILMPC(positive_class=name), data, train) for name in (None, "tumour", "normal")
    )
    assert few.memory < many.memory <= usual.memory  # unless one is named, both are tried


def test_finished_trials_are_not_run_again():
    data, splits = QUICK.prepare(dataset(*planted()))
    sweep = Sweep(MILMPC(), {1: {"nc": 1}, 2: {"nc": 2}})
    done = {(1, 0), (2, 0), (1, 1)}
    rest = [(trial.name, trial.split) for trial in run_trials(data, splits, [sweep], done)]
    assert rest == [(2, 1), (1, 2), (2, 2), (1, 3), (2, 3)]


@pytest.mark.parametrize("make", [planted, planted_labels])
def test_a_train_and_test_split_scores_only_the_test_bags(make):
    data = dataset(*make(n_bags=36), folds=np.repeat(["train", "test"], [24, 12]))
    found = compare(data, ["m3i", "majority"])
    expected = M3I().fit(data.bags[:24], data.y[:24]).score(data.bags[24:], data.y[24:])
    assert found.values("m3i", "accuracy") == pytest.approx([expected])
    counted = np.concatenate([cell for row in found.confusion("m3i") for cell in row])
    assert set(counted) == set(range(24, 36))
    assert "24 training and 12 test bags" in found.description
    assert "interval" not in verdict(found).text


def test_a_wide_gap_that_the_folds_cannot_settle_is_not_called_a_match():
    found = compare(dataset(*planted(n_bags=8, strength=9)), ["minmax-svm", "majority"], QUICK)
    text, caution = verdict(found)
    assert found.difference("minmax-svm", "majority", "accuracy").mean >= 0.25
    assert caution and "Majority (0.500)" in text and "match" not in text


def test_equal_scores_are_a_tie():
    methods = {"one": "minmax-svm", "two": "minmax-svm", "majority": "majority"}
    text, caution = verdict(compare(dataset(*planted(strength=9)), methods, QUICK))
    assert caution and text.startswith("one and two tie") and "lead" not in text


def test_a_perfect_score_still_has_an_interval():
    found = compare(dataset(*planted(n_bags=40, strength=30)), ["minmax-svm", "majority"], QUICK)
    assert set(found.values("minmax-svm", "accuracy")) == {1}
    assert 0.8 < found.interval("minmax-svm", "accuracy").low < 0.92
    assert 0 < found.difference("minmax-svm", "majority", "accuracy").p < 0.05


def means(bags):
    for bag in bags:
        bag *= 2  # a careless transformer
    return np.array([bag.mean(axis=0) for bag in bags])


@pytest.mark.slow
@pytest.mark.parametrize("last", [LogisticRegression(), KNeighborsClassifier(), RidgeClassifier()])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_users_own_pipeline_scores_as_it_does_in_scikit_learn(last, classes):
    bags, y = planted(n_bags=36, classes=classes)
    y, own = np.array(["b", "c", "a"])[y], make_pipeline(FunctionTransformer(means), last)
    data = dataset([bag.copy() for bag in bags], y)
    found, name = compare(data, ["majority", own], QUICK), type(last).__name__
    assert all(map(np.array_equal, bags, data.bags)) and not hasattr(last, "classes_")
    plain, folds = means(bags), [(split.train, split.test) for split in found.splits]
    assert found.values(name, "accuracy") == pytest.approx(
        cross_val_score(last, plain, y, cv=folds)
    )
    if classes == 2:
        expected = cross_val_score(last, plain, y, cv=folds, scoring="roc_auc")
        assert found.values(name, "auc") == pytest.approx(expected)
    assert f"{name}: Pipeline(steps=" in to_text(found)


def test_a_users_own_pipeline_may_give_several_labels():
    bags, y = planted_labels()
    own = make_pipeline(FunctionTransformer(means), KNeighborsClassifier())
    found = compare(dataset(bags, y), {"mine": own, "ours": "majority"}, QUICK)
    folds = [(split.train, split.test) for split in found.splits]
    expected = cross_val_score(own[-1], means(bags), y, cv=folds, scoring="f1_micro")
    assert found.values("mine", "micro_f1") == pytest.approx(expected)
    with pytest.raises(DataError, match="neither a method's name nor"):
        compare(dataset(bags, y), {"mine": means})


def test_groups_are_judged_by_the_mean_score_of_their_bags():
    bags, _ = planted(n_bags=60)
    groups, y = np.arange(60) // 3, np.arange(60) // 3 % 2
    for bag in np.flatnonzero(y):
        bags[bag] += 0.4
    y[0] = 1  # a group of mixed labels is neither right nor wrong
    found = compare(dataset(bags, y, groups=groups), ["mean-svm"], QUICK)
    for split, trial in zip(found.splits, found.by_method["mean-svm"], strict=True):
        rows = pd.DataFrame({"score": trial.scores[:, 1], "y": y[split.test]})
        per_group = rows.groupby(groups[split.test]).mean().drop(0, errors="ignore")
        right = (per_group.score > 0) == per_group.y
        assert trial.measures["group_accuracy"] == pytest.approx(right.mean())
    assert "Accuracy per group" in to_text(found)
    assert "group_accuracy" not in compare(dataset(bags, y), ["majority"], QUICK).table()
    y[3:48:3] = 1 - y[3:48:3]  # the four groups left of one label do not stand for the data
    mixed = dataset(bags, y, groups=groups)
    assert "group_accuracy" not in compare(mixed, ["majority"], QUICK).table()


def test_every_table_names_the_formulation_and_settings():
    methods = {"m3i": M3I(C=30, max_rounds=2), "m3i-paper": make_method("m3i-paper", variant="c2b")}
    found = compare(dataset(*planted()), methods, Procedure(2, 1))
    tables = [to_text(found), to_latex(found), *map(to_csv, (found.table(), found.fold_scores()))]
    for text in tables:
        assert "formulation=balanced, C=30" in text and "formulation=paper" in text
        assert "variant=c2b" in text and "rounds=2" in text
