"""Changes to a visitor's marks, made from callbacks. The next run of the page retrains."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import streamlit as st

from milcore.data.dataset import Dataset
from milcore.data.files.sources import Upload
from milcore.data.marks import Mark, read_marks
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.library.datasets import DamagedMarks
from milcore.library.source import Source
from milcore.ui.page_address import data_query
from milcore.ui.page_context import PageContext
from milcore.ui.session import session
from milcore.ui.widgets.text import md


def own(context: PageContext) -> tuple[Mark, ...]:
    """Return the marks that this visitor may change. Shared data may also have its owner's."""
    return context.visitor.library.marks(context.source.entry or context.source.stored_as)


def edit(context: PageContext, add: Sequence[Mark] = (), remove: Sequence[Mark] = ()) -> None:
    if any(step := _apply(context, add, remove)):
        _steps(context).append(step)


def undo_button(context: PageContext) -> None:
    """Offer to undo this browser tab's last edit, and none that other tabs made."""

    def undo() -> None:
        if steps := _steps(context):
            added, removed = steps.pop()
            _apply(context, removed, added)

    if _steps(context):
        st.button("Undo", icon=":material/undo:", type="tertiary", on_click=undo)


def import_button(store: Callable[[Sequence[Mark]], None], about: str | None = None) -> None:
    """Offer an uploader of marks. A new key empties it once its file has been read."""
    key = f"imported marks {st.session_state.setdefault('imports of marks', 0)}"

    def arrived() -> None:
        st.session_state["imports of marks"] += 1
        if file := st.session_state[key]:
            with _warn_if_refused():
                store(read_marks(Upload(file.name, file.getvalue())))

    box = st.popover("Import", icon=":material/upload:")
    box.file_uploader("A file of marks", key=key, on_change=arrived, help=about, max_upload_size=5)


@contextmanager
def _warn_if_refused() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        session().pending_warnings.add(f"The marks were not changed. {error}")


def _apply(
    context: PageContext, add: Sequence[Mark], remove: Sequence[Mark]
) -> tuple[list[Mark], list[Mark]]:
    """Store an edit, and return the marks added and those removed or overruled."""
    with _warn_if_refused():
        old = own(context)
        new = context.data.with_marks([*(mark for mark in old if mark not in remove), *add]).marks
        if set(new) != set(old):
            context.apply_settings({})
            context.visitor.library.set_marks(context.source.entry or context.source.stored_as, new)
        return [mark for mark in new if mark not in old], [mark for mark in old if mark not in new]
    return [], []


def _steps(context: PageContext) -> list[tuple[list[Mark], list[Mark]]]:
    """Return this tab's history of edits to this data's marks."""
    data = data_query(context.source)["id"] or context.source.id
    return st.session_state.setdefault(f"edits of marks {data}", [])


def offer_recovery(source: Source, error: DamagedMarks) -> None:
    """Offer ways to open a data set again after its marks were damaged."""
    library, place = session().visitor.library, source.entry or source.stored_as
    with suppress(DamagedMarks):
        library.marks(place)
        st.error("The owner's marks on this data set are damaged. The owner can restore them.")
        return
    st.error(md(error))
    data = source.library.data(source.id, with_marks=False) if source.entry else source.data

    def store(marks: Sequence[Mark]) -> None:
        with _warn_if_refused():
            library.set_marks(place, data.with_marks(marks).marks)

    with st.container(horizontal=True):
        if marks := _of_latest_run(source, data):
            label = f"Restore the {counted(len(marks), 'mark')} of the latest run with marks"
            st.button(label, type="primary", on_click=store, args=(marks,))
        import_button(store)
        st.button("Clear the marks", on_click=store, args=((),))


def _of_latest_run(source: Source, data: Dataset) -> tuple[Mark, ...]:
    library, id = session().visitor.library, source.stored_as
    for entry in reversed(library.runs(id)):
        with suppress(DataError):
            run = library.run(id, entry.key, data) if entry.settings.get("marks", 1) else None
            if run and run.data.marks:
                return run.data.marks
    return ()
