from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr, ttest_rel

from milcore import M3I, Cancelled, load_sample
from milcore.data.images.masks import pack_masks, true_mask
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.findings import findings
from milcore.evaluation.run import train_run
from milcore.evaluation.trust import (
    Check,
    check_trust,
    rank_correlation,
    removal_falls,
)
from milcore.models.m3i.method import is_collapsed
from milcore.models.registry import METHODS
from tests.planted import planted
from tests.runs import dataset, run_of, table_of


def witnessed(method, witness=0):
    """Bags of five, whose first instance is the witness. The truth names `witness` instead."""
    data = table_of(*planted(n_bags=120, sizes=(5, 6), strength=5))
    data.instance_truth = [
        np.outer(np.arange(5) == witness, [0.0, k]) for k in data.membership[:, 1]
    ]
    model = METHODS[method].build(**({"C": 100, "margin": 0.3} if method == "m3i" else {"nc": 5}))
    return train_run(data, model, *holdout(data))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
def test_a_map_that_finds_the_witness_beats_chance(method):
    trust = check_trust(witnessed(method))
    assert trust.pointing["evidence"].value > 0.85 and trust.pointing[
        "evidence"
    ].chance == pytest.approx(0.2)
    checks = [
        trust.removal,
        trust.lit,
        trust.dark,
        *trust.pointing.values(),
        *trust.agreement.values(),
        *trust.stability.values(),
    ]
    assert {check.verdict for check in checks} == {"above chance"}
    assert "likeness" in trust.pointing.keys() & trust.agreement.keys() & trust.stability.keys()
    assert ("significance" in trust.stability) == (method == "m3i")
    assert all(check.value < 1 for check in trust.stability.values())


@pytest.mark.slow
def test_a_map_that_misses_the_true_instances_does_not():
    trust = check_trust(witnessed("m3i", witness=3))
    assert (
        trust.pointing["evidence"].value < 0.15
        and trust.agreement["evidence"].verdict != "above chance"
    )


@pytest.mark.slow
def test_the_shown_map_is_scored_against_the_pixel_masks():
    data = load_sample("platelets").subset(range(0, 120, 2))
    run = train_run(data, M3I(), np.arange(0, 60, 2))
    trust = check_trust(run)
    hits = trust.pointing["activation"]
    assert hits.bags == 15 and hits.chance < 0.06 and hits.value >= 0.6
    alarms = [(run.pixel_map(i, 0, 80) > 0).any() for i in run.test[15:]]
    assert (trust.dark.value, trust.dark.bags) == (pytest.approx(1 - np.mean(alarms)), 15)
    assert "false alarms" in findings(run, trust)[1].figures[2].basis
    # With the masks upside down, the true regions are as they were but the map misses.
    data.pictures.masks = [
        pack_masks([true_mask(data, i, 0)[::-1, ::-1]]) if i < 30 else None for i in range(60)
    ]
    assert check_trust(run).pointing["activation"].verdict != "above chance"


def test_the_fall_is_that_of_scoring_the_bag_without_its_top_instance():
    run = witnessed("m3i")
    for i, falls in zip(run.test, removal_falls(run), strict=True):
        bag, k = run.data.bags[i], run.scores[i].argmax()
        rest = np.delete(bag, run.model.explain([bag])[0][:, k].argmax(), axis=0)
        assert falls[0, 1] == pytest.approx(run.scores[i, k] - run.model.class_scores([rest])[0, k])


def test_statistics_agree_with_scipy():
    a, b = np.random.default_rng(0).integers(5, size=(2, 30)).astype(float)
    check, interval = Check.of(a, b, np.arange(30)), ttest_rel(a, b).confidence_interval()
    assert check.value - check.chance + check.margin == pytest.approx(interval.high)
    assert rank_correlation(np.append(a, np.nan), np.append(b, 1)) == pytest.approx(
        spearmanr(a, b)[0]
    )
    assert np.isnan(rank_correlation(a, 0 * b))


def test_checks_that_cannot_be_made_say_why():
    run = train_run(dataset("table").subset(range(4)), M3I())
    readings = [found.reading for found in findings(run, check_trust(run)) if not found.figures]
    assert [text[:17] for text in readings] == [
        "No bag is held ou",
        "No bag is held ou",
        "There are too few",
    ]


def test_warnings():
    run = run_of("table")
    assert run.warnings == []
    assert "weights are flat" in train_run(run.data, M3I(variant="c2b-m")).warnings[0]
    assert "Only class 1 is" in replace(run, scores=0 * run.scores + [-1, 1]).warnings[0]
    crushed = train_run(run.data, run.model)
    crushed.model.super_bags_[0].metric[:] = np.diag([1, 1e-4, 0, 0])
    assert "metric of class 0 has collapsed" in crushed.warnings[0]
    assert is_collapsed(np.zeros((2, 2))) and not is_collapsed(np.diag([9.0, 1, 1, 1]))


def test_the_checks_can_be_cancelled_during_a_refit():
    def cancel(fraction, message):
        if message.startswith("Refit 2"):
            raise Cancelled

    with pytest.raises(Cancelled):
        check_trust(run_of("table"), cancel)


def test_copies_of_a_bag_in_one_group_add_no_certainty():
    a, b = np.random.default_rng(0).normal(size=(2, 8))
    alone, copied = (Check.of(*np.repeat([a, b, range(8)], n, axis=1)) for n in (1, 10))
    assert copied[:3] == pytest.approx(alone[:3]) and (copied.bags, copied.units) == (80, 8)
    assert Check.of(np.ones(20), 0.2, np.arange(20) % 2).verdict == "not clear of chance"


@pytest.mark.slow
def test_the_checks_count_groups_and_refit_without_the_test_bags(monkeypatch):
    parts = np.repeat(["train", "val", "test"], [24, 8, 16])
    data = replace(table_of(*planted(n_bags=48)), folds=parts, groups=np.arange(48) // 2)
    run, fits, fit = train_run(data, M3I()), [], M3I.refit
    number = {id(bag): i for i, bag in enumerate(data.bags)}

    def watched(model, bags, *rest, **named):
        fits.append(frozenset(number[id(bag)] for bag in bags))
        return fit(model, bags, *rest, **named)

    monkeypatch.setattr(M3I, "refit", watched)
    trust = check_trust(run)
    assert len(set(fits)) == 4 and all(max(bags) < 32 for bags in fits)
    assert findings(run, trust)[0].figures[0].basis == "16 held-out bags in 8 groups"
