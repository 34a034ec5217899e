"""The table of scores, in which a method's row fills as its folds finish."""

from html import escape

import streamlit as st

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.intervals import with_interval
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.methods import title_of
from milcore.export.comparison import heading, readable, two_parts
from milcore.ui.web import stylesheet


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
