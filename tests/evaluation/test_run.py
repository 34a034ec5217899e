import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from sklearn.manifold import trustworthiness

from milcore import M3I, MILMPC, DataError, Dataset, load_sample
from milcore.data.marks import Mark
from milcore.evaluation.comparison import compare
from milcore.evaluation.folds import Procedure
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection import projection
from milcore.evaluation.predicting import predict_run
from milcore.evaluation.run import train_run
from milcore.models.baselines import Majority
from milcore.models.likeness import Likeness
from milcore.models.marks import MarkEffects
from tests import runs
from tests.planted import planted


def dataset(bags, y, **extras):
    names = [str(k) for k in np.unique(y)]
    features = [f"f{j}" for j in range(bags[0].shape[1])]
    return Dataset(bags, y, [str(i) for i in range(len(y))], names, features, **extras)


@pytest.mark.parametrize("seed", range(10))
def test_holdout_keeps_groups_whole_and_classes_in_training(seed):
    rng = np.random.default_rng(seed)
    y = np.append(rng.integers(3, size=59), 3)
    data = dataset(planted(seed, 60)[0], y, groups=rng.integers(25, size=60).astype(str))
    train, test = holdout(data, 0.25, seed)
    assert sorted([*train, *test]) == list(range(60))
    assert not set(data.groups[train]) & set(data.groups[test])
    assert set(y[train]) == set(y)
    assert 9 <= len(test) <= 21


def test_holdout_is_stratified():
    data = dataset(planted(0, 100)[0], (np.arange(100) < 20).astype(int))
    assert np.bincount(data.y[holdout(data, 0.25)[1]]).tolist() == [20, 5]
    assert not len(holdout(data, 0)[1])


def test_a_run_reports_in_the_indices_of_its_data():
    data = dataset(*planted(0, 60, strength=7))
    train, test = holdout(data)
    run = train_run(data, M3I(C=100, margin=0.4), train, test)
    unseen = data.subset(test)
    assert run.accuracy() == (run.model.score(unseen.bags, unseen.y), 0.5)
    assert np.isnan(np.vstack(run.values("significance", test))).all()
    for quantity, side in (("significance", train), ("evidence", test)):
        marks = run.top(quantity, 1, 5)
        assert [mark.instance for mark in marks] == [0] * 5
        assert {mark.bag for mark in marks} <= set(side)


@pytest.mark.parametrize("kind", ["three classes", "multi-label table"])
@pytest.mark.parametrize(
    "settings", [{}, {"formulation": "paper", "variant": "c2b-sc"}, {"max_instances": 3}]
)
def test_scores_kept_from_training_equal_those_of_matching_again(kind, settings, monkeypatch):
    monkeypatch.setattr("milcore.evaluation.run._SCORED_ONCE_FROM", 0)
    data = runs.dataset(kind)
    train, test = holdout(data)
    run = train_run(data, M3I(**settings), train[::-1], test[:-2])
    again = run.model.class_scores(data.bags, run.own(range(len(data))))
    np.testing.assert_allclose(run.scores, again, atol=1e-5 * np.abs(again).max())


def test_a_large_map_is_a_sample_that_keeps_the_concepts(monkeypatch):
    monkeypatch.setattr(projection, "MOST_POINTS", 40)
    run = train_run(dataset(*planted(0, 60)), MILMPC(nc=1))
    keep = np.array([[59, 1], [3, 0]])
    ids, points = projection.sample_instances(run, keep)
    assert len(ids) == len(points) == 40
    assert {(59, 1), (3, 0)} <= set(map(tuple, ids.tolist()))


@pytest.mark.slow
def test_umap_keeps_neighbours_and_gives_equal_rows_one_place(monkeypatch):
    """Compiling UMAP takes longer than interpreting it here. CI sets NUMBA_DISABLE_JIT=0."""
    monkeypatch.setenv("NUMBA_DISABLE_JIT", os.environ.get("NUMBA_DISABLE_JIT", "1"))
    points = np.vstack(load_sample("digits").bags)[:150]
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        layout = worker.submit(projection.umap_map, np.vstack([points, points[:50]])).result()
    np.testing.assert_array_equal(layout[150:], layout[:50])
    by_pca = trustworthiness(points, projection.pca_map(points))
    assert trustworthiness(points, layout[:150]) > max(0.9, by_pca)


def test_training_bags_that_lack_a_class_are_refused():
    data = dataset(planted(0, 30)[0], np.arange(30) % 3)
    with pytest.raises(DataError, match="No training bag has the class 1"):
        train_run(data, M3I(), np.flatnonzero(data.y != 1))


