"""What the method learned, its activation, evidence or likeness, over every bag."""

import streamlit as st

from milcore.ui.shell import enter_with_data, require_run
from milcore.ui.views import before, regions

context = enter_with_data()
with st.container(gap="xsmall"):
    bag, instance = context.data.nouns
    st.header(f"{instance.capitalize()}s, {bag} by {bag}", anchor=False)
    shown = require_run(context)
    run, difference = shown.run, before.difference_of(context, shown)
    view = regions.controls(context, run, difference)
    before.show_changes(difference, view.k)

if view.show == "top":
    regions.top_instances(run, view)
elif view.show == "strip":
    regions.filmstrip(context, run, view)
elif difference and view.quantity in difference.quantities:
    before.changed_maps(difference, view.quantity, view.k, view.look, context)
else:
    regions.maps(run, view)
