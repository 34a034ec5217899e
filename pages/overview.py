"""What the data is, what the model found and how good it is, and where to go next."""

import streamlit as st

from milcore.ui.shell import enter_with_data, require_run
from milcore.ui.text import md
from milcore.ui.views import before, next_steps, overview, reading

bench = enter_with_data()
with st.container(gap="xsmall"):
    question = f"which {bench.data.nouns.instance}s earned the label?"
    st.header(f"{md(bench.source.title)}: {question}", anchor=False)
    shown = require_run(bench)
    run, difference = shown.run, before.difference_of(bench, shown)
    before.what_moved(difference)
    shortcuts = st.container(gap="xsmall")
    overview.introduction(bench, run, brief=bool(difference))
    cautions = st.container()
    overview.maps(bench, run)
    with shortcuts:  # these two come after the pictures, since they fit other models
        reading.show_shortcuts(bench, run)
    with cautions:
        reading.caution(reading.doubts(run, shortcuts=False))
    methods = st.container(gap="xsmall")
    next_steps.show()
    with st.expander("About the data and the fit"):
        st.markdown(f"{reading.about_data(bench.source)}\n\n{md(' '.join(run.choices))}")
    with methods:  # last, since it may wait for the other method
        st.subheader("Inside the two methods", anchor=False)
        overview.figures(bench)
