"""A data set's files in the library: its bags, labels, pictures, marks and predictions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from milcore.data.dataset import Dataset
from milcore.data.marks import Mark
from milcore.library.entries import (
    MARKS,
    Damaged,
    DataEntry,
    FileDigest,
    as_json,
    now,
    read_checked,
    seal_draft,
    with_checksum,
)
from milcore.library.folder import link_or_copy
from milcore.progress import Progress, silent
from milcore.storage.arrays import read_arrays, write_arrays
from milcore.storage.dataset import bags_tree, dataset_of, labels_tree
from milcore.storage.pictures import read_pictures, write_pictures

PREDICTIONS = "predictions"
_MARK_LIST = TypeAdapter(tuple[Mark, ...])


def write_dataset(data: Dataset, draft: Path, progress: Progress) -> DataEntry:
    """Write a data set's files into a draft, and return its entry."""
    whole = data if data.whole is None else data.whole
    write_arrays(bags_tree(data), draft / "bags", progress)
    if whole.pictures is not None:
        write_pictures(whole.pictures, draft / "pictures")
    return _with_labels(data, draft, {})


def write_relabelled(source: DataEntry, home: Path, outcome: str, draft: Path) -> DataEntry:
    """Write `source` with another outcome. The bags are shared by hard links, not copied."""
    with source.opened(home):
        old = read_dataset(home, source.name)
    name = f"{source.name.removesuffix(f'-{source.outcome}')}-{outcome}"
    data = replace(old.with_outcome(outcome), name=name)
    if data.feature_names != old.feature_names:  # one of them is a copy of the new label
        return write_dataset(data, draft, silent)
    linked = {name: file for name, file in source.files.items() if not name.startswith("labels.")}
    for name in linked:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(home / name, draft / name)
    return _with_labels(data, draft, linked)


def _with_labels(data: Dataset, draft: Path, linked: Mapping[str, FileDigest]) -> DataEntry:
    write_arrays(labels_tree(data), draft / "labels")
    (draft / MARKS).write_bytes(as_json(data.marks))
    entry = DataEntry.of(data.name, seal_draft(draft, linked), data.class_names, data.multilabel)
    return entry.but(bags=len(data), outcome=data.outcome)


def read_dataset(folder: Path, name: str) -> Dataset:
    pictures = read_pictures(folder / "pictures") if (folder / "pictures").exists() else None
    bags, labels = read_arrays(folder / "bags"), read_arrays(folder / "labels", mapped=False)
    data = dataset_of(bags, labels, name, pictures)
    if "regions" in data.recipe:  # format 1 ignored profiles, so new pictures must too
        data.recipe.setdefault("colour_profiles", False)
    return data


def read_feature_names(folder: Path) -> list[str]:
    return read_arrays(folder / "labels", mapped=False)["data"]["feature_names"]


def class_order(names: Iterable[str], multilabel: bool) -> list[str]:
    """Put renamed classes in the order of an estimator's `classes_`."""
    return list(names) if multilabel else sorted(names)


def with_class_names(data: Dataset, names: Mapping[str, str]) -> Dataset:
    """Return `data`, which has no marks yet, with each class renamed as `names` says."""
    renamed = [names[name] for name in data.class_names]
    if renamed == data.class_names:
        return data
    ordered = class_order(renamed, data.multilabel)
    order = [renamed.index(name) for name in ordered]

    def reordered(part: Dataset) -> Dataset:
        truth = part.instance_truth and [columns[:, order] for columns in part.instance_truth]
        return replace(part, class_names=ordered, instance_truth=truth)

    y = data.y if data.multilabel else np.array(renamed)[data.membership.argmax(axis=1)]
    return replace(reordered(data), y=y, whole=data.whole and reordered(data.whole))


def renamed_marks(marks: Iterable[Mark], names: Mapping[str, str]) -> tuple[Mark, ...]:
    return tuple(
        mark._replace(label=mark.label and names.get(mark.label, mark.label)) for mark in marks
    )


class DamagedMarks(Damaged):
    """Only the marks cannot be read. Writing new ones repairs the data set."""


def encode_marks(marks: Iterable[Mark]) -> bytes:
    """Encode `marks.json`. Marks must name their classes as these were first added."""
    return with_checksum({"marks": list(marks)})


def load_marks(folder: Path, required: bool) -> tuple[Mark, ...]:
    """Read the marks in `folder`. Unless the file is `required`, no file means no marks."""
    if not required and not (folder / MARKS).exists():
        return ()
    try:
        stored = read_checked(folder / MARKS)
        return _MARK_LIST.validate_python(stored["marks"] if isinstance(stored, dict) else stored)
    except (OSError, ValueError, KeyError) as error:
        raise DamagedMarks(
            "The marks on this data set are damaged. Its bags and runs are intact. In the app you "
            "can restore the marks from a run, import them or clear them."
        ) from error


class StoredPrediction(BaseModel, frozen=True):
    """One model's table of predictions. It stays readable after the model is deleted.

    Attributes:
        model: The model and its training data, in words.
        query: The part of an address that opens the model.
        table: The values of each column, with one row per bag.
    """

    key: str
    made: datetime = Field(default_factory=now)
    model: str
    query: dict[str, str]
    table: dict[str, list[Any]]


def read_predictions(home: Path) -> list[StoredPrediction]:
    """Read a data set's predictions, oldest first. Predicting again replaces a damaged one."""
    found = []
    for path in (home / PREDICTIONS).glob("*.json"):
        with suppress(OSError, ValueError):
            found.append(StoredPrediction.model_validate(read_checked(path)))
    return sorted(found, key=lambda prediction: prediction.made)
