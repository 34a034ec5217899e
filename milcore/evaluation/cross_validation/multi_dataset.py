"""The same methods on several data sets, as one table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.measures import measure_title
from milcore.evaluation.reporting import describe_marks


def scores_of(comparison: Comparison, measure: str) -> list[dict[str, Any]]:
    """List a record per finished method. Data without this measure gives its first one."""
    measure = measure if measure in comparison.measures else comparison.measures[0]
    shared = {
        "measure": measure_title(measure, comparison.data.multilabel),
        "procedure": comparison.description,
    }
    leader, records = comparison.best(measure), []
    for name in comparison.finished:
        mean, low, high, _ = comparison.interval(name, measure)
        best = leader is not None and mean == comparison.interval(leader, measure).mean
        record = {"method": name, "mean": mean, "low": low, "high": high, "best": best}
        settings = comparison.settings(name), describe_marks(comparison.data.marks)
        records.append(record | shared | {"settings": ", ".join(filter(None, settings))})
    return records


def across(scores: Mapping[str, list[dict[str, Any]]]) -> pd.DataFrame:
    """Tabulate each data set and method, from each data set's `scores_of` by its title."""
    rows = [{"data": title} | record for title, records in scores.items() for record in records]
    return pd.DataFrame(rows)
