"""Kinds of data on which default settings must be right."""

from functools import partial

import numpy as np
import pytest

from milcore import M3I, MILMPC, load_model, save_model
from milcore.models.scaling import BagScaler
from milcore.models.scaling.moments import robust_moments

both = pytest.mark.parametrize("method", [M3I, MILMPC])


def shifted(rng, classes=2, size=10, p=10, shift=3.0, features=5):
    bags, y = rng.normal(size=(40 * classes, size, p)), np.arange(40 * classes) % classes
    bags[:, 0, :features] += shift * y[:, None]
    return bags, y


def own_features(rng):
    bags, y = rng.normal(size=(120, 20, 30)), np.arange(120) % 4
    bags[range(120), 0, y] += 10 * (-1) ** y * (y > 0)
    return bags, y


def any_feature(rng):
    bags, y = rng.normal(size=(80, 10, 60)), np.arange(80) % 2
    bags[range(80), 0, rng.integers(60, size=80)] += rng.choice([-10, 10], 80) * y
    return bags, y


def several_labels(rng):
    bags, y = rng.normal(size=(90, 20, 30)), (rng.random((90, 3)) < 0.3).astype(int)
    y[range(90), np.arange(90) % 3] = 1
    bags[:, range(3), range(3)] += 10 * y
    return bags, y


def words(rng, classes=2, p=100):
    bags, y = rng.poisson(0.05, (45 * classes, 15, p)), np.arange(45 * classes) % classes
    for bag, k in zip(bags, y, strict=True):
        bag[0, 15 * k + rng.choice(15, 4, replace=False)] += 6 * (k > 0)
    return bags, y


def coded(rng, share, code, whole_rows):
    bags, y = shifted(rng)
    bags[:, 1:][rng.random((80, 9) if whole_rows else (80, 9, 10)) < share] = code
    return bags, y


def coded_where_the_witness_is(rng, make, share, code, cells):
    bags, y = make(rng)
    bags[:, 1:][rng.random(bags[:, 1:].shape[: 2 + cells]) < share] = code
    return bags, y


def glitches(rng):
    bags, y = extreme(rng)
    return bags * np.where(rng.random(bags.shape) < 0.002, 1000, 1), y


def one_value(rng, features):
    bags, y = shifted(rng, p=20, shift=0)
    bags[y == 1, 0, rng.integers(features, size=40)] = 1000
    return bags, y


def beyond(rng, draw, value, classes=2, **shape):
    """Witnesses that no background comes near, though they are few standard deviations out."""
    bags, y = getattr(rng, draw)(size=(50 * classes, 20, 15), **shape), np.arange(50 * classes)
    y %= classes
    bags[y > 0, 0, y[y > 0]] = value * rng.uniform(1, 1.1, np.count_nonzero(y))
    return bags, y


def log_normal(rng, **witness):
    bags, y = shifted(rng, **witness)
    return np.exp(1.5 * bags), y


extreme = partial(shifted, size=20, shift=8, features=1)
beside = partial(coded_where_the_witness_is, make=extreme, code=9999, cells=False)
KINDS = {
    "one extreme feature": (partial(shifted, size=30, p=30, shift=10, features=1), "not clipped"),
    "one low feature": (partial(shifted, size=20, p=30, shift=-7, features=1), "not clipped"),
    "one of many features": (partial(shifted, p=300, shift=10, features=1), "not clipped"),
    "one in small bags": (partial(shifted, size=4, p=60, shift=10, features=1), "not clipped"),
    "classes by degree": (partial(shifted, classes=3, p=30, shift=12, features=1), "not clipped"),
    "a feature per class": (own_features, "not clipped"),
    "a feature per label": (several_labels, "not clipped"),
    "any one feature": (any_feature, "their sum"),
    "rare words": (words, "their sum"),
    "rare words per class": (partial(words, classes=3, p=300), "their sum"),
    "a few coded rows": (partial(coded, share=0.003, code=-9999, whole_rows=True), "outliers"),
    "many coded rows": (partial(coded, share=0.15, code=-9999, whole_rows=True), "outliers"),
    "coded cells": (partial(coded, share=0.02, code=999, whole_rows=False), "outliers"),
    "coded rows in the witness's tail": (partial(beside, share=0.006), "a code: 9999"),
    "coded cells in the witness's tail": (partial(beside, share=0.05, cells=True), "a code: 9999"),
    "coded rows in a sum of tails": (partial(beside, make=any_feature, share=0.015), "their sum"),
    "glitches in the witness's tail": (glitches, "not clipped"),
    "a witness like a code": (partial(one_value, features=1), "not clipped"),
    "the same in any feature": (partial(one_value, features=20), "their sum"),
    "a dense background": (partial(extreme, size=150, shift=10), "not clipped"),
    "a bounded background": (partial(beyond, draw="random", value=1.2), "not clipped"),
    "the same in four classes": (
        partial(beyond, draw="random", value=1.2, classes=4),
        "not clipped",
    ),
    "a logged background": (partial(beyond, draw="weibull", value=40, a=0.7), "not clipped"),
    "log-normal in few features": (partial(log_normal, shift=5, features=2), "Logarithms"),
    "log-normal, high": (partial(log_normal, shift=3), "Logarithms"),
    "log-normal, low": (partial(log_normal, shift=-3), "Logarithms"),
}


