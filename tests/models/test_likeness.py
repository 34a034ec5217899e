from math import ceil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from milcore import DataError, Dataset
from milcore.models import likeness as module
from milcore.models.likeness import Likeness


def dataset(bags, y):
    classes = np.unique(y) if y.ndim == 1 else range(y.shape[1])
    ids, features = map(str, range(len(bags))), map(str, range(bags[0].shape[1]))
    return Dataset(bags, y, list(ids), list(map(str, classes)), list(features))


def literal(x, bags, membership, multilabel, own):
    def best_third(chosen):
        chosen = [i for i in np.flatnonzero(chosen) if i != own]
        similar = sorted(-((bags[i] - x) ** 2).sum(axis=1).min() for i in chosen)
        return np.mean(similar[-ceil(len(similar) / 3) :])

    a = np.array([best_third(column) for column in membership.T])
    if multilabel:
        return a - [best_third(~column) for column in membership.T]
    return a - [np.delete(a, k).max() for k in range(len(a))]


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_likeness_follows_its_definition(seed, multilabel):
    rng = np.random.default_rng(seed)
    count, classes = 17 + seed, 2 + seed
    bags = [rng.normal(size=(rng.integers(1, 7), 4)) for _ in range(count)]
    y = np.arange(count) % classes
    if multilabel:
        y = np.column_stack([rng.permutation(count) < 3 + 3 * k for k in range(classes)]) * 1
    data = dataset(bags, y)
    likeness = Likeness.fit(data)
    scaled = likeness.scaler.transform(bags)
    for i, own in [(0, 0), (5, 5), (5, -1), (count - 1, count - 1)]:
        expected = [literal(x, scaled, data.membership, multilabel, own) for x in scaled[i]]
        np.testing.assert_allclose(likeness.values([bags[i]], [own])[0], expected, atol=1e-6)


def test_training_bags_do_not_recognise_themselves_in_noise():
    rng = np.random.default_rng(0)
    data = dataset(list(rng.normal(size=(12, 40, 20))), np.arange(12) % 2)
    likeness, truth = Likeness.fit(data), np.repeat(data.y, 40)
    left_out = np.concatenate(likeness.values(data.bags, range(12)))[:, 1]
    assert roc_auc_score(truth, left_out) < 0.6
    assert roc_auc_score(truth, np.concatenate(likeness.values(data.bags))[:, 1]) > 0.9


def test_a_label_that_nothing_speaks_for_or_against_has_no_likeness():
    bags = list(np.random.default_rng(0).normal(size=(6, 3, 2)))
    y = np.array([[1, 0, 1, 1], [1, 0, 0, 1], *[[1, 0, 0, 0]] * 4])  # all, none, one, two
    (values,) = Likeness.fit(dataset(bags, y)).values(bags[:1], [0])
    assert not values[:, :3].any()
    assert values[:, 3].all()


def test_a_bounded_reference_keeps_rare_witnesses(monkeypatch):
    monkeypatch.setattr(module, "REFERENCE_INSTANCES", 2000)
    rng = np.random.default_rng(0)
    centres, y = 3 * rng.normal(size=(12, 16)), np.arange(120) % 2
    kinds = rng.integers(1, 12, (120, 200))
    kinds[y == 1, -2:] = 0
    data = dataset(list(centres[kinds] + rng.normal(size=(120, 200, 16))), y)
    likeness = Likeness.fit(data)
    assert likeness.bounded
    assert len(likeness.reference.instances) <= 2000
    values = likeness.values(data.bags[1::2], range(1, 120, 2))
    assert np.mean([bag[:, 1].argmax() >= 198 for bag in values]) >= 0.95
    monkeypatch.setattr(module, "REFERENCE_INSTANCES", 24_000)
    assert len(Likeness.fit(data).reference.instances) == 24_000


def test_likeness_needs_labels():
    with pytest.raises(DataError, match="labelled"):
        Likeness.fit(Dataset([np.ones((2, 1))], None, ["a"], [], ["f"]))
