"""One bag and the reasons for its scores, correcting the model, and whether to trust its maps."""

import streamlit as st

from milcore.ui.shell import enter_with_data, require_run
from milcore.ui.views import before
from milcore.ui.views.inspect import bag, reasons, trust
from milcore.ui.views.inspect.inspected_bag import back_button, choose_bag, inspected_bag, verdict
from milcore.ui.views.marks import correct
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import pictures_first

context = enter_with_data()
with st.container(horizontal=True, vertical_alignment="center"):
    st.header("Inspect", anchor=False, width="content")
    views = {"bag": "One bag", "marks": "Correct the model", "trust": "Can the map be trusted?"}
    view = choices.segmented(
        "view", "View", views, resets=["map", "page"], label_visibility="collapsed"
    )
    st.space("stretch")
    back_button()
shown = require_run(context)

if view == "trust":
    trust.show(context, shown)
elif view == "marks":
    with st.container(gap="xsmall"):
        correct.show(context, shown)
else:
    case = inspected_bag(context, shown)
    with st.container(gap="xsmall"):
        choose_bag(case)
        verdict(case)
        before.show_changes(before.difference_of(context, shown), case.k)
        left, right = (column.container(gap="xsmall") for column in st.columns(2, gap="medium"))
        with left:
            bag.show(case)
        with right:
            reasons.show(case)
        pictures_first()
        with left:
            reasons.class_scores(case)
        with right:
            reasons.contrast(case)
    reasons.both_methods(case)
