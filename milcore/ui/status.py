"""A running job on the page: its place in the queue, its progress, and Cancel."""

from itertools import count

import streamlit as st

from milcore.ui.jobs import QUEUE
from milcore.ui.session import workspace
from milcore.ui.text import md


def job_status(
    slot: str, label: str, live: bool = False, cancellable: bool = True, always: bool = False
) -> None:
    """Show the slot's job while it is active, and run the page again when it ends.

    With `live` the page also runs again for each new result. `label` is Markdown. A caller that
    found no result a moment ago passes `always`, so that a job which has ended since is noticed.
    """
    ws = workspace()
    job = ws.jobs.get(slot)
    if job is None or not (job.active or always):
        return
    seen, calls = len(job.parts), count()
    crowded = QUEUE.place(job) > 2  # a class that all poll at once would slow the jobs down

    @st.fragment(run_every=2.0 if crowded else 1.0 if live else 0.5)
    def watch() -> None:
        # The first call is part of the page's own run, whose new widget values a rerun would drop.
        if next(calls) and (not job.active or (live and len(job.parts) > seen)):
            st.rerun()
        place = QUEUE.place(job)
        doing = f"waiting, number {place} in the queue" if place else md(job.message)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(job.fraction, f"{label} · {doing}")
            if cancellable and st.button("Cancel", key=f"cancel {slot}"):
                ws.cancel(slot)
                st.rerun()

    watch()
