"""What every reader's result goes through: missing values, and notes on what looks wrong."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from unicodedata import normalize

import numpy as np

from milcore.data.dataset import PER_INSTANCE, Dataset
from milcore.data.files.disk_bags import spool_bags, stream_bags
from milcore.data.labels.names import given_test_bags
from milcore.data.limits import check_instances
from milcore.data.media.pictures import ThinnedPictures
from milcore.data.options import Options
from milcore.data.wording import counted, listed
from milcore.errors import DataError, Remedy

_MEDIAN_OF = 20_000_000  # values; of more, medians come from a subsample. A judgement
_BLOCK = 400_000  # values that are sorted at a time: a few MB
_FILL = {"Fill the gaps with medians": "fill"}


class MissingValues(DataError):
    """Missing or infinite values, which loading with `missing="drop"` or `"fill"` resolves."""

    @classmethod
    def at(cls, place: str, count: int) -> "MissingValues":
        return cls(
            f"{place}: the value is missing or infinite ({counted(count, 'such value')} in all). "
            'Correct the file, drop those instances (missing="drop") or fill each gap with its '
            'column\'s median (missing="fill").',
            Remedy("missing", {"Drop those instances": "drop"} | _FILL),
        )


def check_read_bags(data: Dataset) -> None:
    """Refuse what no reader may return."""
    if not len(data) or not (data.feature_names or data.texts):
        raise DataError(f"{data.name} holds no instances with features. Check the file.")
    check_instances(int(data.sizes.sum()), data.name)
    if not data.sizes.all():
        empty = listed(compress(data.bag_ids, data.sizes == 0))
        raise DataError(f"{data.name} has bags without instances: {empty}. Remove them.")
    if repeated := [bag for bag, count in Counter(data.bag_ids).items() if count > 1]:
        raise DataError(f"{data.name} has several bags named {listed(repeated)}. Rename them.")


def handle_missing_values(data: Dataset, options: Options) -> Dataset:
    """Refuse, drop or fill missing values, and record the medians that fill those of new files."""
    bags = stream_bags(data.bags)
    gaps = np.array([bag.size - np.count_nonzero(np.isfinite(bag)) for bag in bags])
    if gaps.any() and options.missing == "refuse":
        i = int(np.argmax(gaps > 0))
        row, j = np.argwhere(~np.isfinite(data.bags[i]))[0]
        place = f"row {row + 1} of bag {data.bag_ids[i]}, column {data.feature_names[j]}"
        raise MissingValues.at(f"{data.name}, {place}", gaps.sum())
    if data.described and not gaps.any():
        return data
    medians, whose = options.medians, "the training data's"
    if medians is None or len(medians) != len(data.feature_names):
        test = given_test_bags(data.folds)
        medians = _medians(data.bags if test is None else list(compress(data.bags, ~test)))
        whose = "the column's"
    data = replace(data, recipe=data.recipe | {"medians": medians})
    if not gaps.any():
        return data
    if options.missing == "drop":
        return _drop(data)
    fillers = np.array(medians)
    filled = (np.where(np.isfinite(b), b, fillers.astype(b.dtype)) for b in stream_bags(data.bags))
    note = f"Filled {counted(gaps.sum(), 'missing or infinite value')} with {whose} median."
    return replace(data, bags=spool_bags(filled), notes=[*data.notes, note])


def _medians(bags: Sequence[np.ndarray]) -> list[float]:
    """Return the median of each feature's finite values, or 0 if it has none."""
    if (total := sum(bag.size for bag in bags)) > _MEDIAN_OF:
        step, starts = 1 + 4 * total // _MEDIAN_OF, np.cumsum([0, *map(len, bags)])
        pairs = zip(starts, stream_bags(bags), strict=False)
        bags = [np.concatenate([bag[-at % step :: step].copy() for at, bag in pairs])]
    width = max(1, _BLOCK // sum(map(len, bags)))
    medians = []
    for j in range(0, bags[0].shape[1], width):
        values = np.concatenate([bag[:, j : j + width] for bag in bags]).T.copy()
        values[~np.isfinite(values)] = np.inf
        values.sort()
        count, rows = np.isfinite(values).sum(axis=1), np.arange(len(values))
        middle = values[rows, (count - 1) // 2] / 2 + values[rows, count // 2] / 2
        medians += np.where(count, middle, 0).tolist()
    return medians


def _drop(data: Dataset) -> Dataset:
    kept = [np.isfinite(bag).all(axis=1) for bag in stream_bags(data.bags)]
    alive = np.array([mask.any() for mask in kept])
    if not alive.any():
        raise MissingValues(
            f"Every instance of {data.name} has a missing value, so dropping leaves nothing. "
            'Fill the gaps (missing="fill") or remove the columns that have them.',
            Remedy("missing", _FILL),
        )
    dropped = sum(int((~mask).sum()) for mask in kept)
    notes = [f"Dropped {counted(dropped, 'instance')} with missing or infinite values."]
    if not alive.all():
        notes.append(f"Dropped the bags left empty: {listed(compress(data.bag_ids, ~alive))}.")
    # Unnamed instances keep their first position as a name, so that exports match the file.
    names = [
        [data.instance_name(i, j) for j in np.flatnonzero(mask).tolist()]
        for i, mask in enumerate(kept)
    ]
    pictures = data.pictures and ThinnedPictures(data.pictures, kept)
    data = replace(data, instance_names=names, pictures=pictures, notes=data.notes + notes)
    if data.texts:
        data.texts = [list(compress(own, mask)) for own, mask in zip(data.texts, kept, strict=True)]
    for member in PER_INSTANCE:
        if arrays := getattr(data, member):
            thinned = (array[mask] for array, mask in zip(stream_bags(arrays), kept, strict=True))
            small = member in ("instance_labels", "times")
            setattr(data, member, list(thinned) if small else spool_bags(thinned))
    return data.subset(np.flatnonzero(alive))


def training_warnings(data: Dataset) -> list[str]:
    """List notes on classes and a split that look wrong for training."""
    notes = [] if data.y is None else _class_notes(data)
    if data.groups is None or (test := given_test_bags(data.folds)) is None:
        return notes
    if len(both := np.intersect1d(data.groups[test], data.groups[~test])):
        notes.append(
            f"The data's own split has the group {listed(both)} on both sides, so its scores may "
            "be too good to be true."
        )
    return notes


def _class_notes(data: Dataset) -> list[str]:
    names, counts = data.class_names, data.membership.sum(axis=0)
    notes = []
    if np.count_nonzero(counts) == 1 and not data.multilabel:
        notes.append(f"There is only one class, {names[counts.argmax()]}. Training needs two.")
    if (counts == 0).any():
        notes.append(f"No bag has the class {listed(compress(names, counts == 0))}.")
    if (counts == 1).any():
        notes.append(
            f"Only one bag has the class {listed(compress(names, counts == 1))}, "
            "which is too few to both learn and test a class."
        )
    spellings = Counter(map(_loosely, names))
    if alike := [name for name in names if spellings[_loosely(name)] > 1]:
        notes.append(f"{listed(alike)} may be one class spelled in several ways, but stay apart.")
    if joined := [name for name in names if _joins(name, names)]:
        notes.append(f"{listed(joined)} may be several labels in one. If so, write them as a;b.")
    return notes


def _joins(name: str, names: list[str]) -> bool:
    """Tell whether the name is a list in which some part is also a class on its own."""
    parts = [part.strip() for part in re.split("[,|]", name)]
    return len(parts) > 1 and any(part in names for part in parts)


def _loosely(name: str) -> str:
    """Return one text for names that differ only in capitals, width, a plus sign or `.0`."""
    return normalize("NFKC", name).casefold().removeprefix("+").removesuffix(".0")
