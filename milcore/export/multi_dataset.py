"""The same methods on several data sets, as a table with a column for each data set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.intervals import Interval, with_interval
from milcore.evaluation.measures import measure_title
from milcore.evaluation.methods import title_of
from milcore.evaluation.reporting import describe_marks
from milcore.export.comparison import latex_table, split_interval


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


def dataset_table(scores: Mapping[str, list[dict[str, Any]]]) -> pd.DataFrame:
    """Tabulate each data set and method, from each data set's `scores_of` by its title."""
    rows = [{"data": title} | record for title, records in scores.items() for record in records]
    return pd.DataFrame(rows)


class TextTable(NamedTuple):
    """Cells of text under row and column titles, the (row, column) of the bold ones, a caption."""

    cells: pd.DataFrame
    bold: set[tuple[str, str]]
    caption: str

    def to_latex(self) -> str:
        best = {
            column: split_interval(str(self.cells.loc[row, column]))[0] for row, column in self.bold
        }
        return latex_table(self.cells, best, self.caption)


def text_table(scores: pd.DataFrame) -> TextTable:
    """Format the result of `dataset_table`. The caption gives the procedure and every setting."""
    if scores.empty:
        return TextTable(pd.DataFrame(), set(), "")
    several = scores["measure"].nunique() > 1
    cells: dict[str, dict[str, str]] = {}
    bold = set()
    for row in scores.to_dict("records"):
        column = f"{row['data']} ({row['measure']})" if several else row["data"]
        found = Interval(row["mean"], row["low"], row["high"], 0)
        cells.setdefault(column, {})[title := title_of(row["method"])] = with_interval(found)
        if row["best"]:
            bold.add((title, column))
    caption = "Means" if several else scores["measure"].iloc[0]
    caption += ", with 95% intervals; the best of each column is bold. "
    caption += " ".join(
        f"{text[0].upper()}{text[1:]}." for text in _alike(scores, "procedure", "data")
    )
    for method, rows in scores[scores["settings"] != ""].groupby("method", sort=False):
        caption += f" {title_of(str(method))}: {'; '.join(_alike(rows, 'settings', 'data'))}."
    return TextTable(pd.DataFrame(cells).fillna("").rename_axis("Method"), bold, caption)


def _alike(rows: pd.DataFrame, column: str, where: str) -> list[str]:
    """List the column's distinct texts, each with the rows' `where` unless all agree."""
    places = rows.groupby(column, sort=False)[where].unique()
    if len(places) == 1:
        return [str(places.index[0])]
    return [f"{text} ({', '.join(names)})" for text, names in places.items()]
