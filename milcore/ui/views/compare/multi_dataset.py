"""The view across data sets: the same methods on any of the library's, in one table."""

import streamlit as st

from milcore.errors import DataError
from milcore.evaluation.comparison import Comparison
from milcore.evaluation.cross_validation.trials import Sweep
from milcore.evaluation.folds import Procedure
from milcore.evaluation.methods import make_method
from milcore.export.multi_dataset import dataset_table, scores_of, text_table
from milcore.export.spreadsheet import to_csv
from milcore.library.source import Source
from milcore.library.tasks.trials import MultiDatasetTrials, Trials
from milcore.ui import work
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, session, set_query
from milcore.ui.views.compare import controls
from milcore.ui.widgets.downloads import download_button
from milcore.ui.widgets.tables import show_text_table
from milcore.ui.widgets.text import md

_USUAL = ("standard", "generalised", "hybrid")


def show(context: PageContext, procedure: Procedure, measure: str) -> None:
    """Compare with default settings, since the sidebar's are those of one data set."""
    models = {name: make_method(name) for name in controls.method_names()}
    sources = _sources(context)
    if not models or not sources:
        st.info("Choose at least one method and one data set above.")
        return
    sweeps, parts = [Sweep(model, {name: {}}) for name, model in reversed(models.items())], {}
    for title, source in sources.items():
        try:
            part = Trials(session().use(context.visitor.marked(source)), procedure, sweeps)
            part.cost()
            parts[title] = part
        except DataError as error:
            st.warning(f"{md(title)} is left out. {md(error)}")
    if not parts:
        return
    with st.container():
        done = work.require_live(MultiDatasetTrials(tuple(parts.values())), "Comparing", "Compare")
    found = {}
    for k, (title, part) in enumerate(parts.items()):
        data, splits = part.prepared
        trials = done[k] if done else part.so_far()
        found[title] = scores_of(Comparison(data, procedure, splits, models, trials), measure)
    if (scores := dataset_table(found)).empty:
        return
    show_text_table(sheet := text_table(scores))
    st.caption("Every method has its default settings here, and not the sidebar's.")
    if done:
        with st.container(horizontal=True):
            download_button("Table as CSV", lambda: to_csv(scores), "data-sets.csv")
            download_button("Table as LaTeX", lambda: sheet.to_latex(), "data-sets.tex")


def _sources(context: PageContext) -> dict[str, Source]:
    """Offer the data sets, and return the chosen ones by a title that tells them apart."""
    sources = [*context.visitor.sources(), context.source]
    offered = {s.id: s for s in sources if s.entry is None or s.entry.bags}
    named = (
        address()["sets"].split(",") if "sets" in address().query else [context.source.id, *_USUAL]
    )
    chosen = [name for name in dict.fromkeys(named) if name in offered]
    controlled(
        st.multiselect,
        "Data sets",
        chosen,
        lambda names: set_query(sets=",".join(names)),
        "data sets",
        options=list(offered),
        format_func=lambda name: offered[name].title if name in offered else name,
        placeholder="Data sets",
        label_visibility="collapsed",
    )
    titles = [offered[name].title for name in chosen]
    return {
        title if titles.count(title) == 1 else f"{title} ({offered[name].kind})": offered[name]
        for name, title in zip(chosen, titles, strict=True)
    }
