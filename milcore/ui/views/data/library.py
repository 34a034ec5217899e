"""The visitor's library: every data set and run, to open, rename, share and delete."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urljoin

import streamlit as st

from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.library.entries import DataEntry, RunEntry
from milcore.library.source import Source
from milcore.library.visitor import Visitor
from milcore.ui.access import address_for_guests
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, navigate, session, set_query
from milcore.ui.views.runs import describe_run, first_score, opening_address, space_note
from milcore.ui.widgets.choices import paginate
from milcore.ui.widgets.text import format_bytes, link, md


def show(visitor: Visitor, context: PageContext | None) -> None:
    library = visitor.library
    place = f" in {md(library.folder)}" if visitor.is_owner else ""
    st.markdown(f"**{format_bytes(library.size())} on disk**{place}. {space_note(visitor)}")
    with st.container():
        if refusal := st.session_state.pop("library refusal", None):
            st.error(md(refusal))
    sources = [source for source in visitor.sources() if source.kind == "own"]
    if not sources:
        upload = link("Upload your own", address().to("data", tab="upload"))
        st.markdown(f"There is no data set of yours yet. {upload}, or run `milcore add`.")
    for source in paginate(sources[::-1], 8, "sets"):
        assert source.entry
        _data_set(visitor, source, source.entry)
    if context and (runs := library.runs(context.source.stored_as)):
        st.subheader(f"Runs on {md(context.source.title)}", anchor=False)
        for entry in paginate(runs[::-1], 8, "runs"):
            _run(context, entry, describe_run(entry, context.source, runs))


def _data_set(visitor: Visitor, source: Source, entry: DataEntry) -> None:
    library, runs = visitor.library, visitor.library.runs(entry.id)
    facts = [counted(entry.bags, "bag") if entry.bags else "a model without bags"]
    predictions = len(library.predictions(entry.id))
    facts += [listed(entry.classes, 4)] * bool(entry.classes)
    facts += [counted(len(runs), "run")] * bool(runs or not predictions)
    facts += [f"predicted by {counted(predictions, 'model')}"] * bool(predictions)
    facts += [format_bytes(entry.bytes + sum(run.bytes for run in runs))]
    there = opening_address(visitor, source, "overview" if entry.bags else "model")

    def delete() -> None:
        visitor.delete(entry.id)
        if address()["data"] in (entry.name, entry.id):
            navigate(PageAddress("data", {"tab": "library"}))

    more = ""
    if predictions and runs:
        more = f" · {link('Predictions', PageAddress.of(entry, 'model').but(view='predictions'))}"
    with _row(f"set {entry.id}", link(md(entry.name), there), facts, entry.damage, more):
        if not entry.damage:
            with st.popover("Rename"), st.form(f"rename {entry.id} {entry.revision}", border=False):
                key = f"name {entry.id} {entry.revision}"
                st.text_input("Name", entry.name, key=key)
                for k, name in enumerate(entry.classes):
                    st.text_input(f"Class {md(name)}", name, key=f"{key} {k}")
                st.form_submit_button("Rename", on_click=_callback(_rename, visitor, entry, key))
            if visitor.is_owner:
                share = partial(library.share, entry.id)
                also = " It is shared for as long as one of its runs is." * entry.shared_for_runs
                for_guests = PageAddress("overview", {"data": entry.id})
                _share_menu(entry.id, entry.shared, share, for_guests, also)
        _delete_menu(entry.id, f"{md(entry.name)} and its {counted(len(runs), 'run')}", delete)


def _run(context: PageContext, entry: RunEntry, words: str) -> None:
    visitor, source = context.visitor, context.source
    library, key = visitor.library, f"{source.id} {entry.key}"
    facts = [words] * bool(entry.name) + [f"{entry.made.astimezone():%d %b %Y, %H:%M}"]
    facts += [f"held out: {first_score(entry.scores)}"] * bool(entry.scores)
    facts += [format_bytes(entry.bytes)]
    there = context.link(entry, "overview").but(before=None, pinned=None)

    def rename() -> None:
        library.rename_run(source.stored_as, entry.key, st.session_state[f"name {key}"])

    def delete() -> None:
        library.delete_run(source.stored_as, entry.key)
        set_query(
            {name: None for name in ("run", "base", "before") if address()[name] == entry.key}
        )

    with _row(f"run {key}", link(md(entry.name or words), there), facts, entry.damage):
        if not entry.damage:
            with st.popover("Rename"), st.form(f"rename {key}", border=False):
                st.text_input("Name of the run", entry.name, key=f"name {key}")
                st.form_submit_button("Rename", on_click=_callback(rename))
            if visitor.is_owner:
                own = source.entry if source.kind == "own" else None
                share = partial(library.share_run, source.stored_as, entry.key)
                shared = entry.shared and (own is None or own.shared)
                also = " While it is shared, so is its data set." if own else ""
                _share_menu(
                    key, shared, share, there.but(data=own.id if own else source.name), also
                )
        _delete_menu(key, "this run", delete)


def _row(key: str, title: str, facts: list[str], damage: str, more: str = "") -> Any:
    """Describe an entry, and return the container for its buttons."""
    row = st.container(border=True, horizontal=True, vertical_alignment="center", key=key)
    about = f":red[{md(damage)}]" if damage else f":gray[{md(' · '.join(facts))}]"
    row.markdown(f"**{title}**  \n{about}{more}", width="stretch")
    return row


def _rename(visitor: Visitor, entry: DataEntry, key: str) -> None:
    state, library = st.session_state, visitor.library
    classes = {name: state[f"{key} {k}"] for k, name in enumerate(entry.classes)}
    library.rename(entry.id, state[key], classes)


def _share_menu(
    key: str, on: bool, store: Callable[[bool], None], there: PageAddress, also: str
) -> None:
    with st.popover("Shared" if on else "Share", key=f"sharing {key}"):
        controlled(st.toggle, "Guests may open it", on, _callback(store), f"share {key}")
        if on:
            base = address_for_guests(st.context.url) if isinstance(st.context.url, str) else "/"
            st.code(urljoin(base, f"./{there.url}"), None, wrap_lines=True)
        st.caption(f"Anyone who can reach this server then finds it in the sidebar.{also}")
        if not session().visitor.libraries.hosted:
            st.caption("For other machines to reach it, start it with `milcore --host 0.0.0.0`.")


def _delete_menu(key: str, what: str, delete: Callable[[], None]) -> None:
    with st.popover("Delete", key=f"deleting {key}"):
        st.markdown(f"Delete {what}? This cannot be undone.")
        st.button(
            "Delete for good", key=f"delete {key}", type="primary", on_click=_callback(delete)
        )


def _callback(action: Callable[..., object], *first: object) -> Callable[..., None]:
    """Make a callback whose refusal is shown above the list."""

    def attempt(*given: object) -> None:
        try:
            action(*first, *given)
        except DataError as error:
            st.session_state["library refusal"] = str(error)

    return attempt
