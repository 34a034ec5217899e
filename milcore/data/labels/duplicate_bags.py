"""Duplicate bags, as after copying files to even out the classes, put into one group."""

from collections import Counter
from dataclasses import replace
from hashlib import sha256

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import stream_bags
from milcore.data.wording import listed

# Where features take few values, bags are equal by coincidence. They count as copies only if
# there are enough distinct bags for 10 folds, and a set of them fits in the held-out quarter.
_FEWEST_DISTINCT, _LARGEST_SHARE = 10, 0.25
_SCREENED_FEATURES = 8  # read from every bag, to find the few that must be compared in full


def with_duplicates_grouped(data: Dataset) -> Dataset:
    """Put each copy of a bag in its original's group, so that no split separates the two.

    A copy has the same instances in any order. Groups that share a copy are merged, unless one
    would then hold most of the bags; in that case only the copies change group.
    """
    original = _originals(data.bags)
    set_sizes = np.bincount(original)
    if np.count_nonzero(set_sizes) < _FEWEST_DISTINCT:
        return data
    coincidence = set_sizes[original] > _LARGEST_SHARE * len(data)
    original[coincidence] = np.flatnonzero(coincidence)
    given = np.array(data.bag_ids) if data.groups is None else data.groups
    groups = given[original]
    if not (copies := np.count_nonzero(groups != given)):
        return data
    note = f"A copy of a bag is in one group with its original. Copies: {copies:,}."
    if data.groups is not None:
        merged = _merge_groups(given, original)
        if max(Counter(merged.tolist()).values()) <= len(data) / 2:
            groups, joined = merged, np.setdiff1d(merged, given.astype(str))
            note += f" Groups that share one are merged: {listed(joined)}."
    return replace(data, groups=groups, notes=[*data.notes, note])


def _originals(bags: list[np.ndarray]) -> np.ndarray:
    """Return (N,) the position of the first bag that has the same instances as each bag."""
    checksums = [_checksum(bag) for bag in stream_bags(bags)]
    counts = Counter(checksums)
    suspects = [i for i, checksum in enumerate(checksums) if counts[checksum] > 1]
    original = np.arange(len(bags))
    first: dict[bytes, int] = {}
    for i, bag in zip(suspects, stream_bags(bags[i] for i in suspects), strict=True):
        rows = sorted(row.tobytes() for row in _bits(bag))
        original[i] = first.setdefault(sha256(b"".join(rows)).digest(), i)
    return original


def _checksum(bag: np.ndarray) -> tuple[int, bytes]:
    """Sum a few features as integers, which gives the same in any order of the rows."""
    return len(bag), _bits(bag[:, :_SCREENED_FEATURES]).sum(axis=0).tobytes()


def _bits(values: np.ndarray) -> np.ndarray:
    """Return bit patterns that are equal for equal numbers. Adding 0 turns -0.0 into 0.0."""
    return (values.astype(np.float64, order="C") + 0.0).view(np.uint64)


def _merge_groups(groups: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Return (N,) group names, with those that copies link joined, such as "p1 + p7"."""
    from scipy.cluster.hierarchy import DisjointSet

    names = groups.astype(str).tolist()
    linked = DisjointSet(names)
    for i, first in enumerate(original):
        linked.merge(names[i], names[first])
    joined = {name: " + ".join(sorted(own)) for own in linked.subsets() for name in own}
    return np.array([joined[name] for name in names])
