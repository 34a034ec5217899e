"""Scaling: from the features as given to the coordinates in which instances are compared.

`scaler.BagScaler` fits and applies the steps of `steps`. Three modules choose their values:
`moments` the centres and spreads, `extremes` what is exempt from clipping, and `projection` the
principal components.
"""

from milcore.models.scaling.projection import working_features
from milcore.models.scaling.scaler import BagScaler

__all__ = ["BagScaler", "working_features"]
