"""A `Dataset` as two trees for `arrays`, and back.

`BagsTree` holds what was read from the source, for every bag, labelled or not. `LabelsTree` holds
the rest, which is all that another outcome changes. The name, marks and pictures are left to the
caller: the library lets the first two change, and a saved model reduces the pictures.

The field names below, and their order, are the stored format. A new field needs a default.
"""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict

from milcore.data.dataset import Dataset
from milcore.data.media.pictures import Pictures

Array = Annotated[np.ndarray, BeforeValidator(np.asarray)]
Name = Annotated[str | int | float, BeforeValidator(lambda v: getattr(v, "item", lambda: v)())]


class _Members(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", defer_build=True)

    @classmethod
    def tree_of(cls, data: Dataset) -> dict[str, Any]:
        return dict(cls(**{name: getattr(data, name) for name in cls.model_fields}))


class BagsTree(_Members):
    bags: list[Array]
    bag_ids: list[Name]
    instance_names: list[list[Name]] | None
    coords: list[Array] | None
    left_out: list[Array] | None
    texts: list[list[str]] | None = None
    times: list[Array] | None = None


class LabelsTree(_Members):
    y: Array | None
    class_names: list[Name]
    feature_names: list[Name]
    groups: Array | None
    folds: Array | None
    notes: list[str]
    instance_truth: list[Array] | None
    recipe: dict[str, Any]
    origin: dict[str, Any]
    outcomes: dict[str, dict[Name, str]]
    outcome: str | None
    left_out_names: list[Name]
    instance_labels: list[Array] | None
    metadata: dict[str, dict[Name, str]] = {}


def bags_tree(data: Dataset) -> dict[str, Any]:
    return BagsTree.tree_of(data.whole or data)


def labels_tree(data: Dataset) -> dict[str, Any]:
    tree: dict[str, Any] = {"data": LabelsTree.tree_of(data)}
    if data.whole is not None:
        tree |= {"whole": LabelsTree.tree_of(data.whole), "rows": data.rows}
    return tree


def dataset_of(
    bags: dict[str, Any], labels: dict[str, Any], name: str, pictures: Pictures | None
) -> Dataset:
    """Rebuild a data set from its two trees. `pictures` are those of every bag, labelled or not."""
    read: dict[str, Any] = dict(BagsTree(**bags)) | {"name": name, "pictures": pictures}
    own = dict(LabelsTree(**labels["data"]))
    if "whole" not in labels:
        return Dataset(**read, **own)
    whole = Dataset(**read, **dict(LabelsTree(**labels["whole"])))
    return replace(whole.subset(labels["rows"]), whole=whole, **own)
