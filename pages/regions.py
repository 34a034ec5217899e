"""What the method learned, its activation, evidence or likeness, over every bag."""

import streamlit as st

from milcore.ui.shell import enter_with_data, require_run
from milcore.ui.views import before, changed_maps, filmstrip, regions

bench = enter_with_data()
with st.container(gap="xsmall"):
    bag, instance = bench.data.nouns
    st.header(f"{instance.capitalize()}s, {bag} by {bag}", anchor=False)
    shown = require_run(bench)
    run, difference = shown.run, before.difference_of(bench, shown)
    view = regions.controls(bench, run, difference)
    before.what_moved(difference, view.k)

if view.show == "top":
    regions.leaders(run, view)
elif view.show == "strip":
    filmstrip.show(bench, run, view.quantity, view.k, view.look, regions.bags(run, view))
elif difference and view.quantity in difference.quantities:
    changed_maps.show(difference, view.quantity, view.k, view.look, bench)
else:
    regions.maps(run, view)
