"""Every way that labels, groups and splits reach bags. `layout` decides among them."""

from milcore.data.labels.classes import MissingLabels, OutcomeNeeded, encode_labels
from milcore.data.labels.folders import without_common_folders
from milcore.data.labels.instances import are_flags, labels_from_instances
from milcore.data.labels.splits import given_test_bags

__all__ = [
    "MissingLabels",
    "OutcomeNeeded",
    "are_flags",
    "encode_labels",
    "given_test_bags",
    "labels_from_instances",
    "without_common_folders",
]
