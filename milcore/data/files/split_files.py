"""Data that is one file, or one file for each part of a split, with tables of labels beside it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from milcore.data.dataset import PER_BAG, Dataset
from milcore.data.features import with_features
from milcore.data.files.sources import TABLE_SUFFIXES, TEXT_SUFFIXES, SourceFile
from milcore.data.formats import FORMAT_SUFFIXES
from milcore.data.labels.classes import are_numbers
from milcore.data.labels.names import (
    NAMES,
    PARTS,
    columns_named,
    is_conventional_name,
    name_key,
    part_of_file,
    part_within,
)
from milcore.data.labels.paths import without_common_folders
from milcore.data.reader import ClaimedFiles
from milcore.data.wording import counted, listed, natural_order
from milcore.errors import DataError

DATA_SUFFIXES = TABLE_SUFFIXES + FORMAT_SUFFIXES
_PROSE_NAME = re.compile(r"readme|licen[cs]e|copying|notes?$|description", re.IGNORECASE)
_ABOUT_BAGS = re.compile(
    r"(^|[\W_]|bag)(labels?|targets?|classes|splits?|folds?|groups|clini(cal)?|patients?"
    r"|slide_?table|meta(data)?|annotations?)($|[\W_\d])",
    re.IGNORECASE,
)
_LABELS = re.compile(r"(^|[\W_]|bag)(labels?|targets?|classes)($|[\W_])", re.IGNORECASE)
_LIST_SHARE = 0.2  # of the data's size, below which a part's file only lists ids. A judgement


def claim_files(entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
    """Find the data file, a file per part of a split, or a table per bag. All else is `beside`."""
    found = [entry for entry in entries if entry.suffix in DATA_SUFFIXES]
    if len(entries) == 1 and not entries[0].suffix:
        found = list(entries)
    if len(found) > 1:
        found = [e for e in found if e.suffix != ".txt" or not _PROSE_NAME.match(e.path.stem)]
        found = [e for e in found if "submission" not in e.path.stem]  # Kaggle's form for answers
    if not found:
        return None
    if first := _first_round(found):
        rounds = set(found)
        return ClaimedFiles(name, first, [entry for entry in entries if entry not in rounds])
    if alike := _tables_of_one_bag_each(found):
        files = [entry for entry in found if entry in alike]
        beside = [entry for entry in entries if entry not in alike]
        return ClaimedFiles(name, files, beside, bag_paths(files), labelled=True)
    largest = max(found, key=lambda entry: entry.size)
    narrowings: list[Callable[[SourceFile], object]] = [
        lambda e: e.suffix not in TABLE_SUFFIXES or not _LABELS.search(e.path.stem),
        lambda e: e.suffix not in TABLE_SUFFIXES or not _ABOUT_BAGS.search(e.path.stem),
        lambda e: not part_of_file(e.path) or _is_as_wide(e, largest),
        lambda e: e.suffix not in TABLE_SUFFIXES,
    ]
    for is_data in narrowings:
        if not _are_parts(found):
            found = [entry for entry in found if is_data(entry)] or found
    if not _are_parts(found):
        raise DataError(
            f"{name} holds several data files: {listed(entry.path for entry in found)}. Load one "
            "at a time, or a pair named train and test. A label table beside the data needs a "
            "name such as labels.csv."
        )
    found.sort(key=lambda entry: PARTS.index(_part(entry)))
    return ClaimedFiles(name, found, [entry for entry in entries if entry not in found])


def bag_paths(files: Sequence[SourceFile], stems: bool = True) -> dict[str, PurePosixPath]:
    """Name bags that are files: by their `stems` if those differ, or else by their paths."""
    paths = without_common_folders([entry.path for entry in files])
    ids = [path.stem for path in paths]
    ids = ids if stems and len(set(ids)) == len(ids) else list(map(str, paths))
    return dict(zip(ids, (entry.path for entry in files), strict=True))


def _part(entry: SourceFile) -> str:
    return part_of_file(entry.path) or "train"


def _are_parts(files: Sequence[SourceFile]) -> bool:
    """Tell whether the files are one data set. Its training part need not be named as such."""
    if len(files) == 1:
        return True
    parts = set(map(_part, files))
    kinds = {bool(_LABELS.search(entry.path.stem)) for entry in files}
    if len(parts) < len(files) or "train" not in parts or len(kinds) > 1:
        return False
    whole = next((entry for entry in files if not part_of_file(entry.path)), None)
    return not whole or all(
        _is_as_wide(e, whole) and e.suffix in (whole.suffix, ".test") for e in files
    )


def _first_rows(entry: SourceFile) -> list[list[str]]:
    """Peek at a table's header and first rows. A file that is no table has neither."""
    from milcore.data.tables.files import first_rows

    with suppress(DataError):
        return first_rows(entry) or [[]]
    return [[]]


