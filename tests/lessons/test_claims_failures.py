"""What the three lessons on failure say, against what the engine gives."""

import pytest

from milcore import M3I, MILMPC
from milcore.lessons import LESSONS, distance, failures
from milcore.lessons.drawing import class_instances

SIZES, BACKGROUND, SHORTCUT = (LESSONS[name] for name in ("sizes", "background", "shortcut"))


def test_the_summed_distance_grows_with_the_class_and_the_small_class_takes_every_bag():
    (even, new), (uneven, _) = distance.bags(4, 4), distance.bags(4, SIZES.preset["negatives"])
    few, many = (distance.fit(t, "paper").c2b_distances(new.bags)[:, 0] for t in (even, uneven))
    assert (many > 2 * few).all()
    assert new.membership[:, 1].mean() == 0.5
    assert SIZES.screen().facts["called"] == 1


@pytest.mark.parametrize("repair", [{"negatives": 4}, {"adds": M3I().formulation}])
def test_equal_classes_or_the_default_mean_repair_it(repair):
    assert SIZES.screen().facts["accuracy"] < 0.55
    assert SIZES.screen(**repair).facts["accuracy"] > 0.95


def test_the_mean_shown_is_the_engines_distance():
    train, new = distance.bags(4, SIZES.preset["negatives"])
    expected = distance.fit(train, "balanced").c2b_distances(new.bags)[SIZES.preset["bag"] - 1]
    marks = {mark["key"]: mark for mark in SIZES.screen(adds="balanced").frames[0].marks}
    assert [marks[f"total {k}"]["text"] for k in (0, 1)] == [f"= {d:.2f}" for d in expected]


def test_the_sky_is_in_every_bag_wins_the_vote_outright_and_tells_nothing():
    train, new = failures.sky_bags(sky=True)
    assert all("sky" in kinds for kinds in train.instance_names + new.instance_names)
    model = MILMPC(nc=1, standardize=False).fit(train.bags, train.y)
    relevance, sky = (
        model.concept_sets_["positive"].relevance,
        class_instances(train, 1)[1] == "sky",
    )
    assert relevance[sky].max() > relevance[~sky].max()
    assert sky[model.concept_sets_["positive"].concepts[0]].all()
    assert BACKGROUND.screen().facts["accuracy"] == [model.score(new.bags, new.y)]
    assert model.score(new.bags, new.y) == pytest.approx(0.5, abs=0.08)


def test_relevance_never_looks_at_negative_bags():
    train, _ = failures.sky_bags(sky=True)
    moved = [bag + 50 * (i % 2) for i, bag in enumerate(train.bags)]
    models = (MILMPC(standardize=False).fit(bags, train.y) for bags in (train.bags, moved))
    before, after = (model.concept_sets_["positive"].relevance for model in models)
    assert (before == after).all()


@pytest.mark.parametrize(
    ("repair", "seeds"), [({"limit": 2}, ["sky", "witness"]), ({"sky": False}, ["witness"])]
)
def test_a_second_concept_or_no_sky_finds_the_witnesses(repair, seeds):
    facts = BACKGROUND.screen(**repair).facts
    assert facts["seeds"] == seeds
    assert facts["accuracy"][-1] > 0.95


def test_the_stamp_gives_perfect_accuracy_and_takes_the_evidence():
    _, new = failures.fit_stamped(**SHORTCUT.preset)
    assert ["stamp" in kinds for kinds in new.instance_names] == new.membership[:, 1].tolist()
    assert SHORTCUT.screen().facts == {"accuracy": 1, "on_stamp": 1, "on_witness": 0}


@pytest.mark.parametrize("stamped", [True, False])
def test_three_marks_cure_the_shortcut(stamped):
    cured = SHORTCUT.screen(stamped=stamped, ignore=True).facts
    assert min(cured["accuracy"], cured["on_witness"]) > 0.95 and cured["on_stamp"] == 0


def test_without_the_stamp_accuracy_collapses_until_training_is_clean_too():
    assert SHORTCUT.screen(stamped=False).facts["accuracy"] < 0.6
    clean = SHORTCUT.screen(stamped=False, trained=False).facts
    assert min(clean["accuracy"], clean["on_witness"]) > 0.95