@pytest.mark.slow
@both
@pytest.mark.parametrize("kind", KINDS)
def test_scaling_keeps_the_witness_and_says_how(method, kind):
    (make, said), rng = KINDS[kind], np.random.default_rng(3)
    model = method().fit(*make(rng))
    assert model.score(*make(rng)) >= 0.85
    assert said in " ".join(model.choices())


def wide(rng, p=2048, shift=2.0, bag_effect=0.0):
    """60 bags with more features than instances. Each may have an offset of its own."""
    bags, y = rng.standard_normal((60, 10, p), np.float32), np.arange(60) % 2
    bags[:, 0, :50] += shift * y[:, None]
    return bags + bag_effect * rng.standard_normal((60, 1, p), np.float32), y


def two_of_many_features(rng, classes=2, p=100):
    bags, y = rng.normal(size=(120, 8, p)), np.arange(120) % classes
    angle = 0.6 + 2 * np.pi * y / classes
    bags[:, :2, :2] += 3 * np.column_stack([np.cos(angle), np.sin(angle)])[:, None]
    bags[:, :, -1] = rng.random((120, 8)) < 0.005  # it hardly varies, and must not lead
    return bags, y


WIDE = {
    "768 features": partial(wide, p=768),
    "2,048 features": wide,
    "faint witnesses": partial(wide, shift=1.4),
    "an offset for each bag": partial(wide, p=768, bag_effect=0.7),
}


@pytest.mark.slow
@both
@pytest.mark.parametrize("kind", WIDE)
def test_the_reduction_of_wide_data_holds_for_new_and_for_training_bags(method, kind):
    rng = np.random.default_rng(11)
    model = method().fit(*(training := WIDE[kind](rng)))
    assert min(model.score(*WIDE[kind](rng)), model.score(*training)) >= 0.9


@pytest.mark.slow
def large_vocabulary(rng):
    frequencies, y = 1 / np.arange(10, 5010), np.arange(60) % 2
    bags = rng.multinomial(30, frequencies / frequencies.sum(), (60, 10)).astype("f4")
    for bag in bags[1::2]:
        bag[0, 1000 + rng.choice(50, 10, replace=False)] += rng.integers(1, 4, 10)
    return bags, y


@pytest.mark.slow
@both
def test_weights_on_a_large_vocabulary_hold_for_new_bags(method):
    rng = np.random.default_rng(5)
    assert method().fit(*large_vocabulary(rng)).score(*large_vocabulary(rng)) >= 0.85


@pytest.mark.parametrize("n_components", ["auto", 20])
def test_training_and_new_instances_of_wide_noise_are_equally_spread(n_components, tmp_path):
    rng = np.random.default_rng(0)
    bags, y = wide(rng, p=1000, shift=0)
    save_model(M3I(n_components=n_components).fit(bags, y), tmp_path / "m")
    scaler = load_model(tmp_path / "m").scaler_
    training, new = scaler.transform(bags), scaler.transform(wide(rng, 1000, 0)[0])
    assert training.instances.std() == pytest.approx(new.instances.std(), rel=0.2)


@pytest.mark.slow
@both
@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_has_low_probabilities_and_is_still_found(method, rare):
    def make(count):
        bags, has = rng.normal(size=(count, 5, 10)), np.arange(count) % 25 == 0
        bags[has, 0, :5] += 2
        return bags, np.where(has, rare, 1 - rare)

    rng = np.random.default_rng(0)
    model, (bags, y) = method().fit(*make(400)), make(2000)
    chances, found = model.predict_proba(bags)[:, rare], model.predict(bags) == rare
    assert chances.mean() == pytest.approx(0.04, abs=0.015)
    assert found[y == rare].mean() > 0.5 and found[y != rare].mean() < 0.15
    np.testing.assert_array_equal(found, chances > model.probability_thresholds_[rare])
    assert f"predicts {rare} from" in " ".join(model.choices())


