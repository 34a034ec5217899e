"""What the data is, what the model found and how good it is, and where to go next."""

import streamlit as st

from milcore.ui.shell import enter_with_data, require_run
from milcore.ui.views import before, captions, overview
from milcore.ui.widgets.text import md

context = enter_with_data()
with st.container(gap="xsmall"):
    overview.heading(context)
    shown = require_run(context)
    run, difference = shown.run, before.difference_of(context, shown)
    before.show_changes(difference)
    shortcuts = st.container(gap="xsmall")
    overview.introduction(context, run, brief=bool(difference))
    cautions = st.container()
    overview.maps(context, run)
    with shortcuts:  # these two come after the pictures, since they fit other models
        overview.show_shortcuts(context, run)
    with cautions:
        captions.show_warnings(captions.run_warnings(run, shortcuts=False))
    methods = st.container(gap="xsmall")
    overview.next_steps()
    with st.expander("About the data and the fit"):
        st.markdown(f"{captions.about_data(context.source)}\n\n{md(' '.join(run.choices))}")
    with methods:  # last, since it may wait for the other method
        st.subheader("Inside the two methods", anchor=False)
        overview.figures(context)
