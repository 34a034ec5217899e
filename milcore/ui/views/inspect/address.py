"""The bag in the address bar, and the ways back: the page's button and the browser's."""

from collections.abc import Mapping

import streamlit as st

from milcore.ui import new_bags
from milcore.ui.links import Focus
from milcore.ui.shell import PAGES
from milcore.ui.views.inspect.case import Case
from milcore.ui.web import component
from milcore.ui.workspace import Workspace

_address = component("address")


def follow_link(ws: Workspace) -> None:
    """When a session starts on this page, as after a reload."""
    if st.session_state.get("runs_seen") == 1 and "bag" in st.query_params:
        _go(ws, st.query_params.to_dict())


def publish(case: Case) -> None:
    focus, data = case.focus, case.shown.data
    query = {
        "bag": data.bag_ids[case.bag],
        "instance": None if focus.instance is None else str(focus.instance),
        "class": None if focus.k is None else case.class_name,
        "new": "1" if focus.new else None,
    }

    def moved() -> None:
        st.session_state.arrivals = st.session_state.get("arrivals", 0) + 1
        _go(case.ws, st.session_state.address["moved"] or {})

    state = {"depth": len(_trail(focus)), "arrivals": st.session_state.get("arrivals", 0)}
    _address(data={"query": query, **state}, key="address", on_moved_change=moved)


def back_button(case: Case) -> None:
    previous, origin = case.focus.previous, case.focus.origin
    if previous:
        update = {"focus": previous}
        st.button(
            "Back", icon=":material/arrow_back:", on_click=case.ws.kept.update, args=(update,)
        )
    elif origin and st.button(f"Back to {PAGES[origin].title}", icon=":material/arrow_back:"):
        st.switch_page(f"pages/{origin}.py")


def _trail(focus: Focus | None) -> list[Focus]:
    trail = []
    while focus:
        trail.append(focus)
        focus = focus.previous
    return trail


def _go(ws: Workspace, query: Mapping[str, str]) -> None:
    """A bag that is on the trail comes back as it was left, with its way back."""
    kept, new = ws.kept.get(new_bags.SLOT), "new" in query
    data = (kept.run.data if kept and kept.owner == ws.data_key else None) if new else ws.data
    if data is None or query.get("bag") not in data.bag_ids:
        st.toast("The link's bag is not in this data set, so this is another.")
        return
    bag, name = data.bag_ids.index(query["bag"]), query.get("class", "")
    instance = {str(j): j for j in range(len(data.bags[bag]))}.get(query.get("instance", ""))
    k = data.class_names.index(name) if name in data.class_names else None
    trail = _trail(ws.kept.get("focus"))
    known = [f for f in trail if (f.data_key, f.bag, f.new) == (ws.data_key, bag, new)]
    focus = known[0] if known else Focus(ws.data_key, bag, new=new)
    ws.kept["focus"] = focus._replace(instance=instance, k=k)
