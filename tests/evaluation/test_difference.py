from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I, MILMPC, DataError
from milcore.data.marks import Mark
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.difference import Difference
from milcore.evaluation.run import train_run
from milcore.models.milmpc.concepts import gained_and_lost
from tests.planted import planted
from tests.runs import table_of

DATA = table_of(*planted(n_bags=80, strength=5, sizes=(5, 6)))


def run_of(model, data=DATA, seed=0):
    return train_run(data, model, *holdout(data, seed=seed))


def test_flips_and_accuracy_are_those_of_the_bags_held_out_of_both():
    before = run_of(M3I())
    scores, (one, other) = before.scores.copy(), before.test[before.right[before.test]][:2]
    scores[[one, other, before.train[0]]] *= -1
    found = Difference(before, replace(before, scores=scores))
    assert found.flipped.tolist() == found.now_wrong.tolist() == [one, other]
    assert found.accuracy == pytest.approx(before.accuracy()[0] - np.array([0, 0.1]))
    assert "(0 now right, 2 now wrong)" in found.sentence()
    resplit = Difference(before, run_of(M3I(), seed=1))
    assert not np.isin(resplit.held_out, [*before.train, *resplit.after.train]).any()
    assert resplit.changes == ["another split"]
    with pytest.raises(DataError, match="same bags"):
        Difference(before, run_of(M3I(), DATA.subset(range(40))))


def test_concentration_is_the_share_of_weight_on_the_top_tenth():
    found = Difference(run_of(M3I(variant="c2b", C=1)), run_of(M3I(C=1000, margin=0.5)))
    weights = np.sort(found.after.model.super_bags_[1].weights)
    assert found.concentration(1) == pytest.approx((0.1, weights[-15:].sum() / weights.sum()))
    assert found.sentence(1).startswith("C 1 → 1000, Margin")
    assert "of the significance, from" in found.sentence(1)


def test_the_bag_that_changed_most_comes_first():
    before, after = run_of(M3I()), run_of(M3I())
    i = after.test[after.truth[after.test, 1]][3]
    after.values("evidence", [i])[0][2, 1] += 1
    assert Difference(before, after).changed_most("evidence", 1)[0] == (i, 1)
    assert Difference(before, after).changed_most("evidence")[0] == (i, 1)


def test_concepts_gained_and_lost():
    few, more = (run_of(MILMPC(nc=nc, positive_class="class 1")) for nc in (2, 4))
    assert gained_and_lost(few, more, 1) == ([3, 4], [])
    assert gained_and_lost(more, few, 1) == ([], [3, 4])
    assert "2 concepts gained (3, 4) and 0 lost" in Difference(few, more).sentence()
    other = run_of(MILMPC(nc=2, positive_class="class 0"))
    assert "2 concepts gained and 2 lost" in Difference(few, other).sentence()


def test_another_method_and_marks_are_named():
    marked = DATA.with_marks([Mark(DATA.bag_ids[holdout(DATA)[0][0]], 1, "ignore")])
    found = Difference(run_of(M3I()), run_of(MILMPC(nc=2), marked))
    assert found.sentence().startswith("M3I → MILMPC, marks 0 → 1: accuracy")
    assert (
        found.quantities == ["activation", "evidence", "likeness"] and found.concentration() is None
    )
