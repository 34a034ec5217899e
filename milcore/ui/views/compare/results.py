"""The Methods view: the comparison's verdict, table, figures, exports and mistakes."""

import numpy as np
import streamlit as st

from milcore.data.wording import counted, listed
from milcore.evaluation.comparison import Comparison
from milcore.evaluation.cross_validation.trials import Sweep
from milcore.evaluation.cross_validation.verdict import verdict
from milcore.evaluation.folds import Procedure
from milcore.evaluation.methods import COMPARABLE, TunedMethod, title_of
from milcore.export.comparison import caption, to_latex
from milcore.export.script import to_script
from milcore.export.spreadsheet import to_csv
from milcore.library.tasks.trials import Trials
from milcore.ui import work
from milcore.ui.page_context import PageContext
from milcore.ui.session import inspect_address, navigate_now, session
from milcore.ui.views.compare import controls
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import chart, selectable_chart
from milcore.ui.widgets.downloads import download_button
from milcore.ui.widgets.tables import score_table
from milcore.ui.widgets.text import md
from milcore.viz.comparison import (
    confusion_columns,
    confusion_figure,
    differences_figure,
    roc_figure,
)

_MOST_LISTED = 500  # bags in an address
_MOST_BESIDE = 10  # a matrix with more columns takes the page's whole width


def show(context: PageContext, procedure: Procedure, measure: str) -> None:
    models = controls.methods(context)
    if not models:
        st.info("Choose at least one method above.")
        return
    # Baselines stand last and are the quickest, so the table fills from the bottom.
    sweeps = [Sweep(model, {name: {}}) for name, model in reversed(models.items())]
    task = Trials(context.source, procedure, sweeps)
    data, splits = task.prepared
    with st.container():
        trials = work.require_live(task, "Comparing", "Compare")
        finished = trials or task.so_far()
        comparison = Comparison(data, procedure, splits, models, finished, context.data)
        if trials:
            text, caution = verdict(comparison, measure)
            (st.warning if caution else st.info)(md(text))
    score_table(comparison, measure)
    st.caption(md(caption(comparison, measure) + _optimism(context, comparison)))
    if comparison.finished and (trials or not session().watches(task.identity)):
        _exports(comparison, measure, context.source.earlier_cut)
        _figures(context, comparison, measure)
        _confusion(context, comparison)


def _optimism(context: PageContext, comparison: Comparison) -> str:
    """Warn that settings chosen on these same bags give optimistic scores."""
    methods = [COMPARABLE[name] for name in comparison.models]
    untuned = any(m.kind != "baseline" and not isinstance(m, TunedMethod) for m in methods)
    picked = context.source.sample or context.settings.values != context.settings.defaults
    if comparison.procedure.shuffled or not (untuned and picked):
        return ""
    return (
        " The sidebar's settings may have been picked on these same bags, which flatters the rows "
        "that use them. A Tuned row picks its own inside each fold."
    )


def _exports(comparison: Comparison, measure: str, cut: int) -> None:
    files = {
        "Table as CSV": ("comparison.csv", lambda: to_csv(comparison.table(measure))),
        "Table as LaTeX": ("comparison.tex", lambda: to_latex(comparison, measure)),
        "Scores per fold": ("folds.csv", lambda: to_csv(comparison.fold_scores())),
        "Python script": ("reproduce.py", lambda: to_script(comparison, measure, cut)),
    }
    with st.container(horizontal=True):
        for label, (name, make) in files.items():
            download_button(label, make, name)


def _figures(context: PageContext, comparison: Comparison, measure: str) -> None:
    left, right = st.columns(2)
    best, about = comparison.best(measure), caption(comparison)
    with left:
        if len(comparison.splits) == 1:
            st.caption(
                "Paired differences need several folds. To cross-validate, open Procedure and turn "
                "off the data's own split."
            )
        elif best and len(comparison.finished) > 1:
            chart(differences_figure(comparison, measure, best), "differences", about=about)
            st.caption(
                "Where a bar crosses the dotted line, these folds cannot tell the two apart."
            )
        else:
            st.caption("Paired differences need two finished methods.")
    with right:
        place = st.container()
        names = comparison.data.class_names
        if (k := context.focus_class()) is None:
            k = choices.pick_class(names, "class", "Class", range(len(names))) or 0
        figure = roc_figure(comparison, k)
        with place:
            if figure.data:
                chart(figure, "roc", about=about)
            else:
                st.caption("No fold tests bags both with and without this class, so it has no ROC.")


def _confusion(context: PageContext, comparison: Comparison) -> None:
    """Show one method's confusion matrix, whose cells open their bags in Inspect."""
    st.subheader("Which bags go wrong", anchor=False)
    data, columns = comparison.data, confusion_columns(comparison)
    wide = len(columns) > _MOST_BESIDE
    side, main = (st.container(), st.container()) if wide else st.columns([3, 2])[::-1]
    with side, st.container(horizontal=wide, vertical_alignment="bottom" if wide else "top"):
        titles = {name: title_of(name) for name in comparison.finished}
        name = choices.selectbox("mistakes", "Mistakes of", titles)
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
        figure = confusion_figure(comparison, name)
        clicked = selectable_chart(figure, "confusion", about=caption(comparison))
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
            there = inspect_address(ids[0], None, label, among=places)
            method = COMPARABLE[name]
            navigate_now(
                there if method.kind == "baseline" else there.but(method=method.family or name)
            )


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
