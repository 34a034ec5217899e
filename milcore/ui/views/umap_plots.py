"""UMAP of instances and of bags. PCA stands in, under its own name, until UMAP is ready."""

import re
from itertools import count

import numpy as np
import streamlit as st

from milcore.evaluation.inspection import projection
from milcore.evaluation.run import Run
from milcore.library.jobs.job import Job
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.umap_layout import UmapLayout
from milcore.models.m3i.metric_reading import MetricReading
from milcore.models.milmpc.concepts import Concept, Survey, concept_sets
from milcore.models.quantities import Spot
from milcore.ui import work
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, change, session
from milcore.ui.views.concepts import choose
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import open_instance, show_bags, show_instances
from milcore.ui.widgets.points import point_map
from milcore.ui.widgets.text import md
from milcore.viz.faces import face_of
from milcore.viz.points import PointMap, bag_map, instance_map, with_concepts

_MOST_LASSOED = 120  # which the address holds
_HOW = (
    "Click a point to open it, drag around several to see them, and zoom with Ctrl and the wheel. "
    "Neighbours in a plot are alike, but the sizes of gaps and clusters mean little."
)


def concept_map(
    context: PageContext, run: Run, k: int, by_use: list[Concept], step: int
) -> PointMap:
    """Lay out the training instances, with class k's concepts on them."""
    found = concept_sets(run)[k]
    members = np.column_stack([run.train[found.bag], found.instance])[found.members]
    ids, points = projection.sample_instances(run, members)
    places, name = laid_out(context, points, "instances")
    title = f"{name} of training instances, with the concepts of {run.data.class_names[k]}"
    return with_concepts(instance_map(run, k, ids, places, title), run, k, by_use, step)


def concept_maps(context: PageContext, run: Run, k: int, step: int, survey: Survey) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Where the concepts lie", anchor=False, width="stretch")
        pictured = _pictured(run)
    left, right = st.columns([3, 2])
    with left:
        instances = concept_map(context, run, k, survey.by_use, step)
        _draw(run, k, instances, "instances", pictured)
    with right:
        places, name = laid_out(context, survey.places, "bags")
        _draw(run, k, bag_map(run, k, places, f"{name} of bags in concept space"), "bags", pictured)
    labels = "A number labels a concept: point at it to see its members, and click to choose it."
    st.caption(f"{labels} {_HOW} {_sampled(run, instances)}")
    _lassoed(run, k)


def metric_maps(context: PageContext, run: Run, reading: MetricReading) -> None:
    """Plot the same instances by Euclidean distance, and by the class's metric."""
    ids, points = projection.sample_instances(run)
    pictured, k = _pictured(run), reading.k
    sides = {"before": points, "after": reading.mapped(points)}
    for column, (side, rows) in zip(st.columns(2), sides.items(), strict=True):
        with column:
            places, name = laid_out(context, rows, f"instances {side} learning")
            title = f"{name} {side} the metric of {reading.name}"
            _draw(run, k, shown := instance_map(run, k, ids, places, title), side, pictured)
    st.caption(f"{_HOW} {_sampled(run, shown)}")
    _lassoed(run, k)


def _pictured(run: Run) -> bool:
    return face_of(run).covers and choices.switch("thumbnails", "Thumbnails", True)


def _sampled(run: Run, shown: PointMap) -> str:
    total = run.data.sizes[run.train].sum()
    return f"These are {len(shown.ids):,} of {total:,} instances." * int(len(shown.ids) < total)


def _draw(run: Run, k: int, shown: PointMap, key: str, pictured: bool) -> None:
    point, group, lasso = point_map(run, shown, f"map-of-{key}", pictured=pictured)
    if point is not None:
        bag, *instance = shown.ids[point].tolist()
        open_instance(run, bag, instance[0] if instance else None, k)
    if group is not None:
        choose(group)
    if lasso is not None:
        rows = lasso[:: 1 + len(lasso) // (_MOST_LASSOED + 1)]
        ids = ",".join(".".join(map(str, row)) for row in shown.ids[rows].tolist())
        change(lasso=ids or None, of=len(lasso) or None, selected=None)
        st.rerun()


def _lassoed(run: Run, k: int) -> None:
    """Show the selection in the address, which lists bags, or instances as bag.instance."""
    found = re.findall(r"(\d{1,9})(?:\.(\d{1,9}))?", address()["lasso"])[:_MOST_LASSOED]
    sizes = run.data.sizes
    ids = [(int(i), j) for i, j in found if int(i) < len(sizes) and int(j or 0) < sizes[int(i)]]
    if not ids:
        return
    spots = [Spot(i, int(j), 0) for i, j in ids if j]
    total = max([len(ids), *address().numbers("of", 10**9)])
    with st.container(horizontal=True, vertical_alignment="center"):
        some = f", of which these are {len(ids)}" * (total > len(ids))
        st.markdown(f"**{total:,} selected {'instances' if spots else 'bags'}**{some}")
        st.button("Clear", type="tertiary", on_click=change, kwargs={"lasso": None, "of": None})
    if spots:
        show_instances(run, choices.one_page(spots, 40, "selected"), k, "lassoed instances")
    else:
        bags = choices.one_page([i for i, _ in ids], 12, "selected")
        show_bags(run, "evidence", bags, k, "lassoed bags")


def laid_out(context: PageContext, points: np.ndarray, what: str) -> tuple[np.ndarray, str]:
    """Return the points' places and the projection's name. The page reruns when UMAP is ready."""
    if len({row.tobytes() for row in points}) < projection.FEWEST_FOR_UMAP:
        return projection.pca_map(points), "PCA"
    layout = UmapLayout(points, context.source.library.cache)
    if (places := work.peek(layout)) is not None:
        return places, "UMAP"
    with st.sidebar:
        if (job := QUEUE.find(layout.identity)) and job.error:
            st.caption(f"UMAP failed, so this is PCA. {md(job.error)}")
            if st.button("Try UMAP again", key=f"retry {what}"):
                work.start(layout, "UMAP")
                st.rerun()
        else:
            work.watch(layout.identity, f"UMAP of {what}")
            _rerun_after(QUEUE.submit(layout, session()))
    return projection.pca_map(points), "PCA"


def _rerun_after(job: Job) -> None:
    """Wait for the job without showing anything, since the page is complete without it."""
    calls = count()

    @st.fragment(run_every=1)
    def poll() -> None:
        if next(calls) and not job.active:  # the first call is part of the page's own run
            st.rerun()

    poll()
