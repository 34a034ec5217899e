"""Choosing the bag, and what the model says of it."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.browsing import Order, ordered, standing
from milcore.evaluation.run import Run
from milcore.ui.text import md
from milcore.ui.views.inspect.case import Case, mirror

_ORDERS: dict[Order, str] = {
    "file": "As loaded",
    "mistakes": "Mistakes first",
    "uncertain": "Least certain first",
}
_ANY = -1


class Filter(NamedTuple):
    """Kept in the workspace. The pool is not: it is always the one that holds the bag."""

    k: int = _ANY
    order: Order = "file"


def controls(case: Case) -> None:
    pools = _pools(case)
    pool = "selected" if "selected" in pools else standing(case.shown, case.bag)
    chosen = case.ws.kept.get(key := f"inspect filter {case.focus.data_key}", Filter())
    if case.bag not in (bags := _listed(*pools[pool], chosen)):
        chosen = chosen._replace(k=_ANY)
        bags = _listed(*pools[pool], chosen)

    def restart(name: str, wanted: Filter) -> None:
        case.ws.kept[key] = wanted
        first = (_listed(*pools[name], wanted) or _listed(*pools[name], wanted._replace(k=_ANY)))[0]
        among = case.focus.among if name == "selected" else None
        case.step_to(first, new=pools[name][0] is case.new, among=among)

    shown, place = case.shown, bags.index(case.bag)
    has = (shown.predicted if shown.data.y is None else shown.truth)[pools[pool][1]].any(axis=0)
    classes = {_ANY: "Any"} | {k: shown.data.class_names[k] for k in np.flatnonzero(has).tolist()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {name: name.capitalize() for name in pools}
        mirror("Bags", names, pool, lambda name: restart(name, chosen), width=115)
        label = "Predicted as" if shown.data.y is None else "Labelled"
        mirror(label, classes, chosen.k, lambda k: restart(pool, chosen._replace(k=k)), width=135)
        mirror(
            "Order", _ORDERS, chosen.order, lambda o: restart(pool, Filter(chosen.k, o)), width=175
        )
        wrong = ~shown.right & (shown.data.y is not None)
        titles = {i: shown.data.bag_ids[i] + " ✗" * bool(wrong[i]) for i in bags}
        mirror("Bag", titles, case.bag, case.step_to)
        for title, step in (("Previous", -1), ("Next", 1)):
            there = bags[(place + step) % len(bags)]
            st.button(title, on_click=case.step_to, args=(there,), disabled=len(bags) < 2)
        st.caption(f"{place + 1:,} of {len(bags):,}", width="content")


def verdict(case: Case) -> None:
    shown, i, why = case.shown, case.bag, case.why
    sentence = f"Predicted **{md(shown.names(shown.predicted[i]))}**"
    if shown.data.y is not None:
        mark = ":green[**✓ right**]" if shown.right[i] else ":red[**✗ wrong**]"
        sentence = f"Labelled **{md(shown.names(shown.truth[i]))}** · {sentence} {mark}"
    seen = {"training": "trained on, so it flatters the model", "new": "a new bag"}
    sentence += f" · :gray[{seen.get(standing(shown, i), 'held out of training')}]"
    if why.off:
        before, after = (
            f"{s[case.k]:+.3g}".replace("-", "−") for s in (shown.scores[i], why.scores)
        )
        sentence += (
            f"  \n:orange-background[With {counted(len(why.off), case.noun)} off: predicted "
            f"**{md(shown.names(why.predicted))}**. The score of {md(case.class_name)} goes from "
            f"{before} to **{after}**.]"
        )
    st.markdown(sentence)


def _pools(case: Case) -> dict[str, tuple[Run, np.ndarray]]:
    run = case.run
    pools = {"held out": (run, run.test), "training": (run, run.train)}
    if case.new:
        pools["new"] = case.new, case.new.test
    if case.focus.among and case.bag in case.focus.among:
        pools["selected"] = case.shown, np.array(case.focus.among)
    return {name: pool for name, pool in pools.items() if len(pool[1])}


def _listed(run: Run, bags: np.ndarray, wanted: Filter) -> list[int]:
    return ordered(run, bags, wanted.order, None if wanted.k == _ANY else wanted.k)
