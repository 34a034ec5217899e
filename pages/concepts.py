"""MILMPC's concepts: what they hold, how their selection converged, and where they lie."""

import streamlit as st

from milcore.models.milmpc.concepts import concept_sets
from milcore.ui.shell import PageEnd, enter_with_data, require_run
from milcore.ui.views import before, captions, umap_plots
from milcore.ui.views import concepts as view

context = enter_with_data()
with st.container(gap="xsmall"):
    st.header("MILMPC's concepts", anchor=False)
    shown = require_run(context)
    run, difference = shown.run, before.difference_of(context, shown, same_method=True)
    with (controls := st.container(horizontal=True, vertical_alignment="bottom", gap="medium")):
        k = view.choose_class(context, run)
    before.show_changes(difference, k)
    captions.warn_about_class(run, k)
    if (analysis := view.require_analysis(context, shown, k, "Judging the concepts")) is None:
        raise PageEnd
    with controls:
        step = view.choose_concept(run, k, analysis)
    earlier = None
    if difference and context.before and k in concept_sets(difference.before):
        earlier = view.require_analysis(context, context.before, k, "Judging the earlier concepts")

if difference and earlier:
    view.sheets(difference.before, run, k, earlier, analysis, step)
    view.curves(run, k, analysis, step, difference.before)
    view.close_up(run, k, analysis, step)
else:
    every, one = st.columns([3, 2], gap="medium")
    with every, st.container(gap="xsmall"):
        view.sheet(run, k, analysis, step)
    with one, st.container(gap="xsmall"):
        view.close_up(run, k, analysis, step)
    view.curves(run, k, analysis, step, None)
umap_plots.concept_maps(context, run, k, step, analysis)
