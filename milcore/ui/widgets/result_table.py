"""Tables of results: a finished sheet, and scores whose rows fill as their folds finish."""

from html import escape

import streamlit as st

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.intervals import with_interval
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.methods import title_of
from milcore.export.comparison import heading, readable, two_parts
from milcore.export.multi_dataset import TextTable
from milcore.ui.web import stylesheet
from milcore.ui.widgets.text import md


def show_sheet(sheet: TextTable) -> None:
    """Draw a table. What a cell has in brackets, such as an interval, is set small."""
    cells = sheet.cells
    head = "".join(f'<th scope="col">{escape(str(c))}</th>' for c in [cells.index.name, *cells])
    rows = []
    for title, row in cells.iterrows():
        line = f'<th scope="row">{escape(str(title))}</th>'
        for column, text in row.items():
            main, rest = two_parts(escape(text))
            main = f"<b>{main}</b>" if (title, column) in sheet.bold else main
            line += f"<td>{main} <small>{rest}</small></td>"
        rows.append(f"<tr>{line}</tr>")
    stylesheet("scores")
    st.html(
        f'<div class="scores stacked"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )
    st.caption(md(sheet.caption))


def score_table(comparison: Comparison, measure: str) -> None:
    frame = readable(comparison, measure)
    finished = dict(zip(comparison.finished, frame.to_dict("records"), strict=True))
    measures = {heading(comparison, each): each for each in comparison.measures}
    columns = list(frame.columns) or ["Method", *measures, "Fit (s)"]
    leaders = {column: comparison.best(each) for column, each in measures.items()}
    rows = []
    for name in comparison.models:
        if name in finished:
            cells = [_cell(finished[name][c], leaders.get(c) == name) for c in columns[1:]]
            kind = "best" if name == comparison.best(measure) else ""
        else:
            cells, kind = _so_far(comparison, name, len(columns) - 1), "partial"
        title = escape(title_of(name))
        rows.append(f'<tr class="{kind}"><th scope="row">{title}</th>{"".join(cells)}</tr>')
    lower = {column for column, each in measures.items() if MEASURES[each].sign < 0}
    head = "".join(f'<th scope="col">{c}{"&nbsp;↓" * (c in lower)}</th>' for c in columns)
    stylesheet("scores")
    st.html(
        f'<div class="scores {"stacked" * comparison.data.multilabel}"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _cell(text: str, bold: bool) -> str:
    mean, interval = two_parts(escape(text).replace("-", "−"))
    return f"<td>{f'<b>{mean}</b>' if bold else mean} <small>{interval}</small></td>"


def _so_far(comparison: Comparison, name: str, width: int) -> list[str]:
    count = len(comparison.by_method[name])
    means = [comparison.interval(name, each) for each in comparison.measures if count]
    cells = [_cell(two_parts(with_interval(mean))[0], False) for mean in means]
    folds = f"{count} of {len(comparison.splits)} folds"
    return [*cells, f'<td colspan="{width - len(cells)}"><small>{folds}</small></td>']
