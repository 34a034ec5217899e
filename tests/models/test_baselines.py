import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC

from milcore.bags import Bags
from milcore.models.baselines import MILES, BagSize, Majority, MiSVM, SummarySVM, SummaryTrees
from milcore.models.baselines.base import within_budget
from milcore.models.baselines.citation_knn import CitationKNN
from tests.planted import planted, planted_labels

LEARNERS = [SummarySVM("mean"), SummarySVM("minmax"), MILES(), MiSVM(), MiSVM(budget=150)]
LEARNERS += [SummaryTrees(50)]


@pytest.mark.parametrize("model", LEARNERS, ids=repr)
def test_a_baseline_finds_planted_witnesses(model):
    two = clone(model).fit(*planted(0, 60, strength=8))
    assert two.score(*planted(1, 60, strength=8)) > 0.8
    bags, y = planted_labels(1)
    assert (clone(model).fit(*planted_labels(0, 60)).predict(bags) == y).mean() > 0.8


def awkward(seed):
    """Wide bags with witnesses far beyond three standard deviations, and a skewed feature."""
    bags, y = planted(seed, 40, p=300, strength=25)
    for bag in bags:
        bag[:, 1] = np.exp(2 * bag[:, 1])
    return bags, y


def summaries(bags, *statistics):
    return np.array([np.hstack([f(bag, axis=0) for f in statistics]) for bag in bags])


def standardised(bags, new):
    scaler = StandardScaler().fit(np.concatenate(bags))
    return [list(map(scaler.transform, part)) for part in (bags, new)]


