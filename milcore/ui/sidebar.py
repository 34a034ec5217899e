"""The controls that stand beside every page, and the data set's runs below them."""

from contextlib import suppress
from typing import Any

import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.holdout import SPLIT_CONTROLS, has_own_split
from milcore.library.jobs.queue import QUEUE
from milcore.library.visitor import OFFERED, Visitor
from milcore.models.method import Control
from milcore.models.registry import trainable_methods
from milcore.ui import work
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, navigate, session, set_query
from milcore.ui.settings import is_binary, url_text
from milcore.ui.views.regions import DEMONSTRATIONS, demonstration
from milcore.ui.views.runs import opening_address, run_list, space_note
from milcore.ui.widgets.inputs import segmented_control, select
from milcore.ui.widgets.text import link, md

_KINDS = {"own": "Yours: ", "shared": "Shared: ", "sample": ""}


def controls(visitor: Visitor, context: PageContext | None, one_method: bool) -> None:
    """Offer the data set, the method and its settings. A page about `one_method` fixes that."""
    _data_sets(visitor, context)
    if context is None or not context.trainable:
        return
    method, titles = context.method, {each.name: each.title for each in trainable_methods()}
    select(
        "Method",
        titles,
        method.name,
        lambda name: set_query(method=name, run=None),
        widget=segmented_control,
        width="stretch",
        disabled=one_method,
        help=f"This page is about {method.title}." if one_method else None,
    )
    # The usual methods' main controls keep their places, and are disabled for another method.
    main = {
        control.label: control
        for each in [*(each for each in trainable_methods() if each.usual and method.usual), method]
        for control in each.controls
        if not control.advanced
    }
    for control in main.values():
        _setting(context, control, disabled=control not in method.controls)
    if is_binary(context.source):
        first, second = context.data.class_names
        select(
            "Positive class",
            {"None": "Let the data decide", "0": first, "1": second},
            str(context.settings.positive),
            lambda k: context.apply_settings({"positive": k}),
            help="The class that maps open on, and whose bags give MILMPC its concepts.",
        )
    with st.expander("Advanced"):
        for control in method.controls:
            if control.advanced:
                _setting(context, control)
        if (base := context.settings.base) and base.lists_bags:
            held = counted(len(base.split["test"]), "bag")
            st.caption(f"The split is that of the loaded model, which holds out {held}.")
            st.button("Draw another split", on_click=context.apply_settings, args=({"base": None},))
        elif has_own_split(context.data):
            st.caption("The data says which bags are held out.")
        else:
            for control in SPLIT_CONTROLS:
                _setting(context, control)
        cleared = dict.fromkeys([*context.settings.values, "positive_class", "base"])
        st.button(
            "Reset settings", on_click=context.apply_settings, args=(cleared,), width="stretch"
        )


def results(context: PageContext | None) -> None:
    """List the runs and any warnings. Call this after the page, whose fit may just have ended."""
    here = session()
    with suppress(TimeoutError):  # so that the list has the run that is being kept
        QUEUE.afterwards.submit(int).result(0.5)
    if context and context.trainable:
        run_list(context)
    work.follow_other_jobs()
    said = set(here.pending_warnings)
    for warning in sorted(said):
        st.warning(md(warning))
    if not any(turn == here.turn for _, turn in here.watched.values()):  # else a rerun is near
        here.pending_warnings -= said
    if here.visitor.libraries.fallback_warning and here.visitor.is_owner:
        st.warning(md(here.visitor.libraries.fallback_warning))
    library = link("Library", address().to("data", tab="library"))
    st.caption(f"{library} · {space_note(here.visitor)}")


def _data_sets(visitor: Visitor, context: PageContext | None) -> None:
    sources = {source.name: source for source in visitor.sources()}
    titles = {name: _KINDS[source.kind] + source.title for name, source in sources.items()}
    shared = {name: f"Shared: {name.removeprefix(OFFERED)}" for name in visitor.offered()}
    samples = {name: titles.pop(name) for name in sources if sources[name].kind == "sample"}
    titles |= shared | samples
    current = context.source.name if context else address()["data"]

    def open_data(name: str) -> None:
        there = PageAddress(address().page, {"data": name})
        navigate(opening_address(visitor, sources[name], there.page) if name in sources else there)

    if current not in titles:
        titles = {current: "Choose one"} | titles
    select("Data set", titles, current, open_data)


def _help(control: Control) -> str:
    if control.url not in DEMONSTRATIONS:
        return control.help
    words = f"{DEMONSTRATIONS[control.url][0]} →"
    return f"{control.help}\n\n{link(words, demonstration(control.url))}"


def _setting(context: PageContext, control: Control, disabled: bool = False) -> None:
    value, choices = context.settings.values[control.url], list(control.choices)
    if value not in choices:  # from a link or a saved model
        choices.append(value)
        if control.slider:
            choices.sort()
    # Widgets take None for "nothing chosen", so they are given the choices' words.
    by_word: dict[str, Any] = {control.format(choice): choice for choice in choices}
    widget: Any = st.select_slider if control.slider else st.selectbox
    controlled(
        widget,
        control.label,
        control.format(value),
        lambda word: context.apply_settings({control.url: url_text(by_word[word])}),
        key=f"setting {control.url}",
        options=list(by_word),
        help=_help(control),
        disabled=disabled,
    )
