"""A copy of a bag stays with its original."""

from dataclasses import replace

import numpy as np
import pytest

from milcore.data.labels import duplicate_bags
from milcore.data.labels.duplicate_bags import with_duplicates_grouped
from milcore.evaluation.folds import Procedure
from milcore.evaluation.holdout import holdout
from tests.evaluation.bags import dataset


def doubled(groups=None):
    """Bag i + 40 is bag i with its rows shuffled, in another precision and with -0.0 for 0.0."""
    rng = np.random.default_rng(0)
    bags = [rng.normal(size=(5, 12)).astype(np.float32).clip(0) for _ in range(40)]
    copies = [rng.permutation(np.where(bag == 0, -0.0, bag)).astype(float) for bag in bags]
    return replace(dataset(bags + copies, np.arange(80) // 2 % 2), groups=groups)


@pytest.mark.parametrize(
    "groups",
    [None, np.arange(80) // 2, np.r_[np.arange(40) // 2, (np.arange(40) + 1) // 2 % 20]],
    ids=["no patients", "other patients", "copies that chain all patients"],
)
def test_no_split_separates_a_copy_from_its_original(groups):
    data = with_duplicates_grouped(doubled(groups))
    splits = [holdout(data), *((s.train, s.test) for s in Procedure(5).prepare(data)[1])]
    for train, test in splits:
        assert len(test) and not set(train % 40) & set(test % 40)


def test_patients_that_share_a_copy_stay_whole_and_others_keep_their_names():
    data = doubled(np.array([f"p{i // 2}" for i in range(80)])).subset([*range(40), 40])
    found = with_duplicates_grouped(data)
    assert found.groups.tolist() == ["p0 + p20"] * 2 + data.groups[2:40].tolist() + ["p0 + p20"]
    assert "merged: p0 + p20." in found.notes[-1]


def test_copies_within_a_patient_change_nothing():
    data = doubled(np.arange(80) % 40)
    assert with_duplicates_grouped(data) is data


def test_the_same_values_in_other_rows_are_no_copy():
    data = doubled().subset(range(40))
    data.bags[1] = np.column_stack([data.bags[0][::-1, :3], data.bags[0][:, 3:]])
    assert with_duplicates_grouped(data).groups is None


def test_many_blank_bags_do_not_hide_a_real_copy():
    data = doubled().subset(range(41))
    data.bags[20:40] = [np.zeros((5, 12))] * 20
    groups = with_duplicates_grouped(data).groups
    assert groups[0] == groups[40] and len(set(groups)) == 40


def test_only_a_few_features_are_read_of_bags_without_a_copy(monkeypatch):
    widths, bits = [], duplicate_bags._bits
    monkeypatch.setattr(
        duplicate_bags, "_bits", lambda values: widths.append(values.shape[1]) or bits(values)
    )
    with_duplicates_grouped(doubled().subset(range(41)))
    assert widths.count(12) == 2