@pytest.mark.parametrize(
    ("name", "statistics"), [("minmax", (np.min, np.max)), ("mean", [np.mean])]
)
@pytest.mark.parametrize("standardize", [True, False])
def test_a_summary_svm_is_scikit_learns(name, statistics, standardize):
    (bags, y), new = awkward(0), awkward(1)[0]
    scaling = [StandardScaler(), FunctionTransformer(np.arcsinh)] * standardize
    plain = make_pipeline(*scaling, SVC(C=10)).fit(summaries(bags, *statistics), y)
    found = SummarySVM(name, standardize=standardize).fit(bags, y).decision_function(new)
    assert found == pytest.approx(plain.decision_function(summaries(new, *statistics)), abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_trees_are_scikit_learns(classes):
    """Ties between splits are broken by rounding, so single trees may differ."""
    (bags, y), new = planted(0, 90, classes), planted(1, 60, classes)[0]
    train, test = (
        np.column_stack([summaries(part, np.min, np.max, np.mean), list(map(len, part))])
        for part in (bags, new)
    )
    expected = ExtraTreesClassifier(random_state=0).fit(train, y).predict_proba(test)
    assert np.abs(SummaryTrees().fit(bags, y).predict_proba(new) - expected).mean() < 0.03


def test_miles_is_a_sparse_svm_on_standardised_distances():
    (bags, y), new = awkward(0), awkward(1)[0]
    scaled = standardised(bags, new)
    points = np.concatenate(scaled[0])
    train, test = (
        np.exp([-cdist(bag, points, "sqeuclidean").min(axis=0) / 300 for bag in part])
        for part in scaled
    )
    svm = LinearSVC(penalty="l1", tol=1e-3, random_state=0)
    expected = make_pipeline(StandardScaler(with_std=False), svm).fit(train, y)
    found = MILES().fit(bags, y).decision_function(new)
    assert np.ptp(found) and found == pytest.approx(expected.decision_function(test), abs=1e-4)


def test_the_first_round_of_mi_svm_is_an_svm_on_standardised_instances():
    (bags, y), new = awkward(0), awkward(1)[0]
    train, test = standardised(bags, new)
    svm = SVC().fit(np.concatenate(train), np.repeat(y, list(map(len, bags))))
    found = MiSVM(max_rounds=1).fit(bags, y).decision_function(new)
    assert found == pytest.approx([svm.decision_function(bag).max() for bag in test], abs=1e-3)


def test_bag_size_is_a_logistic_regression():
    sizes = np.r_[np.arange(2, 30), 5000]
    bags, y = [np.zeros((size, 1)) for size in sizes], (sizes + sizes % 5 * 3 > 20).astype(int)
    powers = StandardScaler().fit_transform(np.log(sizes)[:, None]) ** [1, 2]
    expected = LogisticRegression(C=10).fit(powers, y).decision_function(powers)
    assert BagSize().fit(bags, y).decision_function(bags) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("model", [SummarySVM(), SummaryTrees(30)], ids=repr)
def test_the_maximum_of_large_bags_is_seen_without_copying_them(model):
    (bags, y), new = (planted(s, 30, sizes=(20_000, 20_001), strength=9) for s in (0, 1))
    clone(model).fit(*planted())  # imports take memory too
    tracemalloc.start()
    accuracy = clone(model).fit(bags, y).score(*new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy >= 0.95 and peak < sum(bag.nbytes for bag in bags) / 4


@pytest.mark.parametrize("model", [SummarySVM(), SummaryTrees(30)], ids=repr)
def test_a_summary_leaves_out_what_is_marked_to_ignore(model):
    (bags, y), (new, labels) = (planted(seed, 60, strength=0) for seed in (0, 1))
    for bag in bags[1::2] + new[1::2]:
        bag[0] = 30
    marked = clone(model).fit(bags, y, marks=[(1, 0, "ignore", None)])
    assert clone(model).fit(bags, y).score(new, labels) == 1 and marked.score(new, labels) < 0.8


def test_mi_svm_relabels_the_background_of_positive_bags():
    bags, y = planted(0, 60, strength=8, sizes=(6, 9))
    y = np.where(y, "cancer", "normal")
    background = [bag[1:] for bag in planted(1, 40, sizes=(6, 9))[0]]
    once, settled = (MiSVM(max_rounds=n).fit(bags, y).predict(background) for n in (1, 20))
    assert (settled == "normal").mean() > 0.9 > (once == "normal").mean()


def test_the_blind_baselines_see_counts_only():
    sizes = np.arange(2, 32)
    bags = [np.zeros((size, 3)) for size in sizes]
    y = np.where(sizes > 11, "large", "small")
    assert set(Majority().fit(bags, y).predict(bags)) == {"large"}
    new = [np.ones((3, 3)), np.ones((30, 3))]
    assert BagSize().fit(bags, y).predict(new).tolist() == ["small", "large"]


def test_a_budget_thins_only_the_larger_bags():
    bags = Bags.stack([np.random.default_rng(0).normal(size=(n, 2)) for n in (2, 10, 50)])
    thinned = [within_budget(bags, budget).sizes.tolist() for budget in (1, 19, 30, 62)]
    assert thinned == [[1, 1, 1], [2, 8, 8], [2, 10, 18], [2, 10, 50]]


@pytest.mark.parametrize("at_once", [10**6, 300])
def test_citation_knn_follows_its_definition(at_once, monkeypatch):
    monkeypatch.setattr("milcore.models.baselines.citation_knn._MOST_PAIRS", at_once)
    (bags, y), new = planted(0, 30, classes=3), planted(1, 20, classes=3)[0]
    scores = CitationKNN().fit(bags, y).class_scores(new)
    bags, new = standardised(bags, new)
    for bag, row in zip(new, scores, strict=True):
        distances = np.array([cdist(bag, other).min() for other in bags])
        voters = distances.argsort()[:2].tolist()
        for i, citer in enumerate(bags):
            others = [cdist(citer, other).min() for j, other in enumerate(bags) if j != i]
            voters += [i] * (sum(d < distances[i] for d in others) < 4).item()
        assert row + 0.5 == pytest.approx(
            np.bincount(y[voters], minlength=3) / len(voters), abs=1e-3
        )
