"""What the lessons on bags and on distance say, against what the engine gives."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from milcore.data.generators import CENTRES
from milcore.lessons import LESSONS, distance
from milcore.lessons.drawing import class_instances

BAGS, DISTANCE = LESSONS["bags"], LESSONS["distance"]


def visits(data, kind):
    return np.array([cdist(bag, [CENTRES[kind]]).min() < 1.25 for bag in data.bags])


def by_key(frame):
    return {mark["key"]: mark for mark in frame.marks}


def test_one_spot_is_visited_by_every_positive_bag_and_no_negative_one():
    data = BAGS.screen().facts["data"]
    assert (visits(data, "witness") == data.membership[:, 1]).all()


def test_a_generalised_positive_bag_visits_two_spots_and_a_negative_bag_one():
    data = BAGS.screen(assumption="generalised").facts["data"]
    instances = sum(visits(data, kind).astype(int) for kind in CENTRES)
    assert (instances == 1 + data.membership[:, 1]).all()


def test_a_hybrid_bag_is_positive_by_a_witness_or_both_parts():
    data = BAGS.screen(assumption="hybrid").facts["data"]
    rule = visits(data, "witness") | visits(data, "part A") & visits(data, "part B")
    assert (rule == data.membership[:, 1]).all()


def test_witnesses_look_like_any_instance_until_they_are_revealed():
    for reveal in (False, True):
        screen = BAGS.screen(reveal=reveal)
        marks = by_key(screen.frames[0])
        for i, truth in enumerate(screen.facts["data"].instance_truth):
            stars = [marks[f"instance {i} {j}"]["tag"] == "polygon" for j in range(len(truth))]
            assert stars == (truth[:, 1] * reveal).tolist()


@pytest.mark.parametrize("bag", range(1, 9))
def test_the_distance_shown_is_the_sum_of_squared_lines_and_the_nearer_class_wins(bag):
    train, new = distance.bags(*[DISTANCE.preset["pooled"]] * 2)
    screen = DISTANCE.screen(bag=bag)
    marks, x = by_key(screen.frames[-1]), new.bags[bag - 1]
    sums = [cdist(class_instances(train, k)[0], x, "sqeuclidean").min(axis=1).sum() for k in (0, 1)]
    assert screen.facts["distances"] == pytest.approx(sums)
    assert [marks[f"total {k}"]["text"] for k in (0, 1)] == [f"= {d:.1f}" for d in sums]
    lines = [
        [[float(v) for v in m["shape"].values()] for key, m in marks.items() if f"match {k}" in key]
        for k in (0, 1)
    ]
    drawn = [np.square(np.diff(np.reshape(ends, (-1, 2, 2)), axis=1)).sum() for ends in lines]
    assert drawn[0] / drawn[1] == pytest.approx(sums[0] / sums[1], rel=0.01)
    (predicted,) = distance.fit(train, "paper").predict([x])
    assert predicted == new.class_names[np.argmin(sums)]
    assert f"is called {predicted}" in screen.frames[-1].caption


def test_bag_2_has_no_witness_so_the_stars_reach_far_and_d_plus_becomes_the_larger():
    train, new = distance.bags(*[DISTANCE.preset["pooled"]] * 2)
    model, stars = distance.fit(train, "paper"), class_instances(train, 1)[1] == "witness"
    first, second = (model.matches(bag, 1).distance[stars] for bag in new.bags[:2])
    assert "witness" not in new.instance_names[1]
    assert second.min() > 2 * first.max()
    assert DISTANCE.screen().facts["distances"].argmax() == 0
    assert DISTANCE.screen(bag=2).facts["distances"].argmax() == 1
