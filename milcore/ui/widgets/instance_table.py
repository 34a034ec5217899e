"""Instances as the rows of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from milcore.data.dataset import Dataset


def with_features(
    about: Mapping[str, Any], data: Dataset, pairs: Sequence[tuple[int, int]], most: int
) -> pd.DataFrame:
    """Tabulate the columns `about`, then the first `most` features of each (bag, instance)."""
    names = [f"{name} (feature)" if name in about else name for name in data.feature_names[:most]]
    features = pd.DataFrame([data.bags[i][j, :most] for i, j in pairs], columns=names)
    features = features.astype(np.result_type(data.bags[0], np.float32))  # not half precision
    return pd.concat([pd.DataFrame(about), features], axis=1)