def _is_as_wide(entry: SourceFile, data: SourceFile) -> bool:
    """Tell a part of the data from a list of that part's ids and labels."""
    if entry.suffix not in TEXT_SUFFIXES or data.suffix not in TEXT_SUFFIXES:
        return entry.suffix in FORMAT_SUFFIXES or entry.size > _LIST_SHARE * data.size
    width, full = (len(_first_rows(e)[:2][-1]) for e in (entry, data))
    return width >= full or width > max(2, full / 2)


def _first_round(files: Sequence[SourceFile]) -> list[SourceFile]:
    """Return the first round, if the files are numbered rounds that split the same rows."""
    ordered = sorted(files, key=lambda entry: natural_order(str(entry.path)))
    by_part = {part_of_file(entry.path): entry for entry in reversed(ordered)}
    if "" in by_part or "train" not in by_part or not 1 < len(by_part) <= len(files) / 2:
        return []
    first = [by_part[part] for part in PARTS if part in by_part]
    unseen = set(first[-1].read().splitlines())
    for entry in ordered:
        if entry not in first and not (unseen := unseen.difference(entry.read().splitlines())):
            return first
    return []


def _tables_of_one_bag_each(files: Sequence[SourceFile]) -> set[SourceFile]:
    """Find the tables that share a header of measurements, and are no splits or lists of bags."""
    heads = {entry: _first_rows(entry) for entry in files if len(files) > 1}
    heads = {entry: head for entry, head in heads.items() if not _has_many_bags(entry, head)}
    headers = Counter(
        frozenset(header)
        for header, *rows in heads.values()
        if any(
            are_numbers([cell]) and (not is_conventional_name(name) or name_key(name) in NAMES["x"])
            for row in rows
            for name, cell in zip(header, row, strict=False)
        )
    )
    usual = max(headers, key=headers.__getitem__, default=frozenset())
    depths = {len(entry.path.parts) for entry, head in heads.items() if set(head[0]) == usual}
    # A table among them with most of these columns is a bag too, so that reading names its fault.
    alike = {
        entry
        for entry, (header, *_) in heads.items()
        if usual == set(header)
        or (2 * len(usual & set(header)) > len(usual) and not _ABOUT_BAGS.search(entry.path.stem))
        if len(entry.path.parts) in depths
    }
    rival = max((entry.size for entry in files if entry not in alike), default=0)
    outweighs = sum(entry.size for entry in alike) > rival
    return alike if headers[usual] > 1 and outweighs and not _are_parts(list(alike)) else set()


def _has_many_bags(entry: SourceFile, head: list[list[str]]) -> bool:
    """Tell whether a table lists a split, or has a column `bag` that does not name its own file."""
    header, *rows = head
    for name in columns_named(header, NAMES["bag"])[:1]:
        j = header.index(name)
        if name_key(name).startswith("bag"):
            return not rows or any(row[j : j + 1] not in ([], [entry.path.stem]) for row in rows)
        of_split = part_within(entry.path.name) or re.search(r"(?i)split|fold", entry.path.stem)
        if of_split and name_key(name) != "imagenumber":  # which CellProfiler puts in every table
            return True
    return not header or len(set(map(part_within, header)) - {""}) > 1


