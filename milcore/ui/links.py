"""From an address to the data, classes, run and marks that it means, or to what is missing."""

from contextlib import nullcontext, suppress

import streamlit as st

from milcore.data.files.sources import resolve_under
from milcore.data.samples import OPENING_SAMPLE
from milcore.data.wording import listed
from milcore.library.datasets import DamagedMarks
from milcore.library.entries import Damaged, DataEntry
from milcore.library.open_files import release_open_files
from milcore.library.runs import fingerprint
from milcore.library.source import Source, samples
from milcore.library.tasks.load import LoadServerData
from milcore.models.registry import METHODS
from milcore.ui import work
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, session, set_query
from milcore.ui.settings import NO_MARKS, classes_of
from milcore.ui.upload import loading
from milcore.ui.views.marks.edits import offer_recovery
from milcore.ui.widgets.text import link, md

_CLASS_CHOICES = ("class", "minus", "positive_class")  # the parts of an address that name a class
_SAME_FIT = ("release", "parameters", "split", "marks_key")  # settings that decide a run


def resolve_address() -> PageContext | None:
    """Open what the address names, and write the settings into it, to fix its meaning.

    What cannot be found is said, and nothing is opened in its place.
    """
    here = session()
    given = here.address
    source = _source(given["data"] or OPENING_SAMPLE, given["id"])
    if source is None or (source := _open_source(source)) is None:
        return None
    if source.entry:
        here.address = _with_present_classes(given, source.entry)
    context = PageContext.of(here.visitor, here.use(source), address())
    if given.to("overview").query.keys() <= {"data", "id"}:  # a saved model opens on its own run
        loaded = (key for key, (run, _) in context.stored_runs.items() if run.is_loaded)
        set_query(run=next(loaded, None))
    if not (_has_classes(source) and _has_method() and _has_run(context)):
        return None
    context = PageContext.of(here.visitor, source, address())
    query = context.settings.query
    if not here.just_arrived and here.notices_about != query:
        here.notices = []
    here.notices_about = query
    if here.just_arrived:
        _check_settings(context)
        _check_marks(context)
    _check_comparison(context)
    for notice in here.notices:
        st.warning(notice)
    settings_first = {**query, **address().query, **query}
    here.address = PageAddress(given.page).but(settings_first)
    _mention_earlier_release(context)
    _mention_earlier_cuts(source)
    return context


def _source(name: str, id: str) -> Source | None:
    visitor = session().visitor
    if source := visitor.source(name, id.partition(".")[0]):
        # A link to a run on a sample's earlier regions was made under the sample's name.
        for earlier in samples(source.library) if address()["run"] and source.sample else ():
            is_its_cut = earlier.earlier_cut and earlier.sample is source.sample
            if is_its_cut and address()["run"] in visitor.runs(earlier):
                return earlier
        return source
    root, library = visitor.libraries.data_dir, visitor.libraries.offered
    if root and (path := visitor.offered().get(name)):
        offer = LoadServerData.of(resolve_under(root, path.name), library)
        entry = work.require(offer, f"Reading {md(path.name)}", "Try again")
        if entry is None:
            loading.ask_about(offer, path.name)
        return Source.of(entry, library, "offered", name) if entry else None
    if visitor.source(name):
        other = link("the one that has its name now", PageAddress(address().page, {"data": name}))
        st.warning(
            f"The link's data set {md(name[:80])} has been deleted, or it is not shared. It is not "
            f"{other}."
        )
        return None
    hint = "" if visitor.is_owner else " If it is yours, first open the link that milcore printed."
    st.warning(
        f"There is no data set named {md(name[:80])} here. It may have been deleted, or it is not "
        f"shared.{hint} Choose another in the sidebar."
    )
    return None


def _open_source(source: Source) -> Source | None:
    """Read the data with the visitor's marks, so that any damage is reported once, here."""
    try:
        marked = session().visitor.marked(source)
        checking = st.spinner("Checking the data's files", show_time=True)
        with checking if source.is_large else nullcontext():
            _ = marked.saved if marked.predicts_only else marked.data
    except DamagedMarks as error:
        offer_recovery(source, error)
        return None
    except Damaged:
        if session().just_arrived and source.kind == "own":
            release_open_files()  # so that Windows lets a repair replace them
        raise
    return marked


def _with_present_classes(address: PageAddress, entry: DataEntry) -> PageAddress:
    """Translate the classes in an address from the names that they had when it was made.

    The `id` ends in the number of renamings until then. An address without one is from an earlier
    release, or was typed: its names are the latest that fit, and its position is in the first.
    """
    namings = [*entry.earlier_classes, entry.first_names]
    known = namings
    if entry.id.startswith(address["id"].partition(".")[0] or "-"):
        with suppress(ValueError, IndexError):
            known = [namings[int(address["id"].partition(".")[2] or 0)]]
    first_names = {name: name for name in entry.present_names} if known is namings else {}
    first_names |= {name: first for naming in known for name, first in naming.items()}

    def translated(there: PageAddress) -> PageAddress:
        named = (choice for choice in _CLASS_CHOICES if there[choice] in first_names)
        return there.but({c: entry.present_names[first_names[there[c]]] for c in named})

    address = translated(address)
    if address["back"] and (back := PageAddress.parse(address["back"])) != translated(back):
        address = address.but(back=translated(back).url)
    if len(known[0]) == 2 and address["positive"] in ("0", "1"):
        first = list(known[0].values())[int(address["positive"])]
        address = address.but(positive=None, positive_class=entry.present_names[first])
    return address


