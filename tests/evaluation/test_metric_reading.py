from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I
from milcore.evaluation.run import train_run
from milcore.models.m3i.metric_analysis import MetricAnalysis
from tests.planted import planted
from tests.runs import table_of

DATA = table_of(*planted(n_bags=30))


def with_metric(metric, **settings):
    run = train_run(DATA, M3I(**settings))
    run.model.super_bags_[1] = replace(run.model.super_bags_[1], metric=np.array(metric, float))
    return run, MetricAnalysis(run, 1)


def test_features_and_directions_follow_a_planted_metric():
    _, reading = with_metric(np.diag([1, 0.2, 4, 1.5]), standardize=False)
    assert [(name[-1], factor) for name, factor in reading.features()] == [
        ("2", 4), ("3", 1.5), ("0", 1), ("1", pytest.approx(0.2))
    ]  # fmt: skip
    stretched, shrunk = reading.directions(count=1, ends=3)
    for direction, j in ((stretched, 2), (shrunk, 1)):
        assert direction.features == [(f"feature {j}", 1)]
        for instances, sign in ((direction.high, 1), (direction.low, -1)):
            extremes = sorted((max(sign * bag[:, j]) for bag in DATA.bags), reverse=True)
            assert [sign * DATA.bags[i][x, j] for i, x, _ in instances] == extremes[:3]
    assert stretched.sentence.startswith("Stretched") and reading.state == "moved"


def test_features_keep_their_names_under_principal_components():
    run, reading = with_metric(np.diag([3, 1]), n_components=2)
    expected = 1 + 2 * run.model.scaler_.components[:, 0] ** 2
    assert dict(reading.features()) == pytest.approx(
        dict(zip(DATA.feature_names, expected, strict=True))
    )


def test_neighbours_are_the_nearest_before_and_after():
    mix = np.random.default_rng(0).normal(size=(4, 4))
    _, reading = with_metric(mix @ mix.T, standardize=False)
    found = reading.neighbours(3, 1, count=4)
    for instances, metric in ((found.before, np.eye(4)), (found.after, mix @ mix.T)):
        gaps = {i: bag - DATA.bags[3][1] for i, bag in enumerate(DATA.bags) if i != 3}
        squared = {i: np.einsum("ij,jk,ik->i", gap, metric, gap) for i, gap in gaps.items()}
        nearest = sorted(squared, key=lambda i: squared[i].min())[:4]
        assert [one[:2] for one in instances] == [(i, squared[i].argmin()) for i in nearest]
        assert instances[0].value == pytest.approx(squared[nearest[0]].min())


def test_a_metric_that_says_nothing_is_named_as_such():
    assert "collapsed" in with_metric(np.diag([1, 1e-4, 0, 0]))[1].sentence
    assert "hardly moved" in with_metric(np.diag([1, 0.97, 1.02, 1]))[1].sentence
    untrained = MetricAnalysis(train_run(DATA, M3I(variant="c2b")), 1)
    assert "learns no metric" in untrained.sentence and not untrained.directions()
