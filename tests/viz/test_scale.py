from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I, MILMPC
from milcore.evaluation.run import train_run
from milcore.models.m3i.method import SIGNIFICANCE
from milcore.models.quantities import EVIDENCE
from milcore.viz.scale import Scale, difference, difference_scale, scale_of
from tests.runs import run_of


def test_one_huge_weight_leaves_the_rest_readable_and_is_owned_up_to():
    weights = np.append(np.linspace(0.5, 1.5, 200), 1000)
    scale = Scale.of(SIGNIFICANCE, [weights])
    colours = scale.rgba(weights)
    assert np.abs(colours[20] - colours[180]).max() > 0.5
    assert scale.ends[1].startswith("≥ 1.")


def test_a_scale_that_holds_everything_claims_no_clipping():
    scale = Scale.of(EVIDENCE, [np.array([-1.0, 2.0])] * 30)
    assert scale.limits == ("−2", "2")
    assert scale.showing(np.array([-3.0, np.nan])).limits == ("≤ −2", "2")


def test_only_equal_weights_are_flat():
    assert Scale.of(SIGNIFICANCE, [np.ones(50)]).flat
    assert not Scale.of(SIGNIFICANCE, [np.append(np.ones(500), 9)]).flat


@pytest.mark.parametrize("quantity", [EVIDENCE, SIGNIFICANCE])
@pytest.mark.parametrize("with_lesion", [1, 20])
def test_noise_is_faint_beside_a_small_lesion(quantity, with_lesion):
    slides = np.abs(np.random.default_rng(0).normal(size=(40, 1000)))
    slides[:with_lesion, :5] = 100
    scale = Scale.of(quantity, slides)
    none, noise, lesion = scale.place(np.array([0, slides[:, 5:].max(), 100]))
    assert noise - none < 0.15 * (lesion - none)


def test_a_quantity_needs_no_name_that_the_scale_knows():
    scale = Scale.of(replace(SIGNIFICANCE, name="x", title="Pull", ends=("a", "b")), [np.arange(9)])
    assert (scale.title, scale.ends[1]) == ("Pull", "8  b")


def retrained(run, model):
    return train_run(run.data, model, run.train, run.test)


def test_a_locked_scale_covers_both_runs_and_their_difference_has_its_own():
    before = run_of("table")
    after = retrained(before, M3I(C=3000, margin=0.6))
    first, second = (scale_of(run, "significance") for run in (before, after))
    locked = scale_of(after, "significance", before)
    assert locked == scale_of(before, "significance", after)
    assert (locked.low, locked.high) == (min(first.low, second.low), max(first.high, second.high))
    i = before.train[0]
    k = before.truth[i].argmax()
    old, new = (
        run.model.significance_[0][:, k] / np.nanmean(np.vstack(run.model.significance_)[:, k])
        for run in (before, after)
    )
    np.testing.assert_allclose(difference(before, after, "significance", [i])[0][:, k], new - old)
    change = difference_scale(before, after, "significance")
    assert change.low == -change.high and not change.flat
    assert change.title.startswith("Change in share")
    assert difference_scale(before, before, "significance").flat


def test_weights_that_all_tripled_stay_lit_and_keep_their_shares():
    before = run_of("table")
    old = before.values("significance", before.train)
    tripled = {("significance", i): 3 * w for i, w in zip(before.train.tolist(), old, strict=True)}
    after = replace(before, known=tripled)
    locked, weights = scale_of(after, "significance", before), np.concatenate(old)
    assert (locked.steps(3 * weights) >= locked.steps(weights)).all()
    assert (locked.steps(3 * weights) > locked.steps(weights)).any()
    change = np.concatenate(difference(before, after, "significance", before.train))
    assert np.nanmax(np.abs(change)) < 1e-5


def test_the_difference_of_concepts_is_who_joined_and_who_left():
    before = run_of("table", "milmpc")
    after = retrained(before, MILMPC(nc=1))
    change = np.concatenate(difference(before, after, "concept", before.train))
    members = [np.isfinite(np.concatenate(r.values("concept", r.train))) for r in (before, after)]
    assert change.sum() == members[1].sum() - members[0].sum() < 0
