"""Which columns are features: those of a trained model, or all that do not give the label away."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import spool_bags, stream_bags
from milcore.data.labels.classes import BagLabels
from milcore.data.labels.label_leaks import find_label_leaks
from milcore.data.options import Options
from milcore.data.wording import counted, listed
from milcore.errors import DataError


def numbered_features(count: int) -> list[str]:
    """Make names for features that a file does not name."""
    return [f"f{j}" for j in range(1, count + 1)]


def is_numbered(names: Sequence[str]) -> bool:
    """Tell whether these are numbered features, of which some may have been left out."""
    return all(name[:1] == "f" and name[1:].isdecimal() for name in names)


def with_features(data: Dataset, wanted: Sequence[str], spare: Sequence[str] = ()) -> Dataset:
    """Keep these features in this order: by name, or by position if either side has no names.

    `spare` names the columns that the training data had beside `wanted`.
    """
    names, wanted = data.feature_names, list(wanted)
    if names == wanted:
        return data
    position = {name.casefold(): j for j, name in enumerate(names)}
    position |= {name: j for j, name in enumerate(names)}
    found = [position.get(name, position.get(name.casefold(), -1)) for name in wanted]
    absent = [name for name, j in zip(wanted, found, strict=True) if j < 0]
    numbered = names == numbered_features(len(names))
    # Numbered features that differ in count are other features, though the first names agree.
    if not absent and (
        not numbered or set(names) <= {*wanted, *spare} or len(names) == len(wanted)
    ):
        bags = spool_bags(bag[:, found] for bag in stream_bags(data.bags))
        return replace(data, bags=bags, feature_names=wanted)
    unnamed = (numbered or is_numbered(wanted)) and len(absent) == len(names)
    if len(names) == len(wanted) and (unnamed or (numbered and is_numbered(wanted) and spare)):
        note = f"Matched the features of {data.name} by position, as they could not be by name."
        return replace(data, feature_names=wanted, notes=[*data.notes, note])
    raise DataError(
        f"{data.name} has {counted(len(names), 'feature')} where {len(wanted):,} are expected"
        f"{f', and lacks {listed(absent)}' if absent else ''}. Give it the same feature columns "
        "as the training data."
    )


def apply_feature_roles(data: Dataset, options: Options) -> Dataset:
    """Leave out the features that were given another role, and keep those that describe bags."""
    roles = {name: options.columns.get(name, "feature") for name in data.feature_names}
    roles = {name: role for name, role in roles.items() if role != "feature"}
    if not roles or options.feature_names is not None:
        return data
    constant, texts = data.bag_columns(), {}
    for name in (name for name, role in roles.items() if role != "ignore"):
        if name not in constant or roles[name] not in ("label", "group", "fold"):
            raise DataError(
                f"In {data.name}, {name} cannot have the role {roles[name]!r}. A feature can be "
                "ignored or, if it is the same throughout each bag, be the label, group or fold."
            )
        texts[name] = {b: f"{v:.15g}" for b, v in zip(data.bag_ids, constant[name], strict=True)}
    return replace(data, metadata=data.metadata | texts).without_features(list(roles), "asked")


def select_features(data: Dataset, labels: BagLabels | None, options: Options) -> Dataset:
    """Keep the features that were asked for or, for training, those that are not the answer."""
    if data.described:
        return data
    wanted, roles = options.feature_names, data.recipe.get("columns", {}) | options.columns
    if wanted is None:
        kept = [name for name, role in roles.items() if role == "feature"]
        return _without_label_copies(data, labels, kept) if labels and options.training else data
    if labels and is_numbered(data.feature_names) and len(data.feature_names) > len(wanted):
        data = _without_label_copies(data, labels, wanted)
    return with_features(data, wanted, list(roles))


def _without_label_copies(data: Dataset, labels: BagLabels, kept: Sequence[str]) -> Dataset:
    """Leave out what gives the label away. Labels of instances become the true instances."""
    rows, y, _, member = labels.encoded(data.bag_ids)
    member, multilabel = member[rows], y.ndim == 2
    names, bags = data.feature_names, [data.bags[i] for i in rows]
    # Without a header, nothing marks where the leading ids and labels end.
    headerless = "column 1" in data.recipe.get("columns", {})
    copies = find_label_leaks(bags, member, multilabel, suspects=[0, len(names) - 1] * headerless)
    copies = [copy for copy in copies if names[copy.column] not in kept]
    # Files without names for their features often end each row with its label.
    last = len(names) - 1 if is_numbered(names) and max(map(len, bags)) > 1 else -1
    sure = [copy for copy in copies if copy.sure or copy.column == last]
    if len(sure) == len(names):
        sure = []
    if doubtful := [names[copy.column] for copy in copies if copy not in sure]:
        note = (
            f"Feature {listed(doubtful)} equals the bag label, so scores may be too good to be "
            "true. Unless it is a real measurement, give it the role 'ignore'."
        )
        data = replace(data, notes=[*data.notes, note])
    marking = [copy for copy in sure if copy.witness is not None]
    if len(marking) == 1 and data.instance_labels is None and data.instance_truth is None:
        j, _, witness = marking[0]
        flags = [np.where(bag[:, j] == witness, "1", "0") for bag in stream_bags(data.bags)]
        data = data if multilabel else replace(data, instance_labels=flags)
    for reason, some in (
        ("a copy of the label", [copy for copy in sure if copy not in marking]),
        ("the label of each instance", marking),
    ):
        data = data.without_features([names[copy.column] for copy in some], reason)
    return data
