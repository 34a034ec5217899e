"""Label new files with the model, save it or load one, and export its results."""

import streamlit as st

from milcore.ui.shell import enter
from milcore.ui.training import current_run
from milcore.ui.views.model import exports, keeping, predict

ws = enter()
st.header("Use the model, and keep it", anchor=False)
keeping.collect(ws)
with st.container():
    keeping.announce()
    run = current_run(ws, ws.method)

labels = ["Predict", "Save and load", "Export"]
predicting, files, exporting = st.tabs(labels, key="model tab", on_change="rerun")
with predicting:  # always drawn, since an uploader forgets its files once it is not
    predict.show(ws, run, bool(predicting.open))
with files:
    left, right = st.columns(2, gap="large")
    with left:
        keeping.saving(run)
    with right:
        keeping.loading(ws)
if exporting.open:
    with exporting:
        if run is None:
            st.markdown("There is nothing to export until a model is trained or loaded.")
        else:
            exports.show(ws, run)
