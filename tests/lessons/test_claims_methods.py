"""What the lessons on M3I and MILMPC say, against what the engine gives."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from milcore import MILMPC
from milcore.lessons import LESSONS, m3i, milmpc
from milcore.lessons.drawing import class_instances
from milcore.lessons.m3i import unit_ball
from milcore.lessons.milmpc import candidates_of

LEARNS, SELECTS = LESSONS["m3i"], LESSONS["milmpc"]


def fitted(**changes):
    data, model = m3i.fit(**LEARNS.preset | changes)
    return model, class_instances(data, 1)[1] == "witness"


def test_m3i_starts_from_circles_and_equal_weights_and_takes_two_steps_in_turn():
    model, _ = fitted()
    start, steps = model.snapshots_[0], [row["step"] for row in model.history_[1:]]
    assert (np.array(start.metrics) == np.eye(2)).all()
    assert (np.array(start.weights) == 1).all()
    assert steps == ["metric", "weight"] * model.history_[-1]["round"]
    assert [frame.caption.split()[0].lower() for frame in LEARNS.screen().frames[1:]] == steps


@pytest.mark.parametrize(
    ("variant", "moved"),
    [("m3i", (1, 1)), ("c2b-m", (1, 0)), ("c2b-sc", (0, 1)), ("c2b", (0, 0))],
)
def test_each_variant_takes_only_its_own_steps(variant, moved):
    last = fitted(learns=variant)[0].snapshots_[-1]
    assert ((last.metrics != np.eye(2)).any(), (np.array(last.weights) != 1).any()) == moved


def test_the_ellipse_is_where_the_metric_gives_distance_1():
    for metric in fitted()[0].metrics_:
        outline = unit_ball(metric)
        assert np.einsum("ij,jk,ik->i", outline, metric, outline) == pytest.approx(1)


def test_the_marked_bags_are_those_whose_lead_falls_short_of_the_margin():
    screen, margin = LEARNS.screen(), LEARNS.preset["gap"]
    rows = zip(screen.frames, screen.facts["leads"], fitted()[0].history_, strict=True)
    for frame, leads, row in rows:
        marks = {mark["key"]: mark for mark in frame.marks}
        marked = [float(marks[f"violator {i}"]["shape"]["r"]) > 0 for i in range(len(leads))]
        assert marked == (leads < 0.99 * margin).tolist()
        assert marks["violators"]["text"].startswith(f"{row['violated']} of")


def test_weight_steps_widen_the_leads_and_a_higher_price_leaves_less_shortfall():
    history = fitted()[0].history_
    assert all(history[i]["slack"] < history[i - 1]["slack"] for i in range(2, len(history), 2))
    slacks = [fitted(price=price)[0].history_[-1]["slack"] for price in (1, 30, 1000)]
    assert slacks == sorted(slacks, reverse=True)


def test_playing_makes_the_stars_grow():
    model, stars = fitted()
    weights = model.super_bags_[1].weights
    assert weights[stars].min() > 1
    assert weights[stars].mean() > 5 * weights[~stars].mean()
    assert LEARNS.screen().facts["shares"][-1] == weights[stars].sum() / weights.sum()


def test_a_small_margin_scatters_significance_and_a_large_one_gives_the_stars_most():
    model, stars = fitted(gap=0.05)
    weights = model.super_bags_[1].weights
    assert weights[~stars].sum() > 2 * weights[stars].sum()
    assert weights[~stars].max() > np.median(weights[stars])
    assert LEARNS.screen(gap=1.0).facts["shares"][-1] > 0.75


@pytest.fixture(scope="module")
def train():
    return milmpc.bags()[0]


@pytest.fixture(scope="module")
def model(train):
    model = MILMPC(min_novelty=SELECTS.preset["novelty"], standardize=False)
    return model.fit(train.bags, train.y)


def test_a_candidate_is_the_nearest_neighbours_and_relevance_their_agreement(train, model):
    x, points = SELECTS.preset["instance"] - 1, class_instances(train, 1)[0]
    neighbours = np.array([cdist(points, bag).argmin(axis=1) for bag in train.bags[::2]])
    members = neighbours[:, x] + np.arange(len(neighbours)) * len(train.bags[0])
    screen = SELECTS.screen()
    picks = [mark for mark in screen.frames[-1].marks if "pick" in mark]
    assert [m["pick"] - 1 for m in picks if "open" not in m["look"]] == members.tolist()
    won = [np.bincount(votes).max() for votes in neighbours[:, members]]
    assert screen.facts["won"].tolist() == won
    assert screen.facts["relevance"] == np.mean(won) == model.concept_sets_["positive"].relevance[x]


def test_the_ringed_star_is_an_outlier_that_does_better_with_its_group(train):
    (points, kinds), x = class_instances(train, 1), SELECTS.preset["instance"] - 1
    away = cdist(points, [points[kinds == "witness"].mean(axis=0)])[:, 0]
    assert kinds[x] == "witness"
    assert away[x] > 1.3 * np.median(away[kinds == "witness"])
    single, multiple = SELECTS.screen().facts["auc"]
    assert multiple > single + 0.2


def test_every_other_star_is_more_relevant_than_any_dot(train):
    stars, relevance = class_instances(train, 1)[1] == "witness", candidates_of(train).relevance
    others = stars & (np.arange(len(stars)) != SELECTS.preset["instance"] - 1)
    assert relevance[others].min() > relevance[~stars].max()


def test_selection_takes_the_stars_first_then_the_best_merit_until_none_is_new_enough(train, model):
    found, facts = model.concept_sets_["positive"], SELECTS.screen(view="selection").facts
    assert facts["history"] == found.history
    assert set(class_instances(train, 1)[1][found.concepts[0]]) == {"witness"}
    candidates, taken = candidates_of(train), set()
    floor = SELECTS.preset["novelty"] * len(candidates.bags)
    for concept, step in zip([*found.concepts, []], [*found.history, None], strict=True):
        new = np.array([len(set(candidates.members(x)) - taken) for x in range(len(found.bag))])
        best = (found.relevance * new * (new >= floor)).max()
        assert best == (step["relevance"] * step["novelty"] if step else 0)
        taken |= set(concept)
    assert facts["stop"] == found.stop_reason == "converged"
    new = milmpc.bags()[1]
    assert facts["accuracy"][-1] == model.score(new.bags, new.y)
