"""Every way that labels, groups and splits reach bags. Start reading at `layout.decide_layout`."""

from milcore.data.labels.classes import MissingLabels, OutcomeNeeded
from milcore.data.labels.names import given_test_bags

__all__ = ["MissingLabels", "OutcomeNeeded", "given_test_bags"]