@both
@pytest.mark.parametrize("shift", [0, 3])
def test_groups_of_near_copies_give_only_the_certainty_that_they_earn(method, shift):
    rng = np.random.default_rng(1)
    bags, y = (part[:30].repeat(4, axis=0) for part in shifted(rng, shift=shift))
    model = method().fit(rng.normal(bags, 0.05), y, groups=np.arange(120) // 4)
    new, truth = shifted(rng, shift=shift)
    sure = model.predict_proba(new).max(axis=1)
    if shift:
        assert model.score(new, truth) > 0.85 and sure.mean() > 0.75
    else:
        assert sure.mean() < 0.65 and sure.max() < 0.9


def test_the_papers_scaling_uses_no_labels_and_clips_nothing():
    bags, y = extreme(np.random.default_rng(0))
    model, rows = M3I(formulation="paper", variant="c2b").fit(bags, y), np.vstack(bags)
    plain = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    np.testing.assert_allclose(model.scaler_.transform(bags).instances, plain, atol=1e-9)


@both
def test_a_bag_gets_no_label_only_where_training_bags_have_none(method, tmp_path):
    rng, y = np.random.default_rng(0), (np.arange(160)[:, None] >> np.arange(3)) % 2
    bags = rng.normal(size=(160, 10, 8))
    bags[:, range(3), range(3)] += 10 * y
    save_model(method().fit(bags[:80], y[:80]), tmp_path / "m")
    assert load_model(tmp_path / "m").score(bags[80:], y[80:]) >= 0.95
    some = np.flatnonzero(y[:80].any(axis=1))
    assert method().fit(bags[some], y[some]).predict(bags[80:]).any(axis=1).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_witness_has_the_most_significance_in_its_bag(seed):
    bags, y = extreme(np.random.default_rng(seed), size=30, shift=-8)
    significance = np.array(M3I().fit(bags, y).significance_)[y == 1, :, 1]
    assert np.mean(significance.argmax(axis=1) == 0) >= 0.95


@pytest.mark.parametrize("seed", range(4))
def test_on_noise_scaling_is_the_plain_one(seed):
    bags, y = shifted(np.random.default_rng(seed), size=30, p=40, shift=0)
    scaler, rows = BagScaler().fit(list(bags), y), np.vstack(bags)
    plain = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).clip(-3, 3)
    np.testing.assert_allclose(scaler.transform(list(bags)).instances, plain, atol=1e-5)
    assert len(scaler.choices(list(map(str, range(40))))) == 1


def test_moments_are_those_of_the_values_that_are_no_code():
    values = np.random.default_rng(0).normal(5, 2, (500, 3))
    values[:, 2] = values[:, 2] > 8  # a rare flag is no code
    spoiled = values.copy()
    spoiled[:100, 0], spoiled[:2, 1] = -9999, [1e12, 3e9]
    found, clean = robust_moments(spoiled), [values[100:, 0], values[2:, 1], values[:, 2]]
    np.testing.assert_allclose(found.centre, [column.mean() for column in clean])
    np.testing.assert_allclose(found.spread, [column.std() for column in clean])


def test_rounding_dust_does_not_set_the_scale_of_a_sparse_feature():
    rng, values = np.random.default_rng(0), np.zeros((1000, 2))
    values[:40], values[40:60] = 1e-6 * rng.random((40, 2)), rng.uniform(1, 5, (20, 2))
    clean = values.std(axis=0)
    values[-1, 1] = 1e9
    np.testing.assert_allclose(robust_moments(values).spread, clean, rtol=1e-2)


@pytest.mark.slow
@both
@pytest.mark.parametrize(("which", "size", "centre"), [(1, 2000, 0), (0, 2000, 40), (1, 20_000, 0)])
def test_one_giant_bag_does_not_take_over(method, which, size, centre):
    rng = np.random.default_rng(0)
    bags, y = shifted(rng)
    bags = list(bags)
    bags[which] = np.vstack([bags[which], rng.normal(centre, size=(size, 10))])
    assert method().fit(bags, y).score(*shifted(rng)) >= 0.85


@pytest.mark.parametrize(("classes", "p"), [(2, 100), (2, 30), (3, 60)])
def test_the_metric_singles_out_two_informative_features(classes, p):
    make = partial(two_of_many_features, np.random.default_rng(5), classes, p)
    model = M3I().fit(*make())
    diagonal = np.diagonal(model.metrics_, axis1=1, axis2=2).mean(axis=0)
    assert model.score(*make()) >= 0.88
    assert diagonal[:2].min() > 2 * diagonal[2:].max()
