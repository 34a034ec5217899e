"""Pick a sample or bring your own files, and check what was read."""

import streamlit as st

from milcore.ui.shell import enter
from milcore.ui.views.data import samples, summary, upload

ws = enter()
st.header("Data", anchor=False)

upload.collect(ws)
labels = ["Current data", "Upload your own", "Samples"]
current, own, gallery = st.tabs(labels, key="data tab", on_change="rerun")
with own:  # always drawn, since an uploader forgets its files once it is not
    upload.form(ws)
if current.open:
    with current:
        summary.show(ws)
if gallery.open:
    with gallery:
        samples.catalogue(ws)
