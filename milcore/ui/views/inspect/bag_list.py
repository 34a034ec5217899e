"""Choosing the bag, and what the model says of it."""

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.inspection.browsing import Order, ordered, standing
from milcore.evaluation.inspection.claims import threshold_note
from milcore.evaluation.inspection.disagreement import disagreement
from milcore.ui.adapter.url_widgets import popover
from milcore.ui.session import address
from milcore.ui.views.inspect.case import Case, mirror
from milcore.ui.widgets.text import md

_ORDERS: dict[Order, str] = {
    "file": "As loaded",
    "mistakes": "Mistakes first",
    "uncertain": "Least certain first",
}


def controls(case: Case) -> None:
    """Offer the bags of the set that holds this one: held out, training, new or selected."""
    here, shown, pools = address(), case.shown, _pools(case)
    ids, names = shown.data.bag_ids, shown.data.class_names
    pool = "selected" if "selected" in pools else standing(shown, case.bag)
    order: Order = next((name for name in _ORDERS if name == here["order"]), "file")

    def bags_of(pool: str, only: str, order: Order) -> list[int]:
        return ordered(shown, pools[pool], order, names.index(only) if only in names else None)

    only = here["only"] if here["only"] in names else ""
    if case.bag not in (bags := bags_of(pool, only, order)):
        only, bags = "", bags_of(pool, "", order)

    def restart(pool: str, only: str, order: Order) -> None:
        first = (bags_of(pool, only, order) or bags_of(pool, "", order))[0]
        among = here["among"] if pool == "selected" else None
        case.step_to(ids[first], among=among, only=only or None, order=order)

    place = bags.index(case.bag)
    has = (shown.predicted if shown.data.y is None else shown.truth)[pools[pool]].any(axis=0)
    classes = {"": "Any"} | {names[k]: names[k] for k in np.flatnonzero(has).tolist()}
    wrong = ~shown.right & (shown.data.y is not None)
    with st.container(horizontal=True, vertical_alignment="center"):
        listed = {ids[i]: ids[i] + " ✗" * bool(wrong[i]) for i in bags}
        mirror("Bag", listed, ids[case.bag], case.step_to, renew=True, label_visibility="collapsed")
        for title, step in (("Previous", -1), ("Next", 1)):
            there = ids[bags[(place + step) % len(bags)]]
            st.button(title, on_click=case.step_to, args=(there,), disabled=len(bags) < 2)
        st.caption(f"{place + 1:,} of {len(bags):,}", width="content")
        with popover("Filter and sort"):
            titles = {name: name.capitalize() for name in pools}
            mirror("Bags", titles, pool, lambda name: restart(name, only, order))
            label = "Predicted as" if shown.data.y is None else "Labelled"
            mirror(label, classes, only, lambda name: restart(pool, name, order))
            mirror("Order", _ORDERS, order, lambda way: restart(pool, only, way))


def verdict(case: Case) -> None:
    shown, i, why = case.shown, case.bag, case.why
    sentence = f"Predicted **{md(shown.prediction(i))}**"
    if shown.data.y is not None:
        mark = ":green[**✓ right**]" if shown.right[i] else ":red[**✗ wrong**]"
        sentence = f"Labelled **{md(shown.names(shown.truth[i]))}** · {sentence} {mark}"
    seen = {"training": "trained on; its own instances are left out", "new": "a new bag"}
    sentence += f" · :gray[{seen.get(standing(shown, i), 'held out of training')}]"
    if note := threshold_note(shown, i):
        sentence += f" :gray[· {md(note)}]"
    if why.off:
        before, after = (
            f"{s[case.k]:+.3g}".replace("-", "−") for s in (shown.scores[i], why.scores)
        )
        sentence += (
            f"  \n:orange-background[With {counted(len(why.off), case.noun)} off: predicted "
            f"**{md(shown.names(why.predicted))}**. The score of {md(case.class_name)} goes from "
            f"{before} to **{after}**.]"
        )
    if (clash := disagreement(why, case.k)) and clash.found:
        sentence += f"  \n:orange[**Likeness and evidence disagree.**] {md(clash.sentence)}"
    st.markdown(sentence)


def _pools(case: Case) -> dict[str, np.ndarray]:
    shown, among = case.shown, address().numbers("among", len(case.shown.data))
    pools = (
        {"held out": shown.test, "training": shown.train}
        if len(shown.train)
        else {"new": shown.test}
    )
    if case.bag in among:
        pools["selected"] = np.array(among)
    return {name: pool for name, pool in pools.items() if len(pool)}
