"""The Methods view: the comparison's verdict, table, figures and exports."""

import streamlit as st

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.cross_validation.trials import Sweep
from milcore.evaluation.cross_validation.verdict import verdict
from milcore.evaluation.folds import Procedure
from milcore.evaluation.methods import COMPARABLE, TunedMethod
from milcore.export.comparison import caption, to_latex
from milcore.export.script import to_script
from milcore.export.spreadsheet import to_csv
from milcore.library.tasks.trials import Trials
from milcore.ui import work
from milcore.ui.page_context import PageContext
from milcore.ui.views.compare import controls
from milcore.ui.views.compare.confusion import confusion
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.downloads import offer
from milcore.ui.widgets.result_table import score_table
from milcore.ui.widgets.text import md
from milcore.viz.comparison import differences_figure, roc_figure


def show(context: PageContext, procedure: Procedure, measure: str) -> None:
    models = controls.methods(context)
    if not models:
        st.info("Choose at least one method above.")
        return
    # Baselines stand last and are the quickest, so the table fills from the bottom.
    sweeps = [Sweep(model, {name: {}}) for name, model in reversed(models.items())]
    task = Trials(context.source, procedure, sweeps)
    (data, splits), note = task.prepared, "Results appear as they finish, and are kept."
    with st.container():
        trials = work.need(task, "Comparing", "Compare", note=note, live=True, patience=0.3)
        finished = trials or task.so_far()
        comparison = Comparison(data, procedure, splits, models, finished, context.data)
        if trials:
            text, caution = verdict(comparison, measure)
            (st.warning if caution else st.info)(md(text))
    score_table(comparison, measure)
    st.caption(md(caption(comparison, measure) + _optimism(context, comparison)))
    if comparison.finished and (trials or not work.is_under_way(task)):
        _exports(comparison, measure, context.source.earlier_cut)
        _figures(context, comparison, measure)
        confusion(context, comparison)


def _optimism(context: PageContext, comparison: Comparison) -> str:
    """Warn that settings chosen on these same bags give optimistic scores."""
    methods = [COMPARABLE[name] for name in comparison.models]
    untuned = any(m.kind != "baseline" and not isinstance(m, TunedMethod) for m in methods)
    picked = context.source.sample or context.settings.values != context.settings.usual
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
            offer(label, make, name)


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
        if (k := context.focus()) is None:
            k = choices.a_class(names, "class", "Class", range(len(names))) or 0
        figure = roc_figure(comparison, k)
        with place:
            if figure.data:
                chart(figure, "roc", about=about)
            else:
                st.caption("No fold tests bags both with and without this class, so it has no ROC.")
