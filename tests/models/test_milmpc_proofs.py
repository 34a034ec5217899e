"""MILMPC against the literal definitions."""

from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from milcore import MILMPC, DataError
from milcore.bags import Bags
from milcore.models.milmpc.candidates import Candidates, support_by_loop
from milcore.progress import silent
from tests.planted import planted


def literal_candidates(positives):
    points = np.vstack(positives)
    rows = np.split(np.arange(len(points)), np.cumsum([len(bag) for bag in positives])[:-1])
    return [[min(bag, key=lambda j: np.sum((points[j] - x) ** 2)) for bag in rows] for x in points]


def literal_relevance(candidates):
    relevance = []
    for members in candidates:
        ballots = zip(*(candidates[y] for y in members), strict=True)
        winners = {Counter(ballot).most_common(1)[0][0] for ballot in ballots}
        relevance.append(np.mean([len(set(candidates[y]) & winners) for y in members]))
    return np.array(relevance)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("min_novelty", [0, 0.3])
def test_relevance_and_selection_follow_the_definitions(seed, min_novelty):
    bags, y = planted(seed, 20, sizes=(1, 7))
    found = MILMPC(min_novelty=min_novelty, standardize=False).fit(bags, y).concept_sets_[1]
    candidates = literal_candidates(bags[1::2])
    relevance = literal_relevance(candidates)
    np.testing.assert_allclose(found.relevance, relevance)

    chosen = set()

    def merits():
        novelty = np.array([len(set(members) - chosen) for members in candidates])
        return relevance * novelty * (novelty >= min_novelty * 10)

    for concept, row in zip(found.concepts, found.history, strict=True):
        assert concept.tolist() == candidates[row["seed"]]
        assert row["relevance"] * row["novelty"] == pytest.approx(merits().max())
        chosen |= set(concept.tolist())
        assert row["size"] == len(chosen)
    assert not merits().any()
    assert found.stop_reason == ("exhausted" if len(chosen) == len(candidates) else "converged")
    assert min_novelty or len(chosen) == len(candidates)


def test_the_compiled_vote_count_equals_the_matrix_product():
    bags = Bags.stack(planted(0, 30, sizes=(1, 40))[0])
    candidates = Candidates.of(bags)
    compiled = support_by_loop(bags, candidates.position, silent)
    np.testing.assert_array_equal(compiled, candidates.support)
    assert np.maximum.reduceat(candidates.votes(5), bags.starts).sum() == candidates.support[5]


def test_nc_cuts_the_same_order_short():
    bags, y = planted()
    short, full = (MILMPC(nc=nc).fit(bags, y).concept_sets_[1] for nc in (2, 100))
    assert (short.stop_reason, short.history) == ("nc", full.history[:2])


