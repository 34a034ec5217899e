"""Tables of scores, of instances, and of the columns that could be the outcome."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from milcore.data.dataset import Dataset
from milcore.data.labels.classes import LabelCandidate
from milcore.data.wording import listed
from milcore.evaluation.comparison import Comparison
from milcore.evaluation.intervals import with_interval
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.methods import title_of
from milcore.export.comparison import formatted_table, heading, split_interval
from milcore.export.multi_dataset import TextTable
from milcore.ui.web import stylesheet
from milcore.ui.widgets.text import md


def show_text_table(sheet: TextTable) -> None:
    """Draw a table. What a cell has in brackets, such as an interval, is set small."""
    rows = [
        _row(str(title), (_cell(text, (title, c) in sheet.bold) for c, text in row.items()))
        for title, row in sheet.cells.iterrows()
    ]
    _table((escape(str(c)) for c in [sheet.cells.index.name, *sheet.cells]), rows, stacked=True)
    st.caption(md(sheet.caption))


def score_table(comparison: Comparison, measure: str) -> None:
    """Draw each method's scores. A row fills as its folds finish."""
    frame = formatted_table(comparison, measure)
    finished = dict(zip(comparison.finished, frame.to_dict("records"), strict=True))
    measures = {heading(comparison, each): each for each in comparison.measures}
    columns = list(frame.columns) or ["Method", *measures, "Fit (s)"]
    leaders = {column: comparison.best(each) for column, each in measures.items()}
    rows = []
    for name in comparison.models:
        if name in finished:
            texts = {c: finished[name][c].replace("-", "−") for c in columns[1:]}
            cells = [_cell(text, leaders.get(c) == name) for c, text in texts.items()]
            kind = "best" if name == comparison.best(measure) else ""
        else:
            cells, kind = _so_far(comparison, name, len(columns) - 1), "partial"
        rows.append(_row(title_of(name), cells, kind))
    lower = {column for column, each in measures.items() if MEASURES[each].sign < 0}
    _table((c + "&nbsp;↓" * (c in lower) for c in columns), rows, comparison.data.multilabel)


def _table(headings: Iterable[str], rows: list[str], stacked: bool) -> None:
    """Draw rows of HTML. If `stacked`, each interval stands below its mean."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    stylesheet("scores")
    st.html(
        f'<div class="scores {"stacked" * stacked}"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _row(title: str, cells: Iterable[str], kind: str = "") -> str:
    return f'<tr class="{kind}"><th scope="row">{escape(title)}</th>{"".join(cells)}</tr>'


def _cell(text: str, bold: bool) -> str:
    mean, interval = split_interval(escape(text))
    return f"<td>{f'<b>{mean}</b>' if bold else mean} <small>{interval}</small></td>"


def _so_far(comparison: Comparison, name: str, width: int) -> list[str]:
    count = len(comparison.by_method[name])
    means = [comparison.interval(name, each) for each in comparison.measures if count]
    cells = [
        _cell(split_interval(with_interval(mean))[0].replace("-", "−"), False) for mean in means
    ]
    folds = f"{count} of {len(comparison.splits)} folds"
    return [*cells, f'<td colspan="{width - len(cells)}"><small>{folds}</small></td>']


def instance_table(
    about: Mapping[str, Any], data: Dataset, pairs: Sequence[tuple[int, int]], most: int
) -> pd.DataFrame:
    """Tabulate the columns `about`, then the first `most` features of each (bag, instance)."""
    names = [f"{name} (feature)" if name in about else name for name in data.feature_names[:most]]
    features = pd.DataFrame([data.bags[i][j, :most] for i, j in pairs], columns=names)
    features = features.astype(np.result_type(data.bags[0], np.float32))  # not half precision
    return pd.concat([pd.DataFrame(about), features], axis=1)


def class_sizes(column: LabelCandidate) -> str:
    return listed((f"{name}: {count:,}" for name, count in column.counts.items()), 6)


def candidates_table(candidates: Sequence[LabelCandidate]) -> None:
    """List columns that could be the outcome, with the classes that each would give."""
    rows = [(one.name, class_sizes(one), one.blanks) for one in candidates]
    table = pd.DataFrame(rows, columns=["Column", "Bags per class", "Blank"])
    st.dataframe(table, hide_index=True, height="content" if len(rows) < 8 else 270)
