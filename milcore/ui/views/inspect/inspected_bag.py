"""Which bag Inspect shows: the address with its gaps filled, the list of bags, and the verdict."""

from functools import cached_property, lru_cache

import numpy as np
import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.corrections import ignored
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.inspection.browsing import (
    Order,
    bag_set_of,
    opening_bag,
    opening_class,
    sort_bags,
)
from milcore.evaluation.inspection.claims import threshold_note
from milcore.evaluation.inspection.disagreement import disagreement
from milcore.ui.new_bags import new_run
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address, inspect_address, navigate, navigate_now, set_query
from milcore.ui.shell import PAGES, PageEnd
from milcore.ui.widgets.inputs import select
from milcore.ui.widgets.text import format_signed, md
from milcore.viz.faces import leading_instance

cached_explanation = lru_cache(8)(Explanation)  # matching a large bag takes a while
_ORDERS: dict[Order, str] = {
    "file": "As loaded",
    "mistakes": "Mistakes first",
    "uncertain": "Least certain first",
}


class InspectedBag:
    """One instance of one bag, explained for the class `k`.

    Attributes:
        run: The trained model.
        shown: The run that holds the bag: that one, or its predictions for new bags.
        identity: Changes with the bag, so that a click meant for one is never applied to the next.
    """

    def __init__(self, context: PageContext, why: Explanation, k: int, instance: int) -> None:
        self.context, self.why, self.k, self.instance = context, why, k, instance
        self.run, self.shown, self.bag = why.run, why.shown, why.bag
        self.noun, self.class_name = why.shown.noun, why.run.data.class_names[k]
        self.identity = f"{id(why.shown.data)} {why.bag}"

    @cached_property
    def ignored(self) -> list[int]:
        """The bag's instances that marks keep from the model."""
        return ignored(self.run, self.shown.data.bags[self.bag]).tolist()

    def instance_name(self, j: int) -> str:
        return self.shown.data.instance_name(self.bag, j)

    def change(self, **changes: object) -> None:
        """Change the address, and fix the class and instance so that they stay as scores move."""
        bag = self.shown.data.bag_ids[self.bag]
        set_query({"bag": bag, "instance": self.instance, "class": self.class_name, **changes})

    def switch_off(self, off: frozenset[int], **changes: object) -> None:
        self.change(off=",".join(map(str, sorted(off))) or None, **changes)

    def step_to(self, bag_id: str, **changes: object) -> None:
        set_query(dict.fromkeys(["instance", "class", "off", "preview"]), bag=bag_id, **changes)

    def jump_to(self, bag: int, instance: int, k: int) -> None:
        """Open a training instance, in such a way that Back returns here."""
        self.change()
        navigate_now(
            inspect_address(self.run.data.bag_ids[bag], instance, self.run.data.class_names[k])
        )


def inspected_bag(context: PageContext, trained: KeyedRun) -> InspectedBag:
    here, run = address(), trained.run
    if (shown := new_run(context, trained) if here["new"] else run) is None:
        raise PageEnd
    ids, names, focus = shown.data.bag_ids, run.data.class_names, context.focus_class(run)
    if here["bag"] and here["bag"] not in ids:
        st.warning("The link's bag is not in this data set, so this is another.")
    bag = ids.index(here["bag"]) if here["bag"] in ids else opening_bag(shown, focus)
    size = len(shown.data.bags[bag])
    why = cached_explanation(run, shown, bag, frozenset(here.numbers("off", size)[: size - 1]))
    if here["class"] in names:
        focus = names.index(here["class"])
    k = opening_class(shown, bag) if focus is None else focus
    chosen = here.numbers("instance", size)
    return InspectedBag(context, why, k, chosen[0] if chosen else _leader(why, k, here["map"]))


def _leader(why: Explanation, k: int, quantity: str) -> int:
    """Find the instance that leads the map on show. Evidence allows for instances switched off."""
    if quantity != "evidence" and quantity in why.shown.quantities:
        j = leading_instance(why.shown, quantity, why.bag, k)
        if j is not None and j not in why.off:
            return j
    return int(why.ranked(k)[0])


def back_button() -> None:
    """Offer the way back to the screen that led here, with the present data and settings."""
    origin = PageAddress.parse(address()["back"])
    if address()["back"] and origin.page in PAGES:
        label = "Back" if origin.page == "inspect" else f"Back to {PAGES[origin.page]}"
        there = address().to(origin.page, origin.query)
        st.button(label, icon=":material/arrow_back:", on_click=navigate, args=(there,))


def choose_bag(case: InspectedBag) -> None:
    """Offer the bags of the set that holds this one: held out, training, new or selected."""
    here, shown, pools = address(), case.shown, _pools(case)
    ids, names = shown.data.bag_ids, shown.data.class_names
    pool = "selected" if "selected" in pools else bag_set_of(shown, case.bag)
    order: Order = next((name for name in _ORDERS if name == here["order"]), "file")

    def bags_of(pool: str, only: str, order: Order) -> list[int]:
        return sort_bags(shown, pools[pool], order, names.index(only) if only in names else None)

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
        select("Bag", listed, ids[case.bag], case.step_to, label_visibility="collapsed")
        for title, step in (("Previous", -1), ("Next", 1)):
            there = ids[bags[(place + step) % len(bags)]]
            st.button(title, on_click=case.step_to, args=(there,), disabled=len(bags) < 2)
        st.caption(f"{place + 1:,} of {len(bags):,}", width="content")
        with st.popover("Filter and sort"):
            titles = {name: name.capitalize() for name in pools}
            select("Bags", titles, pool, lambda name: restart(name, only, order))
            label = "Predicted as" if shown.data.y is None else "Labelled"
            select(label, classes, only, lambda name: restart(pool, name, order))
            select("Order", _ORDERS, order, lambda way: restart(pool, only, way))


def verdict(case: InspectedBag) -> None:
    """Say how the bag is labelled and predicted, and what switching instances off has done."""
    shown, i, why = case.shown, case.bag, case.why
    sentence = f"Predicted **{md(shown.prediction(i))}**"
    if shown.data.y is not None:
        mark = ":green[**✓ right**]" if shown.right[i] else ":red[**✗ wrong**]"
        sentence = f"Labelled **{md(shown.names(shown.truth[i]))}** · {sentence} {mark}"
    seen = {"training": "trained on; its own instances are left out", "new": "a new bag"}
    sentence += f" · :gray[{seen.get(bag_set_of(shown, i), 'held out of training')}]"
    if note := threshold_note(shown, i):
        sentence += f" :gray[· {md(note)}]"
    if why.off:
        before, after = (format_signed(shown.scores[i, case.k]), format_signed(why.scores[case.k]))
        off = counted(len(why.off), case.noun)
        predicted = md(shown.names(why.predicted))
        sentence += (
            f"  \n:orange-background[With {off} off: predicted **{predicted}**. The score of "
            f"{md(case.class_name)} goes from {before} to **{after}**.]"
        )
    if (clash := disagreement(why, case.k)) and clash.found:
        sentence += f"  \n:orange[**Likeness and evidence disagree.**] {md(clash.sentence)}"
    st.markdown(sentence)


def _pools(case: InspectedBag) -> dict[str, np.ndarray]:
    shown, among = case.shown, address().numbers("among", len(case.shown.data))
    pools = (
        {"held out": shown.test, "training": shown.train}
        if len(shown.train)
        else {"new": shown.test}
    )
    if case.bag in among:
        pools["selected"] = np.array(among)
    return {name: pool for name, pool in pools.items() if len(pool)}
