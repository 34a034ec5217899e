from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.claims import claims, class_claim, headline, map_claim
from milcore.evaluation.inspection.disagreement import disagreement
from milcore.evaluation.run import train_run
from tests.planted import planted
from tests.runs import table_of


def trained(bags, y, **settings):
    data = table_of(bags, y)
    return train_run(data, M3I(**({"C": 100, "margin": 0.3} | settings)), *holdout(data))


@pytest.mark.slow
def test_only_what_beats_chance_is_called_learned():
    run = trained(*planted(n_bags=80, strength=8))
    assert [claim.kind for claim in claims(run)] == ["learned"]
    assert "learned which instances to rely on" in map_claim(run, "significance", 1).text
    assert "learned" not in map_claim(run, "likeness", 1).text
    noise = [trained(*planted(seed, n_bags=80, strength=0)) for seed in range(20)]
    assert sum(headline(run).kind == "learned" for run in noise) <= 2
    run = next(run for run in noise if headline(run).kind == "chance")
    said = map_claim(run, "evidence", 1)
    assert said.caution and "learned" not in said.text and said.next_step


def test_claims_go_class_by_class():
    run = trained(*planted(n_bags=120, classes=3, strength=8))
    scores = run.scores.copy()
    scores[:, 2] = -10
    run = replace(run, scores=scores)
    assert [class_claim(run, k).kind for k in (1, 2)] == ["learned", "chance"]
    whole, weak, *_ = claims(run)
    assert whole.kind == "learned" and weak.caution and "finds class 2 no better" in weak.text


def test_flat_weights_and_too_few_bags_are_said_plainly():
    flat = map_claim(trained(*planted(n_bags=80, strength=8), variant="c2b"), "significance", 1)
    assert flat.kind == "flat" and "Raise C" in flat.next_step
    assert headline(trained(*planted(n_bags=12, strength=30))).kind == "untested"
    few = trained(*planted(n_bags=12, strength=30))
    wrong = headline(replace(few, scores=-few.scores))
    assert wrong.caution and "So few bags" in wrong.text and "Cross-validate" in wrong.next_step
    run = train_run(table_of(*planted(strength=8)), M3I())
    assert [claim.kind for claim in claims(run)] == ["untested"]
    assert "learned which" not in map_claim(run, "evidence", 1).text


def test_many_bags_of_few_groups_prove_little():
    run = trained(*planted(n_bags=80, strength=8))
    grouped = replace(run, data=replace(run.data, groups=np.arange(80) % 2))
    assert headline(grouped).kind == "untested"


def test_groups_of_mixed_labels_count_once_for_each_label():
    run = trained(*planted(n_bags=120, classes=3, strength=8))
    groups = np.zeros(120, dtype=int)
    groups[run.test[np.argsort(run.data.y[run.test])]] = 1 + np.arange(len(run.test)) % 4
    groups[run.test[0]], groups[run.train[run.truth[run.train, 0]][:2]] = 5, 6
    grouped = replace(run, data=replace(run.data, groups=groups))
    assert {class_claim(grouped, k).kind for k in range(3)} == {"learned"}
    assert "Per group" not in headline(grouped).text


def test_a_simple_baseline_far_ahead_is_named():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    run = trained([rng.normal(size=(10 + k, 30)) for k in y], y)
    behind = claims(run)[-1]
    assert behind.kind == "behind" and "Bag size scores 100%" in behind.text and behind.next_step


def test_evidence_away_from_the_likeness_is_pointed_out():
    run = trained(*planted(n_bags=80, strength=8, sizes=(5, 6)))
    positives = run.test[run.truth[run.test, 1]]
    assert not any(disagreement(Explanation(run, run, i), 1).found for i in positives)
    run.values("evidence", positives[:1])[0][:, 1] = [-1, 0, 0.1, 3, 0]
    found = disagreement(Explanation(run, run, positives[0]), 1)
    assert (found.strong_but_unlike, found.alike_but_against, found.share) == ([3], [0], 1)
    assert "instance 3" in found.sentence and "instance 0" in found.sentence
