"""What M3I learned about features: each class's metric, what it does, and how training went."""

import streamlit as st

from milcore.ui.shell import enter_with_data, require_run
from milcore.ui.views import before, umap_plots
from milcore.ui.views import metrics as view
from milcore.ui.widgets import choices
from milcore.viz.metrics import RelativeMetricAnalysis

context = enter_with_data()
with st.container(gap="xsmall"):
    st.header("M3I's learned metrics", anchor=False)
    shown = require_run(context)
    run, difference = shown.run, before.difference_of(context, shown, same_method=True)
    chosen = view.controls(run, context.focus_class(run))
    before.show_changes(difference, chosen.k)
    analysis = RelativeMetricAnalysis(run, chosen.k)
    view.verdict(run, analysis)

if difference:
    view.changed_heatmaps(difference.before, run, chosen)
    view.effects(run, analysis, RelativeMetricAnalysis(difference.before, chosen.k))
else:
    matrix, effects = st.columns(2, gap="medium")
    with matrix:
        view.one_heatmap(run, chosen)
    with effects:
        view.effects(run, analysis, None)

below = choices.tabs({"training": "Spectrum and training", "map": "UMAP before and after"}, "below")
if below["map"].open:
    with below["map"]:
        umap_plots.metric_maps(context, run, analysis)
else:
    with below["training"]:
        view.training(run, chosen.k)
