"""A running job on the page: its place in the queue, its progress, and Cancel."""

import streamlit as st

from milcore.ui.jobs import QUEUE
from milcore.ui.session import workspace
from milcore.ui.text import md


def job_status(slot: str, label: str, live: bool = False, cancellable: bool = True) -> None:
    """Show the slot's job while it is active, and run the page again when it ends.

    With `live` the page also runs again for each new result. `label` is Markdown.
    """
    ws = workspace()
    job = ws.jobs.get(slot)
    if job is None or not job.active:
        return
    seen = len(job.parts)

    @st.fragment(run_every=1.0 if live else 0.5)
    def watch() -> None:
        if not job.active or (live and len(job.parts) > seen):
            st.rerun()
        place = QUEUE.place(job)
        doing = f"waiting, number {place} in the queue" if place else md(job.message)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(job.fraction, f"{label} · {doing}")
            if cancellable and st.button("Cancel", key=f"cancel {slot}"):
                ws.cancel(slot)
                st.rerun()

    watch()
