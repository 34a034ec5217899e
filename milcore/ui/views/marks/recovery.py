"""Ways to open a data set again after its marks were damaged."""

from collections.abc import Iterable
from contextlib import suppress

import streamlit as st

from milcore.data.dataset import Dataset
from milcore.data.files.sources import Upload
from milcore.data.marks import Mark, read_marks
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.library.datasets import DamagedMarks
from milcore.library.source import Source
from milcore.ui.session import session
from milcore.ui.widgets.text import md


def offer_recovery(source: Source, error: DamagedMarks) -> None:
    library, place = session().visitor.library, source.entry or source.stored_as
    with suppress(DamagedMarks):
        library.marks(place)
        st.error("The owner's marks on this data set are damaged. The owner can restore them.")
        return
    st.error(md(error))
    data = source.library.data(source.id, with_marks=False) if source.entry else source.data

    def store(marks: Iterable[Mark] | Upload) -> None:
        try:
            given = read_marks(marks) if isinstance(marks, Upload) else marks
            library.set_marks(place, data.with_marks(given).marks)
        except DataError as refusal:
            session().pending_warnings.add(f"The marks were not changed. {refusal}")

    def arrived() -> None:
        if file := st.session_state["recovered marks"]:
            store(Upload(file.name, file.getvalue()))

    with st.container(horizontal=True):
        if marks := _of_latest_run(source, data):
            label = f"Restore the {counted(len(marks), 'mark')} of the latest run with marks"
            st.button(label, type="primary", on_click=store, args=(marks,))
        with st.popover("Import", icon=":material/upload:"):
            st.file_uploader(
                "A file of marks", key="recovered marks", on_change=arrived, max_upload_size=5
            )
        st.button("Clear the marks", on_click=store, args=((),))


def _of_latest_run(source: Source, data: Dataset) -> tuple[Mark, ...]:
    library, id = session().visitor.library, source.stored_as
    for entry in reversed(library.runs(id)):
        with suppress(DataError):
            run = library.run(id, entry.key, data) if entry.settings.get("marks", 1) else None
            if run and run.data.marks:
                return run.data.marks
    return ()
