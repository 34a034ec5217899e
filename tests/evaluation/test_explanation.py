from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from milcore import M3I, DataError
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.browsing import opening_bag, opening_class, sort_bags
from milcore.evaluation.run import Run, train_run
from milcore.models.milmpc.concepts import concept_sets
from milcore.models.registry import METHODS
from milcore.viz.explanation import contrast_bars, feature_bars
from tests.planted import planted
from tests.runs import KINDS, dataset, run_of, table_of


def working(run, i):
    return run.model.scaler_.transform([run.data.bags[i]]).instances.astype(float)


@pytest.mark.slow
@pytest.mark.parametrize("off", [frozenset(), frozenset({0})])
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_contrast_adds_up_to_the_score(kind, method, off):
    run = run_of(kind, method)
    for i in (run.test[0], run.train[0]):
        why = Explanation(run, run, i, off)
        bag, own = [run.data.bags[i][len(off) :]], run.own([i])
        scores = run.model.class_scores(bag, own)[0]
        merit = -run.model.c2b_distances(bag, own)[0] if method == "m3i" else scores
        for k in range(len(scores)):
            found = why.contrast(k)
            alone = found.other is None or len(scores) == 2
            expected = scores[k] if alone else merit[k] - merit[found.other]
            total = sum(value for _, value in found.baselines) + found.parts.sum()
            assert total == pytest.approx(expected, abs=2e-5) and not found.parts[list(off)].any()
        _, bars = contrast_bars(why, 1, chosen=1).data
        tops = np.array(bars.base) + bars.x
        assert tops[:-2] == pytest.approx(bars.base[1:-1])
        assert [tops[-2], tops[-1]] == pytest.approx([why.contrast(1).score] * 2)


def test_the_papers_threshold_is_a_term_of_the_contrast():
    data = dataset("multi-label table")
    run = train_run(data, M3I(formulation="paper", variant="c2b"), *holdout(data))
    found = Explanation(run, run, run.test[0]).contrast(2)
    assert found.baselines[0] == ("threshold", pytest.approx(run.model.thresholds_[2]))
    assert found.score == pytest.approx(run.scores[run.test[0], 2])


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_a_mistake_is_explained_against_the_true_class(method):
    data = table_of(*planted(n_bags=90, classes=3, strength=1.5))
    run = train_run(data, METHODS[method].build(), *holdout(data))
    mistakes = run.test[~run.right[run.test]]
    assert len(mistakes) > 3
    for i in mistakes:
        found = Explanation(run, run, i).contrast()
        assert run.predicted[i, found.k] and run.truth[i, found.other] and found.score > 0
        assert ("point the other way" in found.sentence) == (found.parts.sum() < 0)


def test_feature_shares_never_total_more_than_the_whole():
    run = train_run(dataset("pictures"), M3I(C=30000, margin=1, shrinkage=0.003))
    why = Explanation(run, run, 0)
    for j in why.on:
        parts = why.matched(j, 1).features
        (bars,) = feature_bars(parts, run.data.feature_names).data
        assert (parts >= 0).all() and sum(int(text[:-1]) for text in bars.text) <= 100


def test_a_training_bag_is_not_matched_with_itself():
    run = run_of("table")
    why = Explanation(run, run, i := run.train[0])
    k = run.truth[i].argmax()
    found = [why.matched(j, k) for j in why.on]
    assert i not in np.concatenate([each.bag for each in found])
    assert [each.evidence.sum() for each in found] == pytest.approx(why.evidence[:, k])


