"""A data set's kept runs, in words and as links."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st

from milcore.data.wording import counted
from milcore.evaluation.measures import MEASURES
from milcore.library.entries import RunEntry
from milcore.library.source import Source
from milcore.library.user_libraries import GUEST_HOURS
from milcore.library.visitor import Visitor
from milcore.models.registry import METHODS, trainable_methods
from milcore.ui.page_address import PageAddress, data_query
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address
from milcore.ui.settings import Settings, positive_of, query_of
from milcore.ui.widgets.text import format_bytes, md

_LISTED = 60  # runs in the sidebar; the library lists the rest


def opening_address(visitor: Visitor, source: Source, page: str) -> PageAddress:
    """Return the address of a data set's latest run, or of its predictions if it has only those."""
    there = PageAddress(page).but(data_query(source))
    runs = [kept for kept in visitor.runs(source).values() if not kept[0].damage]
    if not runs:
        predicted = page != "data" and visitor.library.predictions(source.id)
        return there.to("model", view="predictions") if predicted else there
    # Overview also trains the other method, which the user may never have chosen.
    method = address()["method"] or trainable_methods()[0].name
    chosen = [kept for kept in runs if kept[0].method == method or kept[0].is_loaded]
    entry, library = (chosen or runs)[-1]
    if entry.is_loaded or entry.settings.get("inherits"):  # their settings need the data opened
        return there.but(run=entry.key)
    return there.but(query_of(entry, library, source))


def describe_run(entry: RunEntry, source: Source, among: Sequence[RunEntry] = ()) -> str:
    """Name a run's method, main settings and what else is unusual, as in "M3I C 100, 3 marks".

    Where the runs `among` which it is listed have other sets of as many marks, each has a number.
    """
    if (method := METHODS.get(entry.method)) is None:
        return "Damaged" if entry.damage else entry.method
    kept: Mapping[str, Any] = entry.settings
    given, default = kept.get("parameters", {}), Settings.read(source, {}).defaults
    words = [
        f"{c.parameter} {c.format(given[c.parameter]).partition(':')[0]}"
        for c in method.controls
        if c.parameter in given and (not c.advanced or given[c.parameter] != default.get(c.url))
    ]
    positive = positive_of(entry, source)
    if positive and positive != (source.sample and source.sample.positive_class):
        words.append(f"{positive} positive")
    if "test" in (split := kept.get("split") or {}):
        words.append("the loaded model's split")
    elif split and split != {"share": default["held_out"], "seed": 0}:
        words.append(f"{split['share']:.0%} held out, split {split['seed']}")
    if kept.get("marks"):
        alike = (run.settings for run in among if run.settings.get("marks") == kept["marks"])
        sets = list(dict.fromkeys(settings.get("marks_key") for settings in alike))
        which = f" (set {sets.index(kept.get('marks_key')) + 1})" if len(sets) > 1 else ""
        words.append(counted(kept["marks"], "mark") + which)
    if entry.is_outdated:
        words.append("earlier release")
    return f"{method.title} {', '.join(words)}"


def first_score(scores: Mapping[str, float]) -> str:
    for measure, value in scores.items():
        return f"{value:.0%}" if "accuracy" in measure else f"{MEASURES[measure].title} {value:.2f}"
    return ""


def run_list(context: PageContext) -> None:
    """Show the current run's held-out score, and the kept runs, latest first."""
    shown = context.available_run()
    if shown and len(shown.run.test):
        name = "exact match" if context.data.multilabel else "accuracy"
        accuracy, majority = shown.run.accuracy()
        words = f"Held-out {name} **{accuracy:.0%}**"
        if by_group := shown.run.group_accuracy():
            words += "  \n:gray[By group, {:,} of {:,} are right]".format(*by_group)
        st.markdown(words, help=f"Always giving the commonest answer scores {majority:.0%}.")
    entries = [
        entry for entry, _ in context.visitor.runs(context.source).values() if not entry.damage
    ]
    if rows := [_row(context, entry, entries, shown) for entry in entries[: -_LISTED - 1 : -1]]:
        title = "Runs"
        if len(entries) > 1:
            title = f"Runs <small>{len(entries):,}, latest first</small>"
        st.html(
            f'<nav class="runs" aria-label="Runs"><p>{title}</p><div>{"".join(rows)}</div></nav>'
        )


def _row(
    context: PageContext, entry: RunEntry, among: list[RunEntry], shown: KeyedRun | None
) -> str:
    here, words = address(), describe_run(entry, context.source, among)
    pinned = bool(here["pinned"]) and here["before"] == entry.key
    pin = here.but(before=None, pinned=None) if pinned else here.but(before=entry.key, pinned=1)
    there = context.link(entry).but({"before": shown.key} if shown and not here["pinned"] else {})
    title = f"{entry.name}: {words}" if entry.name else words
    current = " aria-current=true" * bool(shown and shown.key == entry.key)
    return (
        f'<span><a href="./{escape(there.url)}" title="{escape(title)}"{current}>'
        f"<span>{escape(entry.name or words)}</span><b>{first_score(entry.scores)}</b></a>"
        f'<a class="pin" href="./{escape(pin.url)}" aria-pressed="{str(pinned).lower()}" '
        f'title="Compare other runs with this one">pin</a></span>'
    )


def space_note(visitor: Visitor) -> str:
    """Say in Markdown whose library this is, and how long it lasts."""
    if visitor.is_owner:
        return "Your work is kept."
    if not visitor.libraries.hosted:
        return "You are a guest, in a space of your own. The owner uses the link from milcore."
    return md(
        f"You are a guest. Your space holds {format_bytes(visitor.library.most_bytes or 0)}, "
        f"and expires {GUEST_HOURS} hours after your last visit or when the server stops."
    )
