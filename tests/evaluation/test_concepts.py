from collections import Counter

import numpy as np
import pytest
from scipy.integrate import quad_vec
from scipy.spatial.distance import pdist

from milcore import MILMPC
from milcore.data.generators import generate
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from milcore.models.milmpc import concepts
from milcore.models.svm import RbfSvm
from tests.planted import planted
from tests.runs import run_of, table_of


def test_credit_is_the_integral_of_the_gradient_and_adds_up():
    points = np.random.default_rng(0).random((40, 5))
    svm = RbfSvm.fit(points[:30], points[:30, :2].min(axis=1) > 0.3, C=100)
    start = np.average(svm.vectors, axis=0, weights=np.abs(svm.coefficients))
    baseline, parts = svm.credit(points[30:])
    assert baseline + parts.sum(axis=1) == pytest.approx(svm.decision(points[30:]))

    def gradient(t):
        at, nudge = start + t * (points[30] - start), 1e-5 * np.eye(5)
        return (svm.decision(at + nudge) - svm.decision(at - nudge)) / 2e-5

    expected = quad_vec(gradient, 0, 1, epsabs=1e-6)[0] * (points[30] - start)
    assert parts[0] == pytest.approx(expected, abs=1e-5)


def test_a_survey_keeps_the_distances_between_bags_and_equal_bags_together():
    bags, y = planted(0, 40)
    bags[-1] = bags[-3]
    run = train_run(table_of(bags, y), MILMPC(positive_class="class 1"), np.arange(36))
    h, found = concepts.embedding(run, 1), concepts.analyse_concepts(run, 1)
    assert found.places.shape[1] <= 50 < h.shape[1] and concepts.analyse_concepts(run, 1) is found
    np.testing.assert_allclose(pdist(found.places), pdist(h), atol=1e-5)
    assert np.array_equal(found.places[-1], found.places[-3])


def test_shared_background_is_told_from_a_true_concept():
    bags, y = planted(0, 60, strength=8)
    rng = np.random.default_rng(0)
    data = table_of([np.vstack([bag, rng.normal(-9, 0.01, 4)]) for bag in bags], y)
    run = train_run(data, MILMPC(nc=2, positive_class="class 1"), *holdout(data))
    true, background = concepts.analyse_concepts(run, 1).by_contribution
    assert (true.role, background.role) == ("alone", "background") and true.contribution > 0.95
    for concept in (true, background):
        members = concepts.members(run, 1, concept.number)
        assert all(one.instance == 0 for one in members) == (concept is true)
        drawn = {run.values("concept", [i])[0][j, 1] == concept.number for i, j, _ in members}
        assert any(drawn) == (concept is true)
    assert str(concepts.analyse_concepts(run, 1).profiles[true.number - 1][0]).startswith(
        "high feature 0"
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("nc", [5, 100])
def test_two_parts_that_count_only_together_are_not_called_background(nc, seed):
    data = generate("generalised", seed=seed)
    run = train_run(data, MILMPC(nc=nc, positive_class="positive"), *holdout(data))
    found = concepts.analyse_concepts(run, 1).by_contribution

    def kind(concept):
        members = concepts.members(run, 1, concept.number)
        return Counter(data.instance_name(i, j) for i, j, _ in members).most_common(1)[0][0]

    assert {kind(concept) for concept in found[:2]} == {"part A", "part B"}
    assert [concept.role == "background" for concept in found] == [
        kind(concept) == "background" for concept in found
    ]
    assert sum(concept.contribution for concept in found) == pytest.approx(1)


def test_many_instances_are_embedded_in_batches_with_progress(monkeypatch):
    run, reports = run_of("table", "milmpc"), []
    whole = concepts.embedding(run, 1)
    monkeypatch.setattr(concepts, "_BATCH_INSTANCES", int(run.data.sizes.sum()) // 3)
    batched = concepts.embedding(run, 1, lambda fraction, message: reports.append(fraction))
    assert batched == pytest.approx(whole, rel=1e-5) and len(set(reports)) >= 3
