"""What Inspect is looking at: the address, with its gaps filled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import streamlit as st

from milcore.evaluation.corrections import ignored
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.inspection.browsing import opening_bag, opening_class
from milcore.evaluation.run import Run
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.new_bags import new_run
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address, change, go, inspecting, leave
from milcore.ui.shell import PAGES, PageEnd
from milcore.viz.faces import leading_instance

T = TypeVar("T")
explained = lru_cache(8)(Explanation)  # matching a large bag takes a while


@dataclass
class Case:
    """The class `k` and the `instance` that are explained."""

    context: PageContext
    why: Explanation
    k: int
    instance: int

    @property
    def run(self) -> Run:
        return self.why.run

    @property
    def shown(self) -> Run:
        return self.why.shown

    @property
    def bag(self) -> int:
        return self.why.bag

    @property
    def noun(self) -> str:
        return self.shown.noun

    @property
    def class_name(self) -> str:
        return self.run.data.class_names[self.k]

    @property
    def identity(self) -> str:
        """Changes with the bag, so that a click meant for one is never applied to the next."""
        return f"{id(self.shown.data)} {self.bag}"

    @cached_property
    def ignored(self) -> list[int]:
        """The bag's instances that marks keep from the model."""
        return ignored(self.run, self.shown.data.bags[self.bag]).tolist()

    def instance_name(self, j: int) -> str:
        return self.shown.data.instance_name(self.bag, j)

    def change(self, **changes: object) -> None:
        """Change the address, and fix the class and instance so that they stay as scores move."""
        change({**self._place, **changes})

    def switch_off(self, off: frozenset[int], **changes: object) -> None:
        self.change(off=",".join(map(str, sorted(off))) or None, **changes)

    def step_to(self, bag_id: str, **changes: object) -> None:
        change(
            {
                "bag": bag_id,
                "instance": None,
                "class": None,
                "off": None,
                "preview": None,
                **changes,
            }
        )

    def jump_to(self, bag: int, instance: int, k: int) -> None:
        """Open a training instance, in such a way that Back returns here."""
        self.change()
        leave(inspecting(self.run.data.bag_ids[bag], instance, self.run.data.class_names[k]))

    @property
    def _place(self) -> dict[str, object]:
        bag_id = self.shown.data.bag_ids[self.bag]
        return {"bag": bag_id, "instance": self.instance, "class": self.class_name}


def current_case(context: PageContext, trained: KeyedRun) -> Case:
    here, run = address(), trained.run
    if (shown := new_run(context, trained) if here["new"] else run) is None:
        raise PageEnd
    ids, names, focus = shown.data.bag_ids, run.data.class_names, context.focus(run)
    if here["bag"] and here["bag"] not in ids:
        st.warning("The link's bag is not in this data set, so this is another.")
    bag = ids.index(here["bag"]) if here["bag"] in ids else opening_bag(shown, focus)
    size = len(shown.data.bags[bag])
    why = explained(run, shown, bag, frozenset(here.numbers("off", size)[: size - 1]))
    if here["class"] in names:
        focus = names.index(here["class"])
    k = opening_class(shown, bag) if focus is None else focus
    chosen = here.numbers("instance", size)
    return Case(context, why, k, chosen[0] if chosen else _leader(why, k, here["map"]))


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
        st.button(label, icon=":material/arrow_back:", on_click=go, args=(there,))


def mirror(
    label: str, options: Mapping[T, str], value: T, store: Callable[[T], None], **extras: Any
) -> None:
    """Draw a select box that shows `value`, whatever changed it, and passes a choice to `store`."""
    extras |= {"options": list(options), "format_func": lambda option: options.get(option, "")}
    controlled(st.selectbox, label, value, store, f"inspect {label}", **extras)