def test_a_word_for_standardize_is_refused():
    with pytest.raises(DataError, match="True or False"):
        M3I(standardize="no").fit(*planted(0, 10))


@pytest.mark.parametrize("share", [0, 0.25, 0.5])
def test_the_datas_own_split_is_the_split(share):
    data = dataset(*planted(0, 40), folds=np.repeat(["test", "train", "val"], [12, 20, 8]))
    train, test = holdout(data, share, seed=3)
    assert (test.tolist(), train.tolist()) == (list(range(12)), list(range(12, 40)))
    assert train_run(data, MILMPC()).train.tolist() == train.tolist()
    with pytest.raises(DataError, match="never trained on"):
        train_run(data, MILMPC(), np.arange(10, 40))


@pytest.mark.parametrize("count", [2, 5, 10])
def test_holdout_keeps_the_datas_own_folds_whole(count):
    data = dataset(*planted(0, 60), folds=np.arange(60) // 2 % count)
    train, test = holdout(data)
    assert 12 <= len(test) <= 30 and not set(data.folds[train]) & set(data.folds[test])


def test_a_given_split_that_divides_a_group_is_pointed_out():
    data = dataset(
        *planted(0, 40), folds=np.repeat(["train", "test"], 20), groups=np.arange(40) % 9
    )
    assert any("both sides" in warning for warning in train_run(data, M3I()).warnings)


def test_a_training_bag_of_noise_is_not_recognised_by_its_own_instances():
    data = dataset(*planted(0, 40, p=60, strength=0))
    run = train_run(data, M3I(variant="c2b"))
    assert run.right.mean() < 0.7 < run.model.score(data.bags, data.y)


def test_likeness_is_the_same_for_every_method_and_for_new_bags():
    data = dataset(*planted(0, 60, strength=8))
    one, other = (train_run(data, model, *holdout(data)) for model in (M3I(), Majority()))
    expected = Likeness.fit(data.subset(one.train)).values(data.subset(one.test).bags)
    new = predict_run(one.model, data.subset(one.test), one)
    for found in (one.values("likeness", one.test), new.values("likeness", new.test)):
        assert np.vstack(found) == pytest.approx(np.vstack(expected))
    assert other.likeness is one.likeness and list(other.quantities) == ["likeness"]
    assert [top.instance for top in one.top("likeness", 1, 5)] == [0] * 5
    with pytest.raises(DataError, match="no quantity named 'likeness'"):
        predict_run(one.model, data).values("likeness", [0])


def test_a_pixel_map_has_the_pictures_shape():
    run = runs.run_of("pictures")
    assert run.pixel_map(0, k=1).shape == run.data.region_map(0).shape


def test_only_the_training_bags_marks_are_learned_from(monkeypatch):
    data = dataset(*planted(0, 40))
    train, test = holdout(data)
    plain = train_run(data, M3I(), train, test)
    for side, moves in ((test, False), (train, True)):
        marked = data.with_marks(Mark(str(i), 0, "ignore") for i in side[data.y[side] == 1][:3])
        run = train_run(marked, M3I(), train, test)
        assert np.array_equal(run.scores, plain.scores) != moves
        maps = (np.vstack(each.values("likeness", test)) for each in (run, plain))
        assert np.array_equal(*maps) != moves
    seen, fit, marked = [], MarkEffects.fit, data.with_marks([Mark("1", 0, "is", "1")])
    monkeypatch.setattr(MarkEffects, "fit", lambda *given: seen.append(given[2]) or fit(*given))
    found = compare(marked, ["m3i"], Procedure(4, 1))
    trained_with_it = [split.train for split in found.splits if 1 in split.train]
    assert [bags[marks[0].bag] for bags, marks in zip(trained_with_it, seen, strict=True)] == [
        1
    ] * 3


def test_numba_is_given_a_writable_cache_before_umap_is_imported(monkeypatch):
    prepared = []
    monkeypatch.setattr(projection, "ensure_numba_cache", lambda: prepared.append(True))
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(ImportError):
        projection.umap_map(np.eye(12))
    assert prepared


def test_a_run_that_reuses_earlier_work_equals_a_fresh_one():
    data, memory = dataset(*planted(0, 40)), {}
    for C in (10, 1000):
        again = train_run(data, M3I(C=C), *holdout(data), memory=memory)
        assert memory and np.array_equal(
            again.scores, train_run(data, M3I(C=C), *holdout(data)).scores
        )
