"""One bag and the reasons for its scores, and whether the maps can be trusted."""

import streamlit as st

from milcore.ui.shell import enter, require_run
from milcore.ui.views.inspect import address, bag, reasons, stepping, totals, trust
from milcore.ui.views.inspect.case import current_case

ws = enter()
address.follow_link(ws)
top = st.container(horizontal=True, vertical_alignment="center", gap="medium")
top.header("Inspect", anchor=False, width="content")
views = ["One bag", "Can the map be trusted?"]
view = top.segmented_control(
    "View", views, default=views[0], required=True, label_visibility="collapsed", key="inspect view"
)
run = require_run(ws)
if view != views[0]:
    trust.show(ws, run)
    st.stop()

case = current_case(ws, run)
with top:
    st.space("stretch")
    address.back_button(case)
with st.container(gap="xsmall"):
    address.publish(case)
    stepping.controls(case)
    stepping.verdict(case)
    left, right = st.columns(2, gap="medium")
    with left.container(gap="xsmall"):
        bag.show(case)
    with right.container(gap="xsmall"):
        reasons.show(case)
totals.show(case)
totals.side_by_side(case)
