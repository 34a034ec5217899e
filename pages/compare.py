"""Whether either method beats something simple on this data, and which settings to pick."""

import streamlit as st

from milcore.ui.shell import enter_with_data
from milcore.ui.views.compare import controls, multi_dataset, results, tune

context = enter_with_data()
with st.container(horizontal=True, vertical_alignment="center"):
    st.header("Compare", anchor=False, width="content")
    view = controls.view()
    st.space("stretch")
    measure = controls.measure(context)
    procedure = controls.procedure(context, view)
    if view != "tune":
        controls.add_buttons()

{"methods": results, "across": multi_dataset, "tune": tune}[view].show(context, procedure, measure)