def _has_classes(source: Source) -> bool:
    names = classes_of(source)
    unknown = [choice for choice in _CLASS_CHOICES if address()[choice] not in ("", *names)]
    if unknown:
        without = link("Open it without that choice", address().but(dict.fromkeys(unknown)))
        st.warning(f"{md(source.title)} has no class {md(address()[unknown[0]][:80])}. {without}.")
    return not unknown


def _has_method() -> bool:
    method = METHODS.get(address()["method"])
    if method and not method.available:
        other = link("Open it with another method", address().but(method=None, run=None))
        st.warning(f"{md(method.install)} {other}.")
    return not method or method.available


def _has_run(context: PageContext) -> bool:
    """Put the settings of the address's run into it. Without that run, say what can be had."""
    key, base = address()["run"], address()["base"]
    entry = context.stored_runs[key][0] if key in context.stored_runs else None
    if entry and not entry.damage:
        if entry.trained_on == fingerprint(context.data):
            session().address = context.link(entry)
            return _has_method()
        entry = None  # it was trained on other bags of this name
    if base and context.settings.base is None:
        fault = "The loaded model that the link continues is not here."
    elif not key:
        return True
    elif context.trainable and key == context.settings.fit(context.settings.method).key:
        same = "The link's run is not here, so this is what its settings give: the same run."
        session().notices.append(same)
        set_query(run=None)
        return True
    else:
        fault = md(entry.damage) if entry else "The link's run is not here."
    other = link("Train a model with the link's settings", address().but(run=None, base=None))
    reason = "" if entry else " It may have been deleted, or it is not shared."
    st.warning(f"{fault}{reason} {other} instead.")
    return False


def _check_settings(context: PageContext) -> None:
    """Name the link's settings that could not be read, and so have their usual values."""
    unread = context.settings.unread
    if unread and not address()["run"]:
        values = listed([f"{name}={address()[name][:40]}" for name in unread])
        session().notices.append(
            f"The link's {md(values)} cannot be used, so the default is shown."
        )


def _check_marks(context: PageContext) -> None:
    """Say so if the link was made with other marks, and point to the run that has them."""
    wanted = address()["marks"]
    if address()["run"] or wanted in ("", context.settings.query["marks"]) or not context.trainable:
        return
    settings = context.settings.fit(context.method).settings
    settings["marks_key"] = "" if wanted == NO_MARKS else wanted
    same = [
        run
        for run, _ in context.stored_runs.values()
        if all(run.settings.get(n) == settings[n] for n in _SAME_FIT)
    ]
    there = f" {link('Open the run with its marks', context.link(same[-1]))}." if same else ""
    made = "without the marks that" if wanted == NO_MARKS else "with other marks than"
    session().notices.append(f"The link was made {made} this data set has now.{there}")


def _check_comparison(context: PageContext) -> None:
    """Say so if the run to compare with is missing."""
    if not address()["before"] and address()["pinned"]:
        set_query(pinned=None)
    if not address()["before"] or context.compared:
        return
    if not address()["pinned"]:
        session().notices.append(
            "The link compares two runs, but the earlier one is not here, so only the later one is "
            "shown. It may have been deleted, or it is not shared."
        )
        set_query(before=None)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning("The pinned run is not here. It may have been deleted, or it is not shared.")
        st.button("Unpin", "unpin", on_click=set_query, kwargs={"before": None, "pinned": None})


def _mention_earlier_release(context: PageContext) -> None:
    """Say if a run on show is not what its settings give now, lest they be blamed for a change."""
    run, before = (
        key if key in context.stored_runs and context.stored_runs[key][0].is_outdated else ""
        for key in (address()["run"], address()["before"] if context.before else "")
    )
    if run:
        again = address().but(run=None, before=run, pinned=None)
        st.info(f"An earlier release trained this run. {link('Train its settings again', again)}.")
    elif before:
        st.info(
            "An earlier release trained the run that this one is compared with, so they may differ "
            "by more than their settings."
        )


def _mention_earlier_cuts(source: Source) -> None:
    """Point to any marks that were made before this sample was cut into new regions."""
    visitor = session().visitor
    for earlier in visitor.earlier_cuts() if source.sample and not source.earlier_cut else ():
        with suppress(DamagedMarks):
            if earlier.sample is source.sample and visitor.marked(earlier).marks:
                there = link(md(earlier.title), PageAddress(address().page, {"data": earlier.name}))
                st.caption(f"This sample has new regions. Your earlier marks are on {there}.")
