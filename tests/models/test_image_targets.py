"""What the methods must reach on pictures whose witnesses are known. Folds are never tuned on."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from milcore import M3I, MILMPC, load_sample
from milcore.data.images.dinov2 import WeightsUnavailable
from milcore.data.samples import SAMPLES
from tests import localising


def held_out(model, data):
    """3-fold accuracy, and how often a bag's top evidence for its class is a true instance."""
    right, hits = [], []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(data.bags, data.y):
        seen, unseen = data.subset(train), data.subset(test)
        fitted = clone(model).fit(seen.bags, seen.y)
        right.extend(fitted.predict(unseen.bags) == unseen.y)
        evidence = fitted.explain(unseen.bags)
        for i, k in np.argwhere(unseen.membership):
            hits.append(unseen.instance_truth[i][evidence[i][:, k].argmax(), k])
    return np.mean(right), np.nanmean(hits)


def significance_auc(model, data):
    """The mean over classes of the AUC of w against the true instances of that class's bags."""
    weights = np.concatenate(model.fit(data.bags, data.y).significance_)
    truth = np.concatenate(data.instance_truth)
    known = ~np.isnan(weights + truth)
    columns = [(truth[rows, k], weights[rows, k]) for k, rows in enumerate(known.T) if rows.any()]
    return np.mean([roc_auc_score(*column) for column in columns])


def own_m3i(name):
    return M3I(**SAMPLES[name].settings["m3i"])


def test_significance_finds_the_witness_digits():
    digits = load_sample("digits")
    assert significance_auc(M3I(), digits) >= 0.75
    assert significance_auc(own_m3i("digits"), digits) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("model", [M3I(), MILMPC()], ids=["m3i", "milmpc"])
def test_top_evidence_of_a_held_out_collage_is_a_witness(model):
    assert held_out(model, load_sample("digits"))[1] >= 0.85


@pytest.mark.slow
def test_scenes_are_hard_enough_that_learning_matters():
    scenes = load_sample("scenes")
    learned = held_out(own_m3i("scenes"), scenes)[0]
    assert learned >= 0.85
    assert held_out(M3I(variant="c2b"), scenes)[0] <= learned - 0.15


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scenes", "scenes-multilabel"])
def test_significance_lands_on_the_subjects_of_scenes(name):
    assert significance_auc(own_m3i(name), load_sample(name)) >= 0.8


@pytest.fixture(scope="module")
def classic(public_data):
    return localising.msrc8(public_data, "classic")


@pytest.mark.slow
def test_photographs_with_classic_features_and_six_marks_a_class(classic):
    data, masks = classic
    runs = localising.runs_of(data)
    assert localising.accuracy(runs) >= 0.85
    assert localising.significance_auc(runs) >= 0.65
    draws = [run for seed in range(2) for run in localising.marked_runs(data, seed)]
    assert localising.held_out_agreement(draws, masks, "likeness")[0] >= 0.85


@pytest.mark.slow
def test_ignoring_a_badge_recovers_half_of_the_accuracy_that_it_cost():
    roses_and_tulips = localising.two_classes(load_sample("flowers"), "rose", "tulip")
    clean, tricked, cured = localising.badge_accuracies(roses_and_tulips)
    assert tricked <= clean - 0.15
    assert cured >= (clean + tricked) / 2


@pytest.mark.slow
def test_photographs_with_default_features(public_data):
    """One test, so that features are computed once."""
    try:
        data, masks = localising.msrc8(public_data, None)
    except WeightsUnavailable:
        pytest.skip("DINOv2 cannot be downloaded")
    runs = localising.runs_of(data)
    assert (localising.held_out_agreement(runs, masks) >= [0.95, 0.9, 0.7]).all()
    assert localising.pointing_in_pairs(runs, masks, 12) >= 0.8
    assert localising.accuracy(runs) >= 0.97
    assert localising.held_out_agreement(runs, masks, "evidence")[0] >= 0.82
    assert localising.significance_auc(runs) >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("model", [M3I(), MILMPC()], ids=["m3i", "milmpc"])
def test_platelets_are_found_and_smears_without_one_stay_dark(model):
    """Floors a little under the benchmark's figures, which average three repeats."""
    runs = localising.runs_of(load_sample("platelets"), model, 4)
    hits, auc, lit, false_alarms = localising.small_targets(runs, "platelet")
    assert hits >= 0.75 and auc >= 0.85 and lit >= 0.75 and false_alarms <= 0.25
    assert {run.witness_class for run in runs} == {0}


@pytest.mark.slow
def test_defects_are_found_with_no_option_set(public_data):
    try:
        runs = localising.runs_of(localising.small(public_data, "tiles"), M3I(), 4)
    except WeightsUnavailable:
        pytest.skip("DINOv2 cannot be downloaded")
    hits, auc, lit, false_alarms = localising.small_targets(runs, "defect")
    assert hits >= 0.7 and auc >= 0.82 and lit >= 0.7 and false_alarms <= 0.25


def test_the_agreement_of_a_map_with_a_mask_is_measured_as_others_do():
    rng = np.random.default_rng(0)
    mask = rng.random((20, 30)) < 0.3
    values = rng.integers(0, 4, mask.shape) + 2.0 * mask * rng.integers(0, 2, mask.shape)
    pointing, precision, _ = localising.agreement(values, mask)
    assert pointing == mask[values == values.max()].mean()
    assert precision == pytest.approx(average_precision_score(mask.ravel(), values.ravel()))
    assert localising.agreement(1.0 * mask, mask) == (1, 1, 1)
