"""Bounded work, with the bound lowered so that small data passes it."""

from functools import partial

import numpy as np
import pytest

from milcore import M3I, MILMPC
from milcore.models import subsampling
from tests.models.test_saving import reloaded
from tests.planted import planted, planted_labels

pytestmark = pytest.mark.parametrize("method", [M3I, MILMPC])


@pytest.fixture
def few_members(monkeypatch):
    monkeypatch.setattr(subsampling, "_MEMBERS", (0, 0))
    monkeypatch.setattr(subsampling, "_SCREENED", 4000)


def hidden_witnesses(n_bags, classes):
    """One instance in 200 is of its class's kind, which is like each of 40 background kinds."""
    rng = np.random.default_rng(0)
    kinds, y = rng.normal(size=(40 + classes, 32)), np.arange(n_bags) % classes
    kind = rng.integers(40, size=(n_bags, 200))
    kind[y > 0, 0] = 40 + y[y > 0]
    return (kinds[kind] + 0.7 * rng.normal(size=(n_bags, 200, 32))).astype("f4"), y


def members(model):
    if isinstance(model, M3I):
        return [len(pooled.points) for pooled in model.super_bags_]
    return [np.isfinite(found.relevance).sum() for found in model.concept_sets_.values()]


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_large_data_is_bounded_and_keeps_a_rare_ordinary_witness(method, classes, few_members):
    bags, y = hidden_witnesses(300, classes)
    model = method().fit(bags[:120], y[:120])
    assert model.bounded_ and set(members(model)) == {200}
    assert "To bound the work" in model.choices()[-1]
    assert model.score(bags[120:], y[120:]) >= 0.95
    tops = [e[:, k].argmax() for e, k in zip(model.explain(bags[120:]), y[120:], strict=True) if k]
    assert np.mean(np.equal(tops, 0)) >= 0.95


@pytest.mark.slow
def test_half_precision_bags_scaled_into_a_file_give_the_same_model(method, monkeypatch):
    bags, y = hidden_witnesses(30, 2)
    half = bags.astype(np.float16)
    expected = method(exact=False).fit(half.astype(np.float32), y).class_scores(half)
    monkeypatch.setattr("milcore.bags.IN_MEMORY_BYTES", 1000)
    model = method(exact=False).fit(half, y)
    assert isinstance(model.scaler_.transform(half).instances.base, np.memmap)
    np.testing.assert_allclose(model.class_scores(half), expected, atol=1e-5)


def test_small_data_is_fitted_exactly(method):
    bags, y = planted(0, 40)
    usual, exact = method().fit(bags, y), method(exact=True).fit(bags, y)
    assert not usual.bounded_ and "Trained on" in usual.choices()[-1]
    np.testing.assert_array_equal(usual.class_scores(bags), exact.class_scores(bags))


def test_the_exact_fit_can_be_asked_for(method, few_members, monkeypatch):
    monkeypatch.setattr(f"{method.__module__}.EXACT_INSTANCES", 100)
    bags, y = planted(0, 150, sizes=(4, 5))
    assert set(members(method().fit(bags, y))) == {200}
    assert set(members(method(exact=True).fit(bags, y))) == {300}


@pytest.mark.parametrize("make", [partial(planted, strength=6), planted_labels])
def test_with_very_many_bags_some_are_learned_from(method, make, few_members, monkeypatch):
    monkeypatch.setattr(subsampling, "MOST_BAGS", 120)
    bags, y = make(0, 300)
    model = reloaded(method(exact=False).fit(bags, y))
    new, truth = make(1, 100)
    assert model.bounded_ and (model.predict(new) == truth).mean() > 0.85
    if method is M3I:
        kept = model.super_bags_[1]
        points, bag, instance = kept.points, kept.bag, kept.instance
    else:
        found, points = model.concept_sets_[1], model.detectors_[1].points
        bag, instance = found.bag[found.members], found.instance[found.members]
    scaled = model.scaler_.transform(bags)
    np.testing.assert_array_equal(points, scaled.instances[scaled.starts[bag] + instance])