def test_embedding_and_svm_equal_their_definitions():
    bags, y = planted(0, 30)
    model = MILMPC(nc=3, C=5, standardize=False).fit(bags, y)
    points = np.vstack(bags[1::2])[model.concept_sets_[1].members]
    squared = np.array([cdist(points, bag, "sqeuclidean").min(axis=1) for bag in bags])
    s = [0.7 * max(squared.mean(), np.median(column[1::2])) for column in squared.T]
    assert len(set(s)) > 1
    h = np.exp(-squared / s)
    np.testing.assert_allclose(model.transform(bags), h, atol=1e-9)
    found, seen = model.concept_sets_[1], h.copy()
    for column, home in enumerate(found.bag[found.members]):
        seen[home, column] = np.mean([h[i, column] for i in range(1, 30, 2) if i != home])
    spread = np.sqrt((seen[1::2].var(axis=0) + seen[::2].var(axis=0)) / 2 + 1e-6)
    emphasis = np.clip((seen[1::2].mean(axis=0) - seen[::2].mean(axis=0)) / spread / 0.7, 1, 3) ** 2
    emphasis /= seen.std(axis=0) + 0.01
    seen, h = seen * emphasis, h * emphasis
    reference = SVC(C=5, gamma=0.25 / seen.var(axis=0).sum(), tol=1e-6).fit(seen, y)
    np.testing.assert_allclose(
        model.decision_function(bags), reference.decision_function(h), atol=1e-3
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_evidence_is_the_fall_in_score_without_the_instance(classes):
    model = MILMPC().fit(*planted(0, 30, classes))
    new = planted(1, 4, classes)[0]
    for bag, evidence in zip(new, model.explain(new), strict=True):
        without = model.class_scores([np.delete(bag, j, axis=0) for j in range(len(bag))])
        np.testing.assert_allclose(evidence, model.class_scores([bag]) - without, atol=1e-8)


def test_few_bags_of_many_features_are_not_merely_memorised():
    shape = {"p": 64, "sizes": (40, 41), "strength": 0}
    (bags, y), (new, truth) = planted(0, 20, **shape), planted(1, 40, **shape)
    for bag in [*bags[1::2], *new[1::2]]:
        bag[:4] += 1.2
    assert MILMPC().fit(bags, y).score(new, truth) > 0.9


def test_the_positive_class_can_be_chosen():
    bags, y = planted(0, 40)
    labels = np.array(["normal", "abnormal"])[y]
    model = MILMPC(positive_class="abnormal").fit(bags, labels)
    assert list(model.concept_sets_) == ["abnormal"]
    assert ((model.decision_function(bags) > 0) == (model.predict(bags) == "normal")).all()
    assert model.score(bags, labels) > 0.9
    assert list(MILMPC().fit(bags, labels).concept_sets_) == ["abnormal"]
    assert list(MILMPC(positive_class="normal").fit(bags, labels).concept_sets_) == ["normal"]
    with pytest.raises(DataError, match="abnormal, normal"):
        MILMPC(positive_class="tumour").fit(bags, labels)


@pytest.mark.parametrize(
    "names", [("uninfected", "infected"), ("a", "b"), ("treated", "control"), (1, 0)]
)
def test_the_data_picks_the_positive_class_whatever_it_is_called(names):
    bags, y = planted(0, 60, sizes=(8, 12), strength=5)
    model = MILMPC().fit(bags, np.array(names)[y])
    assert (model.positive_class_, model.positive_chosen_by_) == (names[1], "data")
    assert f"from the class {names[1]}, because" in " ".join(model.choices())
    chosen = MILMPC(positive_class=names[0]).fit(bags, np.array(names)[y])
    assert (chosen.positive_class_, chosen.positive_chosen_by_) == (names[0], "user")


@pytest.mark.slow
@pytest.mark.parametrize("small", [0, 1])
def test_a_small_class_is_found(small):
    recalls, y = [], np.r_[[1 - small] * 51, [small] * 9, np.arange(100) % 2]
    for seed in range(10, 15):
        bags = np.random.default_rng(seed).normal(size=(160, 20, 6))
        bags[:, :2, 0] += 4 * y[:, None]
        right = MILMPC().fit(bags[:60], y[:60]).predict(bags[60:]) == y[60:]
        recalls.append([right[::2].mean(), right[1::2].mean()])
    assert np.mean(recalls, axis=0).min() > 0.6


def test_a_training_bags_evidence_does_without_its_own_members():
    bags, y = planted(0, 30, sizes=(3, 7))
    model, bag = MILMPC().fit(bags, y), bags[5]
    parts = [np.delete(bag, j, axis=0) for j in range(len(bag))]
    falls = model.class_scores([bag], [5]) - model.class_scores(parts, [5] * len(parts))
    np.testing.assert_allclose(model.explain([bag], [5])[0], falls, atol=1e-8)
    found = model.concept_sets_[1]
    assert ((model.answers(bag, 1, 5).position == -1) == (found.bag[found.members] == 5)).all()


def test_single_point_concepts_are_the_seeds():
    bags, y = planted(0, 30)
    single, multiple = (MILMPC(nc=4, concept=c).fit(bags, y) for c in ("single", "multiple"))
    seeds = [row["seed"] for row in multiple.history_]
    assert single.concept_sets_[1].members.tolist() == seeds
    assert single.transform(bags).shape == (30, 4)
