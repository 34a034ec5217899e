"""A data set's files in the library: `bags.*`, `labels.*`, `pictures/` and its marks."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.marks import Mark
from milcore.data.media.picture_folder import read_pictures, write_pictures
from milcore.library.checked_json import as_json
from milcore.library.entries import MARKS, DataEntry, File, seal
from milcore.progress import Progress, silent
from milcore.storage.arrays import read_arrays, write_arrays
from milcore.storage.dataset import bags_tree, dataset_of, labels_tree


def write_dataset(data: Dataset, draft: Path, progress: Progress) -> DataEntry:
    whole = data if data.whole is None else data.whole
    write_arrays(bags_tree(data), draft / "bags", progress)
    if whole.pictures is not None:
        write_pictures(whole.pictures, draft / "pictures")
    return _with_labels(data, draft, {})


def write_relabelled(source: DataEntry, home: Path, outcome: str, draft: Path) -> DataEntry:
    """As `write_dataset`, for `source` with another outcome. The bags are shared, not copied."""
    with source.opened(home):
        old = read_dataset(home, source.name)
    name = f"{source.name.removesuffix(f'-{source.outcome}')}-{outcome}"
    data = replace(old.with_outcome(outcome), name=name)
    if data.feature_names != old.feature_names:  # one of them is a copy of the new label
        return write_dataset(data, draft, silent).model_copy(update={"family": source.family})
    linked = {name: file for name, file in source.files.items() if not name.startswith("labels.")}
    for name in linked:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(home / name, draft / name)
        except OSError:  # FAT, and some network drives, have no hard links
            shutil.copyfile(home / name, draft / name)
    return _with_labels(data, draft, linked).model_copy(update={"family": source.family})


def _with_labels(data: Dataset, draft: Path, linked: Mapping[str, File]) -> DataEntry:
    write_arrays(labels_tree(data), draft / "labels")
    (draft / MARKS).write_bytes(as_json(data.marks))
    entry = DataEntry.of(data.name, seal(draft, linked), data.class_names, data.multilabel)
    return entry.model_copy(update={"bags": len(data), "outcome": data.outcome})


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
    """Renamed classes in the order of an estimator's `classes_`."""
    return list(names) if multilabel else sorted(names)


def with_class_names(data: Dataset, names: Mapping[str, str]) -> Dataset:
    """`data`, which has no marks yet, with each class called as `names` says."""
    renamed = [names[name] for name in data.class_names]
    if renamed == data.class_names:
        return data
    ordered = class_order(renamed, data.multilabel)
    order, truth = [renamed.index(name) for name in ordered], data.instance_truth
    return replace(
        data,
        y=data.y if data.multilabel else np.array(renamed)[data.membership.argmax(axis=1)],
        class_names=ordered,
        whole=data.whole and replace(data.whole, class_names=ordered),
        instance_truth=truth and [columns[:, order] for columns in truth],
    )


def renamed_marks(marks: Iterable[Mark], names: Mapping[str, str]) -> tuple[Mark, ...]:
    return tuple(
        mark._replace(label=mark.label and names.get(mark.label, mark.label)) for mark in marks
    )
