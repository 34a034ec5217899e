"""One method's confusion matrix, whose cells open their bags in Inspect."""

import numpy as np
import streamlit as st

from milcore.data.wording import counted, listed
from milcore.evaluation.comparison import Comparison
from milcore.evaluation.methods import COMPARABLE, title_of
from milcore.export.comparison import caption
from milcore.ui.page_context import PageContext
from milcore.ui.session import inspecting, leave
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import selectable_chart
from milcore.ui.widgets.text import md
from milcore.viz.cells import confusion_columns, confusion_figure

_MOST_LISTED = 500  # bags in an address
_MOST_BESIDE = 10  # a matrix with more columns takes the page's whole width


def confusion(context: PageContext, comparison: Comparison) -> None:
    st.subheader("Which bags go wrong", anchor=False)
    data, columns = comparison.data, confusion_columns(comparison)
    wide = len(columns) > _MOST_BESIDE
    side, main = (st.container(), st.container()) if wide else st.columns([3, 2])[::-1]
    with side, st.container(horizontal=wide, vertical_alignment="bottom" if wide else "top"):
        name = choices.listed(
            "mistakes", "Mistakes of", {n: title_of(n) for n in comparison.finished}
        )
        cells = comparison.confusion(name)
        filled = [(i, j) for i, row in enumerate(cells) for j, bags in enumerate(row) if len(bags)]

        def order(cell: tuple[int, int]) -> tuple[bool, int]:
            right = cell[1] in (0, 3) if data.multilabel else cell[0] == cell[1]
            return right, -len(cells[cell[0]][cell[1]])

        def described(cell: tuple[int, int]) -> str:
            (i, j), joint = cell, ": " if data.multilabel else ", predicted as "
            return f"{data.class_names[i]}{joint}{columns[j]} ({counted(len(cells[i][j]), 'bag')})"

        chosen = st.selectbox("Cell", sorted(filled, key=order), format_func=described)
        opened = [chosen] if st.button("Open in Inspect") else []
    with side:
        st.caption(
            "Click a cell to open its bags. Each bag counts once, as predicted by the fold that "
            "held it out in the first repeat. Inspect shows the real labels and the sidebar's "
            "model, which may have trained on that bag."
        )
        never = np.array(data.class_names)[~comparison.predicted(name).any(axis=0)]
        if len(never) and name != "majority":
            st.warning(md(f"{title_of(name)} never predicts {listed(never)}."))
    with main:
        clicked = selectable_chart(
            confusion_figure(comparison, name), "confusion", about=caption(comparison)
        )
    picked = [divmod(point, len(columns)) for _, point in clicked]
    if shuffled := comparison.procedure.shuffled:  # Inspect knows nothing of the shuffled labels
        i, j = (picked or [chosen])[0]
        with side:
            st.markdown(f"**{md(described((i, j)))}**")
            _shuffled_bags(context, comparison, name, cells[i][j])
    for i, j in opened if shuffled else opened or picked:
        if ids := [data.bag_ids[bag] for bag in cells[i][j][:_MOST_LISTED]]:
            places = ",".join(str(context.data.bag_ids.index(bag_id)) for bag_id in ids)
            label = None if shuffled else data.class_names[i]
            there = inspecting(ids[0], None, label, among=places)
            method = COMPARABLE[name]
            leave(there if method.kind == "baseline" else there.but(method=method.family or name))


def _shuffled_bags(
    context: PageContext, comparison: Comparison, name: str, bags: np.ndarray
) -> None:
    """List a cell's bags with the label that each was given, its prediction and its real label."""
    ids = [comparison.data.bag_ids[i] for i in bags]
    position = {bag: i for i, bag in enumerate(context.data.bag_ids)}
    labels = {
        "Shuffled label": comparison.data.membership[bags],
        "Predicted": comparison.predicted(name)[bags],
        "Real label": context.data.membership[[position[bag] for bag in ids]],
    }
    names = np.array(comparison.data.class_names)
    columns = {title: [", ".join(names[row]) for row in rows] for title, rows in labels.items()}
    st.dataframe({"Bag": ids, **columns}, hide_index=True, height=210)
