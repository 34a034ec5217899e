"""A short Python script that repeats a comparison, or refuses if the data is not the same."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import stream_bags
from milcore.data.samples import sample_of
from milcore.errors import DataError
from milcore.evaluation.comparison import Comparison
from milcore.evaluation.groups import split_units
from milcore.evaluation.tuned import Tuned
from milcore.models.registry import OWN, method_of

_FOUND_AGAIN = ("feature_names", "medians")  # reading the same file gives these again
_IMPORTS = {
    "milcore": ("load_dataset", "load_sample"),
    "milcore.evaluation.comparison": ("compare",),
    "milcore.evaluation.folds": ("Procedure",),
    "milcore.evaluation.methods": ("make_method",),
    "milcore.evaluation.tuned": ("Tuned",),
    "milcore.export.comparison": ("to_text",),
    "milcore.export.script": ("verified",),
}


def to_script(comparison: Comparison, measure: str | None = None, cut: int = 0) -> str:
    """Write the script. Users' text enters it only through `repr`.

    `cut` is that of `load_sample`, if the data is a sample with earlier regions.
    """
    methods = [
        f"    {name!r}: {_literal(comparison.models[name])}," for name in comparison.finished
    ]
    fields = (f"{name}={_literal(v)}" for name, v in asdict(comparison.procedure).items())
    body = "\n".join(
        [
            *_loading_code(comparison.original or comparison.data, cut),
            "methods = {",
            *methods,
            "}",
            f"procedure = Procedure({', '.join(fields)})",
            "comparison = compare(data, methods, procedure)",
            f"print(to_text(comparison, {measure or comparison.measures[0]!r}))",
        ]
    )
    used = {
        module: [name for name in names if re.search(rf"\b{name}\(", body)]
        for module, names in _IMPORTS.items()
    }
    imports = [f"from {module} import {', '.join(ns)}" for module, ns in used.items() if ns]
    start = '"""Repeats a comparison made in MIL Explorer. Only the fit times will differ."""'
    return "\n".join([start, "", *imports, "", body, ""])


def verified(data: Dataset, expected: str, classes: Sequence[str]) -> Dataset:
    """Check that `data` has the `expected` fingerprint, and name its classes as they were compared.

    `classes` are in the order of their first bags, which renaming does not change.
    """
    if (found := fingerprint(data)) != expected:
        raise DataError(
            f"{data.name} is not the data that was compared: its fingerprint is {found}, not "
            f"{expected}. The file has changed, or its bags, labels, groups or features were "
            "changed after reading. Make the same changes above this check, or export the script "
            "from a new comparison."
        )
    order = _class_order(data)
    if [data.class_names[k] for k in order] == list(classes):
        return data
    if data.multilabel:
        return replace(data, class_names=list(classes))
    y = np.array(classes)[data.membership[:, order].argmax(axis=1)]
    return replace(data, y=y, class_names=sorted(classes), instance_truth=None, whole=None)


def fingerprint(data: Dataset) -> str:
    """Hash the bags' ids, values, labels, groups and folds, but not the names of the classes."""
    labels = data.membership[:, _class_order(data)].tolist()
    groups = None if data.groups is None else split_units(data).tolist()
    folds = None if data.folds is None else data.folds.astype(str).tolist()
    described = [list(map(str, data.bag_ids)), data.sizes.tolist(), labels, groups, folds]
    digest = sha256(json.dumps(described).encode())
    for bag in stream_bags(data.bags):
        digest.update(bag.tobytes())
    return digest.hexdigest()[:16]


def _class_order(data: Dataset) -> list[int]:
    """Order the classes by their first bags. The columns of multi-label data keep their order."""
    if data.multilabel:
        return list(range(len(data.class_names)))
    return np.argsort(data.membership.argmax(axis=0), kind="stable").tolist()


def _loading_code(data: Dataset, cut: int) -> list[str]:
    """Write the lines that read the data, check it, and mark it."""
    if sample_of(data):
        lines = [f"data = load_sample({data.origin['sample']!r}{f', cut={cut}' if cut else ''})"]
    else:
        options = data.recipe | data.origin.get("options", {})
        arguments = [_literal(data.origin.get("source", data.name))] + [
            f"{name}={_literal(value)}"
            for name, value in options.items()
            if value not in (None, {}) and name not in _FOUND_AGAIN
        ]
        lines = [
            "# Run this in the folder that holds the data, or change the path.",
            f"data = load_dataset({', '.join(arguments)})",
        ]
    if data.outcome is not None and len(data.outcomes) > 1:
        lines.append(f"data = data.with_outcome({data.outcome!r})")
    classes = _literal([data.class_names[k] for k in _class_order(data)])
    lines.append("# Stops unless the bags, labels, groups and folds are those that were compared.")
    lines.append(f"data = verified(data, {fingerprint(data)!r}, classes={classes})")
    if data.marks:
        lines += ["data = data.with_marks([", *(f"    {_literal(m)}," for m in data.marks), "])"]
    return lines


def _literal(value: Any) -> str:
    """Write a value as code that needs no NumPy or pathlib. Defaults may change, so are written."""
    if hasattr(value, "get_params"):
        arguments = [f"{name}={_literal(v)}" for name, v in value.get_params(deep=False).items()]
        if isinstance(value, Tuned):
            return f"Tuned({', '.join(arguments)})"
        if (method := method_of(value)) is OWN:
            raise DataError(f"A script cannot rebuild your own {type(value).__name__}.")
        return f"make_method({', '.join([repr(method.name), *arguments])})"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_literal(key)}: {_literal(v)}' for key, v in value.items())}}}"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    return repr(value.item() if isinstance(value, np.generic) else value)
