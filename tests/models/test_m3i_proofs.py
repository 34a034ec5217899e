"""M3I against the literal definitions and a convex solver."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import roc_auc_score

from milcore import M3I
from milcore.bags import Bags
from milcore.data.generators import ASSUMPTIONS, generate
from milcore.matching import nearest
from milcore.models.m3i.matrices import (
    nearest_psd,
    pack,
    scatter_diagonals,
    scatter_matrices,
    unpack,
)
from milcore.models.m3i.solver import ConvexProblem, MarginConstraints
from tests.planted import planted, planted_labels


def paper(**settings):
    return M3I(formulation="paper", standardize=False, max_rounds=1, **settings)


def membership(y):
    return y.astype(bool) if y.ndim == 2 else y[:, None] == np.unique(y)


def super_bags(bags, y):
    return [np.vstack([bags[i] for i in np.flatnonzero(has)]) for has in membership(y).T]


def offsets(pooled, bag, metric):
    """For each s_j, s_j minus its nearest instance of the bag."""
    return np.array([min((s - x for x in bag), key=lambda v: v @ metric @ v) for s in pooled])


def weights(model, k):
    column = np.concatenate(model.significance_)[:, k]
    return column[~np.isnan(column)]


def slack_sum(distances, y, margin, pos):
    return sum(
        pos(margin - (distances[i][b] - distances[i][a]))
        for i, has in enumerate(membership(y))
        for a in np.flatnonzero(has)
        for b in np.flatnonzero(~has)
    )


PROBLEMS = [
    (planted(0, 14, 2, 3), 1.0, 1.0),
    (planted(1, 15, 3, 4), 10.0, 1.0),
    (planted(2, 16, 2, 4, strength=2), 100.0, 0.1),
    (planted(3, 12, 2, 2, strength=1), 0.01, 5.0),
    (planted(4, 20, 2, 8, (1, 4)), 1000.0, 20.0),
    (planted_labels(5, 12), 3.0, 1.0),
    (([b * [100, 1, 0.01] + 50 for b in planted(6, 14, 2, 3)[0]], np.arange(14) % 2), 10.0, 1.0),
]


@pytest.mark.parametrize("variant", ["c2b", "c2b-m", "c2b-sc", "m3i"])
@pytest.mark.parametrize("data", [planted(0, 12, 3), planted_labels(1, 10)])
def test_distances_equal_literal_loops(variant, data):
    bags, y = data
    model = paper(C=10, margin=1, variant=variant).fit(bags, y)
    new = planted(9, 5)[0] + bags[:2]
    literal = [
        [
            sum(w * v @ m @ v for w, v in zip(weights(model, k), offsets(s, bag, m), strict=True))
            for k, (s, m) in enumerate(zip(super_bags(bags, y), model.metrics_, strict=True))
        ]
        for bag in new
    ]
    np.testing.assert_allclose(model.c2b_distances(new), literal, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(("data", "C", "margin"), PROBLEMS)
def test_weight_step_is_within_one_percent_of_the_optimum(data, C, margin):
    bags, y = data
    eye, pools = np.eye(bags[0].shape[1]), super_bags(bags, y)
    d = [[np.square(offsets(s, bag, eye)).sum(axis=1) for s in pools] for bag in bags]

    def objective(w, pos):
        distances = [[row[k] @ w[k] for k in range(len(pools))] for row in d]
        return sum(((v - 1) ** 2).sum() for v in w) / 2 + C * slack_sum(distances, y, margin, pos)

    unknowns = [cp.Variable(len(s), nonneg=True) for s in pools]
    optimum = cp.Problem(cp.Minimize(objective(unknowns, cp.pos))).solve(cp.CLARABEL)
    model = paper(C=C, margin=margin, variant="c2b-sc").fit(bags, y)
    ours = objective([weights(model, k) for k in range(len(pools))], lambda v: max(v, 0))
    assert ours == pytest.approx(optimum, rel=0.01, abs=1e-6)
    assert model.history_[-1]["objective"] == pytest.approx(ours, rel=1e-3, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("data", "C", "margin"), PROBLEMS)
def test_metric_step_is_within_two_percent_of_the_optimum(data, C, margin):
    bags, y = data
    p, pools = bags[0].shape[1], super_bags(bags, y)
    unit = np.vstack(bags).std(axis=0)  # only so that the reference solver is accurate
    gaps = [[offsets(s, bag, np.eye(p)) / unit for s in pools] for bag in bags]

    def objective(metrics, pos, trace):
        distances = [
            [trace(v.T @ v @ m) for v, m in zip(row, metrics, strict=True)] for row in gaps
        ]
        own = sum(distances[i][a] for i, a in np.argwhere(membership(y)))
        return own + C * slack_sum(distances, y, margin, pos)

    unknowns = [cp.Variable((p, p), PSD=True) for _ in pools]
    optimum = cp.Problem(cp.Minimize(objective(unknowns, cp.pos, cp.trace))).solve(cp.CLARABEL)
    metrics = paper(C=C, margin=margin, variant="c2b-m").fit(bags, y).metrics_ * np.outer(
        unit, unit
    )
    assert objective(metrics, lambda v: max(v, 0), np.trace) == pytest.approx(optimum, rel=0.02)
    assert np.linalg.eigvalsh(metrics).min() >= -1e-9 * max(1, np.abs(metrics).max())


@pytest.mark.parametrize("project", [nearest_psd, lambda w: np.maximum(w, 0)])
@pytest.mark.parametrize("rounding", [0, 0.3])
def test_the_dual_gradient_matches_finite_differences(project, rounding):
    rng = np.random.default_rng(0)
    member = membership(planted_labels(0, 8)[1])
    margins = MarginConstraints.between(member, np.ones_like(member))
    step = ConvexProblem(
        designs=list(rng.random((3, 8, 6))),
        factors=rng.random((8, 3)),
        centres=[pack(np.eye(3))] * 3,
        regularisation=np.array([0.1, 0.2, 0.3]),
        project=project,
        linear=member / member.sum(),
        margins=margins,
        margin=0.5,
        cost=np.full(len(margins), 20 / len(margins)),
        rounding=rounding,
    )
    point = rng.random(len(margins)) * step.cost
    value, gradient, primal = step.dual(point)
    numeric = approx_fprime(point, lambda at: step.dual(at)[0], 1e-7)
    np.testing.assert_allclose(gradient, numeric, atol=1e-4)
    assert value <= primal.objective


def test_scatter_matrices_equal_sums_of_outer_products():
    bags, _ = planted(3, 9, sizes=(1, 5))
    rng = np.random.default_rng(0)
    pooled, w, stacked = rng.normal(size=(11, 4)), rng.random(11), Bags.stack(bags)
    packed = scatter_matrices(pooled, w, stacked, nearest(pooled, stacked).position)
    diagonals = scatter_diagonals(pooled, w, stacked, nearest(pooled, stacked).position)
    np.testing.assert_allclose(diagonals, [np.diag(unpack(row)) for row in packed], atol=1e-10)
    for bag, row in zip(bags, packed, strict=True):
        v = offsets(pooled, bag, np.eye(4))
        np.testing.assert_allclose(unpack(row), v.T @ (w[:, None] * v), atol=1e-10)


def test_balanced_training_leaves_own_instances_out_and_has_unit_scale():
    bags, y = planted(0, 10)
    literal = np.array(
        [
            [
                np.square(
                    offsets(
                        np.vstack([bags[j] for j in range(10) if y[j] == k and j != i]),
                        bag,
                        np.eye(4),
                    )
                )
                .sum(axis=1)
                .mean()
                for k in (0, 1)
            ]
            for i, bag in enumerate(bags)
        ]
    )
    model = M3I(variant="c2b", standardize=False).fit(bags, y)
    np.testing.assert_allclose(model.snapshots_[0].distances, literal / literal.mean())


@pytest.mark.parametrize("formulation", ["balanced", "paper"])
def test_evidence_follows_its_definition_and_sums_to_a_constant_minus_the_distance(formulation):
    bags, y = planted(0, 15, 3)
    model = M3I(C=30, formulation=formulation, standardize=False).fit(bags, y)
    new = planted(1, 6)[0]
    evidence = model.explain(new)
    totals = np.array([e.sum(axis=0) for e in evidence]) + model.c2b_distances(new)
    np.testing.assert_allclose(totals, model.reference_distances([-1] * len(new)))

    pooled, m = super_bags(bags, y)[1], model.metrics_[1]
    literal = np.zeros(len(new[0]))
    for s, w in zip(pooled, weights(model, 1), strict=True):
        to_each = [[(s - x) @ m @ (s - x) for x in bag] for bag in [new[0], *bags]]
        reference = np.mean([min(d) for d, label in zip(to_each[1:], y, strict=True) if label != 1])
        literal[np.argmin(to_each[0])] += w * (reference - min(to_each[0]))
    np.testing.assert_allclose(evidence[0][:, 1], literal * model.super_bags_[1].scale, atol=1e-9)


def test_the_papers_multi_label_rule_is_the_mean_distance_of_own_bags():
    bags, y = planted_labels(0, 20)
    model = paper(variant="c2b").fit(bags, y)
    distances = model.c2b_distances(bags)
    thresholds = (distances * y).sum(axis=0) / y.sum(axis=0)
    np.testing.assert_array_equal(model.predict(bags), distances < thresholds)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_metrics_stay_positive_semidefinite_and_weights_non_negative(seed):
    bags, y = planted(seed, 18, 3, strength=1.5)
    model = M3I(C=1e4, margin=0.5, shrinkage=0.003, max_rounds=3).fit(bags, y)
    assert np.linalg.eigvalsh(model.metrics_).min() >= -1e-9
    assert np.nanmin(np.concatenate(model.significance_)) >= 0
    assert model.history_[-1]["slack"] < model.history_[0]["slack"]


@pytest.mark.parametrize("assumption", ASSUMPTIONS)
def test_the_balanced_metric_does_not_collapse_in_two_dimensions(assumption):
    seen, unseen = generate(assumption, seed=1), generate(assumption, seed=2)
    model = M3I().fit(seen.bags, seen.y)
    assert np.linalg.eigvalsh(model.metrics_).min() > 0.099
    assert model.score(unseen.bags, unseen.y) > 0.8


def test_each_variant_learns_only_its_own_part():
    bags, y = planted()
    for variant, metric, weight in [
        ("c2b", 0, 0),
        ("c2b-m", 1, 0),
        ("c2b-sc", 0, 1),
        ("m3i", 1, 1),
    ]:
        model = M3I(variant=variant, margin=0.5).fit(bags, y)
        assert np.allclose(model.metrics_, np.eye(4)) != metric
        assert np.allclose(weights(model, 1), 1) != weight


def test_stop_reasons():
    bags, y = planted()
    assert M3I(variant="c2b").fit(bags, y).stop_reason_ == "nothing_to_learn"
    assert M3I(max_rounds=1).fit(bags, y).stop_reason_ == "max_rounds"
    settled = M3I(C=10, shrinkage=1, max_rounds=30).fit(bags, y)
    assert settled.stop_reason_ == "converged"
    assert [row["step"] for row in settled.history_[:3]] == ["start", "metric", "weight"]


def test_a_part_of_a_training_bag_is_measured_without_that_bags_instances():
    bags, y = planted(0, 14, sizes=(3, 7))
    model, part = M3I(standardize=False).fit(bags, y), bags[3][1:]
    pooled, m = model.super_bags_[1], model.metrics_[1]
    others = pooled.bag != 3
    gaps = offsets(super_bags(bags, y)[1][others], part, m)
    mean = np.mean([w * v @ m @ v for w, v in zip(pooled.weights[others], gaps, strict=True)])
    distances = model.c2b_distances([part], own=[3])
    assert distances[0, 1] == pytest.approx(mean * pooled.scale * len(others))
    (evidence,) = model.explain([part], own=[3])
    np.testing.assert_allclose(evidence.sum(axis=0) + distances, model.reference_distances([3]))
    matches = model.matches(part, 1, own=3)
    assert ((matches.position == -1) == ~others).all() and not matches.evidence[~others].any()


def test_a_plain_start_is_the_papers():
    first = M3I(start="plain").fit(*planted()).snapshots_[0]
    assert np.array_equal(first.metrics, [np.eye(4)] * 2) and (np.hstack(first.weights) == 1).all()


def test_significance_finds_witnesses_and_answers_to_c_and_the_margin():
    bags, y = planted(0, 60, 3, sizes=(6, 9), strength=5)
    settings = [{}, {"C": 10}, {"margin": 0.5}]
    usual, *others = (
        np.vstack(m.significance_[1::3])[:, 1] for m in M3I().sweep(bags, y, settings)
    )
    witness = np.concatenate([np.arange(len(bag)) == 0 for bag in bags[1::3]])
    assert roc_auc_score(witness, usual) > 0.9
    assert all(np.abs(other - usual).mean() > 0.1 for other in others)