def read_parts(
    files: Sequence[SourceFile], read: Callable[[SourceFile, Dataset | None], Dataset]
) -> Dataset:
    """Read the files of `claim_files` as parts. `read` also gets the training part, once known."""
    first = read(files[0], None)
    if not (rest := [read(entry, first) for entry in files[1:]]):
        return first
    first = first if part_of_file(files[0].path) else _without_bags_of(first, rest)
    data = join_parts(dict(zip(map(_part, files), [first, *rest], strict=True)))
    names = [str(entry.path) for entry in files]
    notes = [f"The split is that of the files {listed(names)}.", *data.notes]
    return replace(data, name=" and ".join(names), notes=notes)


def join_parts(by_part: Mapping[str, Dataset]) -> Dataset:
    """Join the parts' bags, with the first one's features, and each part's name as a fold."""
    names, (first, *rest) = list(by_part), by_part.values()
    # A column that could be the label, and that the test part lacks, is no feature.
    absent = {n for n in first.metadata for part in rest if n not in part.feature_names}
    shared = [name for name in first.feature_names if name not in absent]
    first = with_features(first, shared)
    parts = [first, *(with_features(part, shared) for part in rest)]
    notes = []
    ids = [bag for part in parts for bag in part.bag_ids]
    if repeats := len(ids) - len(set(ids)):
        parts = [
            with_bag_ids(part, [f"{name}/{bag}" for bag in part.bag_ids])
            for part, name in zip(parts, names, strict=True)
        ]
        notes.append(
            f"The parts share {counted(repeats, 'bag id')}. These are taken for different bags, "
            "and each id now begins with its part."
        )
    members: dict[str, Any] = dict.fromkeys(PER_BAG)
    for member in members.keys() - {"y"}:
        values = [getattr(part, member) for part in parts]
        if all(value is not None for value in values):
            are_lists = isinstance(values[0], list)
            members[member] = list(chain(*values)) if are_lists else np.concatenate(values)
    members["folds"] = np.repeat(names, [len(part) for part in parts])
    members["y"], classes = _labels(parts)
    if any(part.class_names != first.class_names for part in parts):
        members["instance_truth"] = None
    metadata = {
        name: {bag: text for part in parts for bag, text in part.metadata.get(name, {}).items()}
        for name in first.metadata
    }
    return replace(
        first,
        **members,
        class_names=classes,
        metadata=metadata,
        notes=[*notes, *(note for part in parts for note in part.notes)],
    )


def _without_bags_of(data: Dataset, others: Sequence[Dataset]) -> Dataset:
    """Leave out the held-out bags, if the training file is the whole data set."""
    held = {name: bag for part in others for name, bag in zip(part.bag_ids, part.bags, strict=True)}
    again = [
        bag.size > 0 and name in held and np.array_equal(bag, held[name])
        for name, bag in zip(data.bag_ids, data.bags, strict=True)
    ]
    return data.subset(np.flatnonzero(~np.array(again))) if 0 < sum(again) < len(data) else data


def with_bag_ids(data: Dataset, ids: list[str]) -> Dataset:
    """Give the bags new ids."""
    new = dict(zip(data.bag_ids, ids, strict=True))
    metadata = {
        name: {new[b]: own[b] for b in own if b in new} for name, own in data.metadata.items()
    }
    return replace(data, bag_ids=ids, metadata=metadata)


def _labels(parts: Sequence[Dataset]) -> tuple[np.ndarray | None, list[str]]:
    """Return the labels of all parts, as `Reader.read` gives them. A part may have none."""
    if all(part.y is None for part in parts):
        return None, []
    if not any(part.multilabel for part in parts):
        texts = [np.full(len(part), "") if part.y is None else part.y.astype(str) for part in parts]
        return np.concatenate(texts), sorted({c for part in parts for c in part.class_names})
    classes = list(dict.fromkeys(c for part in parts if part.multilabel for c in part.class_names))
    rows = []
    for part in parts:
        if part.y is not None and not part.multilabel:
            raise DataError(f"{part.name} has one label per bag, but another file has several.")
        rows.append(np.full((len(part), len(classes)), np.nan if part.y is None else 0.0))
        if part.y is not None:
            rows[-1][:, [classes.index(name) for name in part.class_names]] = part.y
    return np.vstack(rows), classes
