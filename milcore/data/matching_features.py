"""Give new data the features that a model was trained on."""

from collections.abc import Sequence
from dataclasses import replace

from milcore.data.dataset import Dataset
from milcore.data.tables.names import numbered_features
from milcore.data.wording import counted, listed
from milcore.errors import DataError


def with_features(data: Dataset, wanted: Sequence[str]) -> Dataset:
    """`data` with these features in this order: by name, or by position if a side has no names."""
    names, wanted = data.feature_names, list(wanted)
    if names == wanted:
        return data
    position = {name.casefold(): j for j, name in enumerate(names)}
    position |= {name: j for j, name in enumerate(names)}
    found = [position.get(name, position.get(name.casefold(), -1)) for name in wanted]
    absent = [name for name, j in zip(wanted, found, strict=True) if j < 0]
    # Numbered features that differ in count are other features, though the first names agree.
    if not absent and (len(names) == len(wanted) or names != numbered_features(len(names))):
        return replace(data, bags=[bag[:, found] for bag in data.bags], feature_names=wanted)
    unnamed = numbered_features(len(names)) in (names, wanted)
    if unnamed and len(absent) == len(names) == len(wanted):
        note = f"Matched the features of {data.name} by position, as they could not be by name."
        return replace(data, feature_names=wanted, notes=[*data.notes, note])
    raise DataError(
        f"{data.name} has {counted(len(names), 'feature')} where {len(wanted):,} are expected"
        f"{f', and lacks {listed(absent)}' if absent else ''}. Give it the same feature columns "
        "as the training data."
    )
