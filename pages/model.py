"""Label new files with the model, save it or load one, and export its results."""

import streamlit as st

from milcore.method_views import views_of
from milcore.ui.shell import PageEnd, enter
from milcore.ui.views.model import exports, predict
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.text import md

if (context := enter()) is None:
    raise PageEnd
if predict.is_about_predictions(context):
    predict.show_kept(context)
    raise PageEnd
st.header("Use the model, and keep it", anchor=False)
with st.container():
    source = context.source
    # Never the run before: all that this page makes is from the model that it names.
    shown = None if source.predicts_only else context.run_or_train(stand_in=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        if shown:
            st.markdown(f"**{md(context.title(shown))}**, trained on {md(source.title)}.")
            st.popover("About the fit").markdown(md(" ".join(shown.run.choices)))
        elif source.predicts_only:
            st.markdown(f"**{md(source.title)}**, a saved model without bags. It can only predict.")
            notes = source.saved.model.choices(source.saved.feature_names, source.saved.class_names)
            st.popover("About the fit").markdown(md(" ".join(notes)))

titles = {"predict": "Predict", "files": "Save and load", "export": "Export"}
views = views_of(context.method)
figures = views.figures(shown.run) if shown and not views.page else []
tabs = choices.tabs(titles | {"learned": "What it learned"} if figures else titles)
with tabs["predict"]:  # always drawn, since an uploader forgets its files once it is not
    predict.show(context, shown, tabs["predict"].open)
with tabs["files"]:
    left, right = st.columns(2, gap="large")
    with left:
        exports.save(shown and shown.run)
    with right:
        exports.load(tabs["files"].open)
if figures and tabs["learned"].open:
    with tabs["learned"]:
        for number, figure in enumerate(figures, 1):
            chart(figure, f"learned-{number}")
if tabs["export"].open:
    with tabs["export"]:
        if shown:
            exports.show(context, shown)
        else:
            st.markdown("There is nothing to export until a model is trained.")
