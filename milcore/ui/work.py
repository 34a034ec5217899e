"""Slow work on a page: show its result, start it or offer it, and follow its progress."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import streamlit as st

from milcore.library.jobs.job import Job
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.task import Task
from milcore.models.cost import MEMORY_BUDGET
from milcore.progress import Progress
from milcore.ui.session import session
from milcore.ui.widgets.text import format_duration, md

T = TypeVar("T")
_PATIENCE = 1.5  # seconds that a page waits for a job that it started


@dataclass(frozen=True, eq=False)
class Call(Task[T]):
    """A function to call in the server's own process. Calls with equal keys share one result."""

    key: Hashable
    function: Callable[[Progress], T]

    @property
    def identity(self) -> Hashable:
        return self.key

    def run(self, progress: Progress) -> T:
        return self.function(progress)


def cached_result(task: Task[T]) -> T | None:
    """Return a task's result, if it is in memory or on disk."""
    job = QUEUE.find(task.identity)
    if job is None and (found := task.recall()) is not None:
        job = QUEUE.remember(task.identity, found)
    return job.result if job else None


def require(
    task: Task[T],
    label: str,
    button: str = "Start",
    *,
    note: str = "",
    live: bool = False,
    patience: float = _PATIENCE,
    started: Callable[[Job], object] = lambda job: None,
) -> T | None:
    """Return a task's result. Until there is one, show its progress or a button that starts it.

    Small tasks start by themselves.

    Args:
        label: What is being done, such as "Training M3I". It is Markdown, as is `note`.
        live: Whether the page is drawn again as the work goes on.
        started: Called with the job, whoever started it.
    """
    if (result := cached_result(task)) is not None:
        return result
    here, identity, cost = session(), task.identity, task.cost()
    job, cancelled = QUEUE.find(identity), identity in here.cancelled
    fresh = not here.watches(identity)
    watch(identity, label)
    small = cost.seconds <= task.automatic and cost.memory <= MEMORY_BUDGET
    if not cancelled and (job.state != "failed" if job else small):  # it may just have ended
        job = QUEUE.submit(task, here)
        started(job)
        if fresh:
            job.ended.wait(patience)
        if job.state == "done":
            return job.result
        if job.state != "failed":
            follow(job, label, live)
            if cost.seconds > _PATIENCE or note:
                st.caption(f"It should take about {format_duration(cost.seconds)}. {note}")
            return None
    del here.watched[label]
    if cost.memory > MEMORY_BUDGET:
        st.warning(
            f"{label} would need about {cost.memory / 1024**3:.1f} GB of memory, and the budget "
            f"for one fit is {MEMORY_BUDGET / 1024**3:g} GB. Under Advanced, use fewer components "
            f"or cap the instances per bag. {note}"
        )
        return None

    def press() -> None:
        started(start(task, label))

    with st.container(horizontal=True, vertical_alignment="center"):
        if job and job.error:
            st.error(f"{label} stopped. {md(job.error)} {note}")
        else:
            time = f"It takes about {format_duration(cost.seconds)}." if cost.seconds else ""
            st.info(f"{label} {'was cancelled' if cancelled else 'has not started'}. {time} {note}")
        st.button(
            "Continue" if cancelled and live else button,
            key=f"start {label}",
            type="primary",
            on_click=press,
        )
    return None


def require_live(task: Task[T], label: str, button: str, patience: float = 0.3) -> T | None:
    """As `require`, for work whose partial results the page draws as they come."""
    note = "Results appear as they finish, and are kept."
    return require(task, label, button, note=note, live=True, patience=patience)


def start(task: Task, label: str) -> Job:
    """Start a task from a button. It goes on, shown in the sidebar, whatever the user does next."""
    here = session()
    here.cancelled.discard(task.identity)
    here.asked[task.identity] = label
    return QUEUE.submit(task, here, asked=True)


def watch(identity: Hashable, label: str) -> None:
    session().watched[label] = identity, session().turn


def follow(job: Job, label: str, live: bool = False) -> None:
    """Show a job's place in the queue or its progress, with Cancel. At its end the page reruns."""
    here, seen, calls = session(), job.fraction, count()
    watch(job.identity, label)
    job.watchers.add(here)
    crowded = QUEUE.place(job) > 2  # a class that all poll at once would slow the jobs down

    @st.fragment(run_every=2.0 if crowded else 1.0 if live else 0.5)
    def poll() -> None:
        # The first call is part of the page's own run, whose new widget values a rerun would drop.
        if next(calls) and (not job.active or (live and job.fraction != seen)):
            st.rerun()
        place = QUEUE.place(job)
        doing = f"waiting, number {place} in the queue" if place else md(job.message)
        st.progress(job.fraction, f"{label} · {doing}")

    def cancel() -> None:
        here.cancelled.add(job.identity)
        here.asked.pop(job.identity, None)
        QUEUE.cancel(job, here)

    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            poll()
        if job.lane != "umap":  # outside the fragment, whose reruns would swallow the click
            st.button("Cancel", key=f"cancel {label}", on_click=cancel)


def follow_other_jobs() -> None:
    """Follow the work that this tab started with a button, and that the page does not show."""
    here = session()
    loads = ("load", here.visitor.library.folder)
    for orphan in QUEUE.active():  # as after a reload
        mine = isinstance(orphan.identity, tuple) and orphan.identity[:2] == loads
        if mine and orphan.identity not in here.cancelled and not orphan.awaited:
            here.asked[orphan.identity] = "Reading your files"
    shown = {identity for identity, turn in here.watched.values() if turn == here.turn}
    for number, (identity, label) in enumerate(list(here.asked.items()), 1):
        job, numbered = QUEUE.find(identity), f"{number}\\. {label}"
        if job and job.active:
            if identity not in shown:
                follow(job, numbered)
            continue
        del here.asked[identity]
        if job and numbered in here.watched:
            ending = f"stopped. {md(job.error)}" if job.error else "is done."
            st.toast(f"{label} {ending}", duration="long")
