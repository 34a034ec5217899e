"""What a Dataset says about itself."""

import numpy as np
import pytest

from milcore import DataError
from tests.data.files import csv, load, photos

ROWS = [
    (f"b{i}", "ab"[i % 2], "xy"[i // 4], f"day {i}", i // 3 * 1.5, np.sin(3 * i + j))
    for i in range(8)
    for j in range(2)
]
TABLE = csv("bag,label,site,seen,dose,u", ROWS)


def test_bags_and_classes_go_by_name_or_position():
    data = load(TABLE)
    assert (data.bag_index("b3"), data.bag_index(np.int64(3)), data.class_index("b")) == (3, 3, 1)
    for wrong in ("b9", 8, 1.5):
        with pytest.raises(DataError, match=r"no bag .*b0, b1"):
            data.bag_index(wrong)


def test_the_nouns_follow_the_data():
    assert load(TABLE).nouns == ("bag", "instance")
    assert load(photos(["a/1.png", "b/2.png"])).nouns == ("picture", "region")


@pytest.mark.parametrize(("name", "groups"), [("site", "xxxxyyyy"), ("dose", "00011133")])
def test_any_column_of_bags_can_become_the_group(name, groups):
    data = load(TABLE)
    assert set(data.bag_columns()) == {"site", "seen", "dose"}
    grouped = data.with_groups(name)
    assert "".join(group[0] for group in grouped.groups) == groups
    again = load(TABLE, **grouped.origin["options"])
    assert again.feature_names == grouped.feature_names and name not in again.feature_names
