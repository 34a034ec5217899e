"""Gather the arrays that a file holds into bags, and those into a `Dataset`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.features import numbered_features
from milcore.data.labels.classes import are_flags, labels_from_instances
from milcore.data.wording import counted, listed
from milcore.errors import DataError


def as_texts(values: np.ndarray) -> np.ndarray:
    """Return ids or labels as text, with whole numbers written without a decimal point."""
    if values.dtype.kind == "b" or (values.dtype.kind == "f" and is_whole(values)):
        values = values.astype(np.int64)
    return np.strings.strip(values.astype(str))


def text_array(texts: list[str], budget: limits.Budget) -> np.ndarray:
    """Make an array of texts, if there is room for each to be as wide as the longest."""
    budget.array((len(texts),), 4 * max(map(len, texts), default=0))
    return np.array(texts, dtype=str)


def to_dense(
    matrix: Any, budget: limits.Budget, wanted: Sequence[str] | None, first: int = 1
) -> tuple[np.ndarray, list[str], list[str]]:
    """Return a dense or sparse matrix's values, their names from `f<first>` on, and notes.

    A sparse one gets the `wanted` columns. Otherwise it loses its empty ones if they do not fit.
    """
    count, width = matrix.shape
    if isinstance(matrix, np.ndarray):
        limits.check_cells(count, width, budget.where)
        return matrix, numbered_features(width), []
    cells, notes = matrix.tocoo(), []
    used = np.unique(cells.col)
    if wanted and all(re.fullmatch(r"f\d{1,9}", name) for name in wanted):
        columns = np.unique([int(name[1:]) - first for name in wanted])
        if spare := len(np.setdiff1d(used, columns)):
            notes.append(f"Ignored {counted(spare, 'feature')} beyond those asked for.")
    elif width <= limits.MAX_FEATURES and budget.allows(matrix.shape):
        columns = np.arange(width)
    else:
        columns = used
        notes.append(f"Left out {counted(width - len(used), 'feature')} that no instance has.")
    limits.check_cells(count, len(columns), budget.where)
    budget.array((count, len(columns)), 8)
    values, kept = np.zeros((count, len(columns))), np.isin(cells.col, columns)
    values[cells.row[kept], np.searchsorted(columns, cells.col[kept])] = cells.data[kept]
    return values, [f"f{column + first}" for column in columns.tolist()], notes


def is_whole(values: np.ndarray) -> bool:
    return bool(((np.abs(values) < 2**53) & (values == np.round(values))).all())


def from_bags(
    name: str,
    bags: list[np.ndarray],
    labels: np.ndarray | Sequence[Any] | None,
    ids: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
) -> Dataset:
    """Make a data set. `labels` has a value per bag, or a row with classes marked above 0.

    `classes` names the columns of such rows, or the values of labels that count from 0 or 1.
    A bag's labels may also be a list of class names.
    """
    if len({bag.shape[1:] for bag in bags}) != 1 or bags[0].ndim != 2:
        raise DataError(f"{name} needs bags with a row per instance, and equal features.")
    if labels is not None and not isinstance(labels, np.ndarray):
        if any(isinstance(own, list) and own and isinstance(own[0], str) for own in labels):
            labels = [";".join(own) or ";" for own in labels]
        labels = np.array(labels)
    y, class_names, notes = None, [], []
    if labels is not None and labels.ndim == 2:
        y = np.where(np.isnan(labels), np.nan, labels > 0)
        named = classes is not None and len(set(classes)) == len(classes) == y.shape[1]
        class_names = list(classes or ()) if named else [str(k + 1) for k in range(y.shape[1])]
    elif labels is not None:
        y = as_texts(labels)
        if classes and all(re.fullmatch(r"\d{1,9}", text) for text in set(y.tolist())):
            numbers = y.astype(int)
            base = int(numbers.max() == len(classes))
            if numbers.min() >= base and numbers.max() <= len(classes):
                y = np.array(classes)[numbers - base]
                notes.append(f"Label numbers became class names, with {base} as {classes[0]}.")
    return Dataset(
        bags=[bag if bag.dtype == np.float32 else bag.astype(float, copy=False) for bag in bags],
        y=y,
        bag_ids=[str(i + 1) for i in range(len(bags))] if ids is None else list(map(str, ids)),
        class_names=class_names,
        feature_names=numbered_features(bags[0].shape[1]),
        name=name,
        notes=notes,
    )


def from_instances(
    name: str,
    values: np.ndarray,
    ids: np.ndarray,
    labels: np.ndarray | None,
    classes: Sequence[str] | None = None,
) -> Dataset:
    """Make a data set from the rows of `values`, each with its entry in `ids` and `labels`."""
    distinct, codes = factorize(as_texts(ids))
    bags, bag_ids = split_by(codes, values), distinct.tolist()
    if labels is None:
        return from_bags(name, bags, None, bag_ids)
    if labels.ndim == 2:
        rows = np.array([bag.max(axis=0) for bag in split_by(codes, labels)])
        return from_bags(name, bags, rows, bag_ids, classes)
    texts = as_texts(labels)
    marks = split_by(codes, texts)
    mixed = next((i for i, bag in enumerate(marks) if (bag != bag[0]).any()), None)
    if mixed is None:
        return from_bags(name, bags, np.array([bag[0] for bag in marks]), bag_ids, classes)
    if not are_flags(np.unique(texts)):
        raise DataError(
            f"{name}: bag {bag_ids[mixed]} has the labels {listed(np.unique(marks[mixed]))}. "
            "Give its instances one label, or label instances with 1 for positive and 0 or -1."
        )
    data = from_bags(name, bags, labels_from_instances(marks), bag_ids)
    data.instance_labels = marks
    data.notes.append("Instances have labels of their own; a bag is positive if any of them is.")
    return data


def factorize(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct ids in the order first met, and each row's position among them."""
    distinct, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order], np.argsort(order)[inverse]


def split_by(codes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Split rows into those whose code is 0, those whose code is 1, and so on, in order."""
    if (np.diff(codes) < 0).any():
        rows = rows[np.argsort(codes, kind="stable")]
    return np.split(rows, np.cumsum(np.bincount(codes))[:-1])


def text_per_bag(texts: np.ndarray, ids: np.ndarray, codes: np.ndarray) -> dict[str, str] | None:
    """Return each bag's text, if its instances agree. `ids` and `codes` are `factorize`'s."""
    firsts = texts[np.unique(codes, return_index=True)[1]]
    if (texts != firsts[codes]).any():
        return None
    return dict(zip(as_texts(ids).tolist(), firsts.tolist(), strict=True))
