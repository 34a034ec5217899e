"""Every way that labels, groups and splits reach bags. `layout` decides among them."""

from milcore.data.labels.classes import MissingLabels, OutcomeNeeded
from milcore.data.labels.splits import given_test_bags

__all__ = ["MissingLabels", "OutcomeNeeded", "given_test_bags"]
