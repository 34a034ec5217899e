"""Scaling: from the features as given to the coordinates in which instances are compared."""

from milcore.models.scaling.projection import working_features

__all__ = ["working_features"]