def test_matches_follow_the_definition():
    run = run_of("three classes")
    i, k = run.test[np.argmax(run.data.sizes[run.test])], 2
    why, metric = Explanation(run, run, i, frozenset({1})), run.model.super_bags_[k].metric
    bag, count, total = working(run, i), 0, 0.0
    for j in why.on:
        found = why.matched(j, k)
        for b, s, w, d in zip(*found[:4], strict=True):
            gaps = working(run, b)[s] - bag
            distances = np.einsum("ij,jk,ik->i", gaps, metric, gaps)
            assert why.on[distances[why.on].argmin()] == j and distances[j] == pytest.approx(d)
            assert run.truth[b, k] and run.values("significance", [b])[0][s, k] == w
        assert found.evidence.sum() == pytest.approx(why.evidence[j, k])
        count, total = count + len(found.bag), total + found.features.sum()
    assert count == run.data.sizes[run.train] @ run.truth[run.train, k]
    assert total == pytest.approx(why.reasons.distances[k])


def test_each_concept_member_is_answered_by_its_nearest_instance():
    run = run_of("table", "milmpc")
    i, answered = run.test[0], {}
    why, bag = Explanation(run, run, i), working(run, i)
    for j in range(len(bag)):
        for answer in why.reasons.answers(j, 0):  # class 0 is decided by the concepts of class 1
            answered[answer.number] = answered.get(answer.number, 0) + len(answer.members)
            for b, s, h in answer.members:
                squared = np.square(working(run, b)[s] - bag).sum(axis=1)
                detector = run.model.detectors_["class 1"]
                width = detector.widths[cdist([working(run, b)[s]], detector.points).argmin()]
                assert squared.argmin() == j and h == pytest.approx(np.exp(-squared[j] / width))
    assert answered == {n: len(c) for n, c in enumerate(concept_sets(run)[1].concepts, 1)}


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_switching_the_witness_off_turns_the_prediction(method):
    data = table_of(*planted(n_bags=80, strength=8))  # no noise comes near a witness
    run = train_run(data, METHODS[method].build(), *holdout(data))
    i = opening_bag(run, 1)
    whole, rest = Explanation(run, run, i), Explanation(run, run, i, frozenset({0}))
    assert i in run.test and whole.ranked(1)[0] == 0 and rest.ranked(1)[-1] == 0
    assert whole.predicted.tolist() == [False, True] and rest.scores[1] < whole.scores[1] / 2
    positives = run.test[run.truth[run.test, 1]].tolist()
    turned = [Explanation(run, run, bag, frozenset({0})).predicted[0] for bag in positives]
    assert np.mean(turned) >= 0.8
    assert np.array_equal(rest.scores, run.model.class_scores([run.data.bags[i][1:]])[0])
    with pytest.raises(DataError, match="at least one instance"):
        Explanation(run, run, i, frozenset(range(run.data.sizes[i])))


def test_the_first_bag_on_show_has_evidence_for_its_class():
    data = table_of(*planted(n_bags=80, strength=8))
    run = train_run(data, METHODS["m3i"].build(), *holdout(data))
    surest = opening_bag(run, 1)
    run.values("evidence", [surest])[0][:] = -1
    assert (other := opening_bag(run, 1)) != surest and run.truth[other, 1] and run.right[other]


def test_orders():
    trained, bags = run_of("table"), np.arange(5)
    lead = np.array([-3, 0.5, 2, -1, -0.1])  # the labels are 0, 1, 0, 1, 0
    run = Run(trained.data.subset(bags), trained.model, bags[:0], bags, np.outer(lead, [-1, 1]))
    assert sort_bags(run, bags, "mistakes") == [2, 3, 4, 1, 0]
    assert sort_bags(run, bags, "uncertain") == [4, 1, 3, 2, 0]
    assert sort_bags(run, bags, "file", k=1) == [1, 3]


def test_a_mistake_opens_on_the_label_that_is_wrong():
    trained = run_of("multi-label table")
    data = replace(trained.data.subset([0, 1]), y=np.array([[1, 0, 0], [1, 0, 1]]))
    run = replace(trained, data=data, scores=np.array([[2, -1, -2], [2, -1, -2]]))
    assert [opening_class(run, i) for i in (0, 1)] == [0, 2]
