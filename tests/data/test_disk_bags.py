import sys
from pathlib import Path

import numpy as np
import pytest

from milcore.data.files import disk_bags
from milcore.data.files.disk_bags import SpooledArrays, stream_bags


def spooled(bags):
    store = SpooledArrays()
    for bag in bags:
        store.add(bag)
    return store.bags()


@pytest.mark.parametrize("held", [0, 100, 10**6])
def test_bags_come_back_as_they_were(monkeypatch, held):
    monkeypatch.setattr(disk_bags, "MOST_BYTES_IN_MEMORY", held)
    rng = np.random.default_rng(0)
    bags = [rng.normal(size=(3, n)).astype("fd"[n % 2]).T for n in (2, 0, 5, 1, 4, 0)]
    for found, bag in zip(stream_bags(spooled(bags)), bags, strict=True):
        np.testing.assert_array_equal(found, bag, strict=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory from /proc")
def test_a_streamed_pass_leaves_nothing_resident(monkeypatch):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    monkeypatch.setattr(disk_bags, "MOST_BYTES_IN_MEMORY", 0)
    bags = spooled(np.ones((1000, 500)) for _ in range(25))
    before = resident()
    assert sum(bag.sum() for bag in stream_bags(bags)) == 25 * 500_000
    assert resident() - before < 20e6


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_streaming_keeps_changes_to_a_mapped_bag(tmp_path, mode):
    np.save(tmp_path / "a.npy", np.zeros((4, 2)))
    bags = np.split(np.asarray(np.load(tmp_path / "a.npy", mmap_mode=mode)), 2)
    bags[0][:] = 7
    assert [bag.sum() for bag in [*stream_bags(bags)]] == [28, 0]


def test_every_half_precision_value_is_judged_as_numpy_does():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = np.isfinite(values)
    assert disk_bags.all_finite(values[finite])
    assert not any(disk_bags.all_finite(value) for value in values[~finite, None])
