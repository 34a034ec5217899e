"""The Tune view: a grid of scores whose cells set the sidebar."""

import numpy as np
import streamlit as st

from milcore.evaluation.folds import Procedure
from milcore.evaluation.holdout import has_own_split
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.tuning import Cell, Search, cells, grid_sweep
from milcore.export.spreadsheet import to_csv
from milcore.library.tasks.trials import Trials
from milcore.ui import work
from milcore.ui.page_context import PageContext
from milcore.ui.session import session
from milcore.ui.settings import url_text
from milcore.ui.views.compare import controls
from milcore.ui.widgets.charts import selectable_chart
from milcore.ui.widgets.downloads import download_button
from milcore.ui.widgets.inputs import menu
from milcore.ui.widgets.text import md
from milcore.viz.comparison import tuning_figure

_AUTO = "auto-tune"  # in the session's state: `choices_made` when the button was pressed


def show(context: PageContext, procedure: Procedure, measure: str) -> None:
    method = context.method
    if (grid := method.grid) is None:
        st.info(f"{method.title} has no grid to search. Choose another method in the sidebar.")
        return
    # The swept settings keep their defaults, so that choosing a cell leaves the search current.
    given = context.settings.parameters(method)
    model = method.build(**{name: value for name, value in given.items() if name not in grid})
    sweep = grid_sweep(model, grid, localise=context.data.instance_truth is not None)
    task, label = Trials(context.source, procedure, [sweep]), f"Tuning {method.title}"

    def auto_tune() -> None:
        st.session_state[_AUTO] = session().choices_made
        if work.cached_result(task) is None:
            work.start(task, label)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Auto-tune",
            type="primary",
            on_click=auto_tune,
            disabled=procedure.shuffled,
            help="Finish the search, and put the starred cell's settings in the sidebar. Any "
            "choice that you make meanwhile stands.",
        )
        st.markdown(
            f"{method.title} for each {' and '.join(grid)}. **Click a cell** to put it in the "
            "sidebar. The outline marks the sidebar's settings, and ★ the recommended ones."
        )
    with st.container():
        trials = work.require(task, label, "Search only", live=True, patience=0.3)
    found = Search(*task.prepared, grid, trials or task.so_far(), model)
    if trials and st.session_state.pop(_AUTO, None) == session().choices_made:
        _apply(context, found, tuple(found.recommended().values()))
        st.rerun()
    _grids(context, found, measure, method.localised_by(model))
    _show_advice(context, found, procedure, measure)


def _apply(context: PageContext, found: Search, cell: Cell) -> None:
    """Put a cell's settings in the sidebar."""
    urls = {control.parameter: control.url for control in context.method.controls}
    context.apply_settings(
        {urls[name]: url_text(v) for name, v in zip(found.grid, cell, strict=True)}
    )


def _grids(context: PageContext, found: Search, measure: str, quantity: str) -> None:
    titles = {measure: f"{MEASURES[measure].title} on held-out folds"}
    if found.data.instance_truth is not None:
        bags = "training" if context.method.quantities[quantity].bags == "training" else "held-out"
        titles["localisation"] = f"Localisation: AUC of {quantity}, {bags} bags"
    else:
        second = "average_precision" if found.data.multilabel else "auc"
        second = "accuracy" if second == measure else second
        titles[second] = f"{MEASURES[second].title} on held-out folds"
    for column, (shown, title) in zip(st.columns(2), titles.items(), strict=True):
        figure = tuning_figure(found, shown, title, context.settings.parameters(context.method))
        with column:  # a new key forgets the last click
            key = f"{shown}-{context.method.name}-{session().choices_made}"
            for _, point in selectable_chart(figure, key):
                _apply(context, found, cells(found.grid)[point])
                st.rerun()


def _show_advice(context: PageContext, found: Search, procedure: Procedure, measure: str) -> None:
    grid, values = found.grid, context.settings.parameters(context.method)
    means = dict(zip(cells(grid), found.means(measure).ravel(), strict=True))

    def described(cell: Cell) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in zip(grid, cell, strict=True))

    if found.complete and not np.isnan(list(means.values())).any():
        starred = tuple(found.recommended().values())
        best = max(means, key=lambda cell: MEASURES[measure].sign * means[cell])
        current = tuple(values[name] for name in grid)
        used = ", now in the sidebar"
        if starred != current:
            used = f". The sidebar has {described(current)}"
        st.markdown(
            f"**Recommended: {described(starred)}**{used}.\n\n{md(found.advice)} "
            f"The best cell's {means[best]:.3f} is "
            f"**optimistic**, since it was picked from {len(means)} on the folds that score it. "
            "Report the nested score, which tunes afresh inside each fold."
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        tuned = (f"{context.method.name}-tuned",)
        st.button("Get the nested score", on_click=controls.add_methods, args=tuned)
        menu(
            "Use a cell",
            {cell: described(cell) for cell in means},
            lambda cell: _apply(context, found, cell),
            f"cell {context.method.name}",
            placeholder="Use a cell",
            label_visibility="collapsed",
            width=220,
        )
        if found.trials:
            download_button("Scores per fold", lambda: to_csv(found.fold_scores()), "tuning.csv")
    note = f"Means over {procedure.describe(found.data, found.splits)}; darker is better."
    by = "F1 and average precision" if found.data.multilabel else "balanced accuracy and AUC"
    note += f" The star goes by {by}, averaged with the neighbouring cells."
    note += " It leaves the defaults only for a clear lead."
    if has_own_split(context.data):
        note += " The data's own test bags are left out."
    if found.trials and not found.complete:
        note += " So far the means cover only the folds that have finished."
    if found.data.instance_truth is not None:
        note += (
            " Localisation is how well the map ranks a class's true instances above the rest of "
            "its bags; 0.5 is chance."
        )
    st.caption(md(note))
