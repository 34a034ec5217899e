"""A small table of results, with its caption."""

from html import escape

import streamlit as st

from milcore.export.comparison import two_parts
from milcore.export.multi_dataset import TextTable
from milcore.ui.web import stylesheet
from milcore.ui.widgets.text import md


def show_sheet(sheet: TextTable) -> None:
    """What a cell has in brackets, such as an interval, is set small below the rest."""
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
