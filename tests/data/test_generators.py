import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from milcore import M3I, MILMPC, DataError, load_sample
from milcore.data.generators import ASSUMPTIONS, CENTRES, generate, with_artefact
from milcore.data.samples import SAMPLES

RULES = {
    "standard": lambda kinds: "witness" in kinds,
    "generalised": lambda kinds: {"part A", "part B"} <= kinds,
    "hybrid": lambda kinds: "witness" in kinds or {"part A", "part B"} <= kinds,
}


@pytest.mark.parametrize("assumption", ASSUMPTIONS)
@pytest.mark.parametrize(("size", "rate"), [(2, 0.01), (8, 0.25), (8, 1.0), (1000, 0.1)])
def test_labels_follow_the_rule_and_stay_balanced_at_any_bag_size(assumption, size, rate):
    data = generate(assumption, 12, size, rate)
    positive = data.membership[:, 1].tolist()
    assert [RULES[assumption](set(kinds)) for kinds in data.instance_names] == positive
    assert [truth[:, 1].any() for truth in data.instance_truth] == positive
    assert data.membership.sum(axis=0).tolist() == [6, 6]
    assert set(data.sizes) == {size}


def test_hybrid_bags_are_positive_in_both_ways_and_negative_bags_hold_a_part():
    planted = [set(kinds) - {"background"} for kinds in generate("hybrid", 4).instance_names]
    assert planted == [{"witness"}, {"part A"}, {"part A", "part B"}, {"part B"}]


@pytest.mark.parametrize("assumption", ASSUMPTIONS)
def test_the_witness_rate_is_the_share_of_a_positive_bag(assumption):
    data = generate(assumption, bag_size=20, witness_rate=0.3)
    assert {truth[:, 1].sum() for truth in data.instance_truth[::2]} == {6}


def test_noise_is_the_spread_of_the_witnesses_and_moves_nothing_else():
    calm, noisy = (generate(n_bags=400, noise=noise) for noise in (0, 0.8))
    witness = np.concatenate(calm.instance_names) == "witness"
    before, after = np.vstack(calm.bags), np.vstack(noisy.bags)
    assert (before[witness] == CENTRES["witness"]).all()
    assert after[witness].std(axis=0) == pytest.approx(0.8, rel=0.1)
    assert (before[~witness] == after[~witness]).all()


def test_the_seed_decides_the_bags():
    assert np.array_equal(generate(seed=3).bags, generate(seed=3).bags)
    assert not np.array_equal(generate(seed=3).bags, generate(seed=4).bags)


def test_an_artefact_joins_only_the_chosen_bags_and_is_no_witness():
    data = generate(n_bags=4)
    marked = with_artefact(data, "stamp", (9, 9), 0, np.array([True, False, False, True]))
    assert (marked.sizes - data.sizes).tolist() == [1, 0, 0, 1]
    assert marked.bags[0][-1].tolist() == [9, 9]
    assert (marked.instance_names[0][-1], marked.instance_truth[0][-1, 1]) == ("stamp", 0)


@pytest.mark.parametrize(
    "bad",
    [
        {"assumption": "collective"},
        {"n_bags": 1},
        {"bag_size": 1, "assumption": "generalised"},
        {"witness_rate": 0},
        {"noise": np.nan},
        {"seed": -1},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(DataError, match=next(iter(bad))):
        generate(**bad)


@pytest.mark.slow
@pytest.mark.parametrize("name", ASSUMPTIONS)
@pytest.mark.parametrize(("method", "estimator"), [("m3i", M3I), ("milmpc", MILMPC)])
def test_both_methods_learn_each_sample_with_its_settings(name, method, estimator):
    data, model = load_sample(name), estimator(**SAMPLES[name].settings[method])
    assert cross_val_score(model, data.bags, data.y).mean() >= 0.9
