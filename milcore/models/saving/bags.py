"""The data set that a model was trained on, as header fields and arrays, and back."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.limits import MAX_INSTANCES
from milcore.models.m3i import M3I
from milcore.models.registry import Model
from milcore.models.saving import header
from milcore.models.saving.archive import Archive, Members, require
from milcore.models.saving.pictures import read_pictures, write_pictures


def write_bags(data: Dataset, seconds: float, members: Members) -> header.Data:
    members |= {"data/sizes": data.sizes, "data/membership": data.membership}
    members["data/instances"] = _floats(data.bags)
    if data.instance_truth is not None:
        members["data/instance_truth"] = _floats(data.instance_truth).astype(np.float32)
    if data.coords is not None:
        members["data/coords"] = _floats(data.coords)
    pictures = data.pictures
    return header.Data(
        name=data.name,
        notes=data.notes,
        bag_ids=data.bag_ids,
        instance_names=data.instance_names,
        groups=None if data.groups is None else data.groups.tolist(),
        folds=None if data.folds is None else data.folds.tolist(),
        pictures=None if pictures is None else write_pictures(pictures, len(data), members),
        seconds=seconds,
    )


def read_bags(fields: header.Data, names: header.Names, model: Model, archive: Archive) -> Dataset:
    count, n_classes = len(fields.bag_ids), len(names.classes)
    sizes = archive.integers("data/sizes", range(1, MAX_INSTANCES + 1), count)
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
        recipe=names.recipe.model_dump(exclude_none=True),
    )
    require((data.membership == membership).all(), "its class names are not the model's")
    for column in (fields.groups, fields.folds):
        require(column is None or len(column) == count, "its groups or folds do not fit its bags")
    if fields.instance_names is not None:
        require(list(map(len, fields.instance_names)) == sizes.tolist(), "instance names are amiss")
    if "data/instance_truth.npy" in archive:
        truth = archive.array("data/instance_truth", "f", total, n_classes)
        data.instance_truth = np.split(truth.astype(float), cuts)
    if "data/coords.npy" in archive:
        data.coords = np.split(archive.numbers("data/coords", total, 2), cuts)
    if fields.pictures:
        data.pictures = read_pictures(fields.pictures, sizes.tolist(), archive)
    return data


def was_trained_on(model: Model, data: Dataset, train: np.ndarray) -> bool:
    """Whether the model's references to training instances lead to bags of their class."""
    sizes, membership = data.sizes[train], data.membership[train]
    if isinstance(model, M3I):
        return np.array_equal(model.bag_sizes_, sizes) and all(
            np.array_equal(np.unique(pooled.bag), np.flatnonzero(has))
            for pooled, has in zip(model.super_bags_, membership.T, strict=True)
        )
    labels = model.classes_.tolist()
    return all(
        np.array_equal(found.bag, np.repeat(range(len(sizes)), sizes * membership[:, k]))
        and (found.instance < sizes[found.bag]).all()
        for k, found in ((labels.index(label), s) for label, s in model.concept_sets_.items())
    )


def _floats(arrays: list[np.ndarray]) -> np.ndarray:
    stacked = np.concatenate(arrays)
    return stacked if stacked.dtype == np.float32 else stacked.astype(float, copy=False)
