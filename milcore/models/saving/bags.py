"""The data set that a model was trained on, as members of its file, and back."""

import shutil
import tempfile
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files import disk_bags
from milcore.data.load import checked_recipe, readers
from milcore.data.marks import Mark
from milcore.models.base import BagClassifier
from milcore.models.codec import Archive, ZipMembers, require
from milcore.models.saving import header
from milcore.models.saving.pictures import read_pictures, write_pictures
from milcore.storage import arrays
from milcore.storage.dataset import bags_tree, dataset_of, labels_tree

_PRIVATE_OPTIONS = {"text_model", "trusted", "cache"}  # they choose a path, a download or a right


def write_bags(
    data: Dataset, train: np.ndarray, seconds: float, members: ZipMembers
) -> header.DataHeader:
    """Add the data, its split and its pictures to `members`, and return its fields."""
    whole = data.whole and replace(data.whole, origin=_shareable(data.whole.origin))
    data = replace(data, origin=_shareable(data.origin), whole=whole)
    members["data/train"] = train
    for name, tree in (("bags", bags_tree(data)), ("labels", labels_tree(data))):
        members[f"data/{name}.json"], members[f"data/{name}.bin"] = arrays.index_tree(tree)
    pictures, count = (whole or data).pictures, len(whole or data)
    return header.DataHeader(
        name=data.name,
        pictures=None if pictures is None else write_pictures(pictures, count, members),
        seconds=seconds,
        marks=list(data.marks),
        credits=None if pictures is None else list(map(pictures.credit, range(count))),
    )


def read_bags(
    fields: header.DataHeader, names: header.NamesHeader, model: BagClassifier, archive: Archive
) -> Dataset:
    """Read the data set of a file of any format, trusting none of it."""
    if isinstance(fields, header.EarlyDataHeader):
        data = _early_dataset(fields, names, model, archive)
    else:
        bags, labels = (
            arrays.tree_of(archive.read(f"{stem}.json"), _content(archive.zip, f"{stem}.bin"))
            for stem in ("data/bags", "data/labels")
        )
        rows = labels.get("rows", np.empty(0, int))
        require(len(np.unique(rows)) == len(rows), "a bag is listed twice")
        data = dataset_of(bags, labels, fields.name, None)
    whole = data.whole or data
    for part in {data, whole}:
        _check(part, len(names.features), len(names.classes))
        part.recipe, part.origin = checked_recipe(part.recipe), _shareable(part.origin)
    require(all(map(disk_bags.all_finite, disk_bags.stream_bags(data.bags))), "a value is missing")
    agree = (data.class_names, data.feature_names) == (names.classes, names.features)
    agree &= model.multilabel_ or sorted(model.classes_.astype(str)) == sorted(names.classes)
    require(agree, "its class or feature names are not the model's")
    require(data.y is not None, "its bags have no labels")
    require(model.multilabel_ or (data.membership.sum(axis=1) == 1).all(), "a label is amiss")
    if fields.pictures:
        pictures = read_pictures(fields.pictures, whole.sizes.tolist(), fields.credits, archive)
        data.pictures, whole.pictures = pictures.subset(data.rows.tolist()), pictures
    return data.with_marks([Mark(*mark) for mark in fields.marks])


def _content(zipped: zipfile.ZipFile, name: str) -> np.ndarray:
    """Return a member's bytes, whose CRC has been checked. A large one is mapped from a copy."""
    if zipped.getinfo(name).file_size <= disk_bags.MOST_BYTES_IN_MEMORY:
        return np.frombuffer(bytearray(zipped.read(name)), np.uint8)
    with zipped.open(name) as member, disk_bags.temporary_space(), tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(member, copy, 2**20)
        copy.flush()
        return np.memmap(copy, mode="r+")


def _check(data: Dataset, n_features: int, n_classes: int) -> None:
    """Require every member to have one entry per bag or per instance, of the right kind."""
    count, sizes = len(data), data.sizes.tolist()
    require(0 < min(sizes) <= sum(sizes) <= limits.MAX_INSTANCES, "its bag sizes are out of range")
    require(len(data.bag_ids) == count, "its ids do not fit its bags")
    numbers = {
        "features": (data.bags, (n_features,)),
        "true instances": (data.instance_truth, (n_classes,)),
        "coordinates": (data.coords, (2,)),
        "left-out columns": (data.left_out, (len(data.left_out_names),)),
        "times": (data.times, ()),
    }
    for name, (values, row) in numbers.items():
        if values is not None:
            fits = [array.shape for array in values] == [(size, *row) for size in sizes]
            require(fits and all(a.dtype.kind in "fiub" for a in values), f"its {name} are amiss")
    for texts in (data.instance_names, data.texts, data.instance_labels):
        require(texts is None or list(map(len, texts)) == sizes, "its names or texts are amiss")
    for column in (data.groups, data.folds):
        require(column is None or column.shape == (count,), "its groups or folds are amiss")
    require(data.y is None or data.y.shape in ((count,), (count, n_classes)), "a label is amiss")


def _shareable(origin: dict[str, Any]) -> dict[str, Any]:
    """Keep only known options, since an exported script passes them to `load_dataset`."""
    if not origin:
        return {}
    known = {name for reader in readers() for name in reader.Options.model_fields}
    known -= _PRIVATE_OPTIONS
    return origin | {
        "source": str(origin["source"]),
        "options": {name: value for name, value in origin["options"].items() if name in known},
    }


def _early_dataset(
    fields: header.EarlyDataHeader,
    names: header.NamesHeader,
    model: BagClassifier,
    archive: Archive,
) -> Dataset:
    """Read formats 1 and 2, which stack each member over all bags."""
    count, n_classes = len(fields.bag_ids), len(names.classes)
    sizes = archive.integers("data/sizes", range(1, limits.MAX_INSTANCES + 1), count)
    total, cuts = int(sizes.sum()), np.cumsum(sizes)[:-1]
    membership = archive.array("data/membership", "b", count, n_classes)
    require(model.multilabel_ or (membership.sum(axis=1) == 1).all(), "a bag has not one label")
    data = Dataset(
        bags=np.split(archive.numbers("data/instances", total, len(names.features)), cuts),
        y=membership.astype(int) if model.multilabel_ else model.classes_[membership.argmax(1)],
        bag_ids=fields.bag_ids,
        class_names=names.classes,
        feature_names=names.features,
        groups=None if fields.groups is None else np.array(fields.groups),
        folds=None if fields.folds is None else np.array(fields.folds),
        notes=fields.notes,
        name=fields.name,
        instance_names=fields.instance_names,
        recipe=names.recipe,
    )
    require((data.membership == membership).all(), "its class names are not the model's")
    if "data/instance_truth.npy" in archive:
        truth = archive.array("data/instance_truth", "f", total, n_classes)
        data.instance_truth = np.split(truth.astype(float), cuts)
    if "data/coords.npy" in archive:
        data.coords = np.split(archive.numbers("data/coords", total, 2), cuts)
    return data
