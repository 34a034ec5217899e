"""Pick a sample or bring your own files, and check what was read."""

import streamlit as st

from milcore.ui.session import session
from milcore.ui.shell import enter
from milcore.ui.views.data import library, new_data, summary
from milcore.ui.widgets import choices

context = enter()
st.header("Data", anchor=False)

titles = {
    "current": "Current data",
    "upload": "Upload your own",
    "library": "Library",
    "samples": "Samples",
}
tabs = choices.tabs(titles)
with tabs["upload"]:  # always drawn, since an uploader forgets its files once it is not
    new_data.upload_form(tabs["upload"].open)
if tabs["current"].open and context:
    with tabs["current"]:
        summary.show(context)
if tabs["library"].open:
    with tabs["library"]:
        library.show(session().visitor, context)
if tabs["samples"].open:
    with tabs["samples"]:
        new_data.samples()
