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
from milcore.models.m3i.metric_analysis import MetricAnalysis
from milcore.models.milmpc.concepts import Concept, ConceptAnalysis, concept_sets
from milcore.models.quantities import ScoredInstance
from milcore.ui import work
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, session, set_query, thumbnails_of
from milcore.ui.views.concepts import choose
from milcore.ui.web import component
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import open_instance, show_bags, show_instances
from milcore.ui.widgets.text import md
from milcore.viz.faces import face_of
from milcore.viz.points import PointMap, bag_map, instance_map, with_concepts

_MOST_LASSOED = 120  # which the address holds
_HOW = (
    "Click a point to open it, drag around several to see them, and zoom with Ctrl and the wheel. "
    "Neighbours in a plot are alike, but the sizes of gaps and clusters mean little."
)
_points = component("points")
_HEIGHT = 440  # pixels: a map and its caption fit a laptop's screen
_DESCRIBED = 240  # characters of an instance's description, which fit a tooltip
_GRID = 2000  # steps across a map, to which places are rounded


def _concept_map(
    context: PageContext, run: Run, k: int, by_contribution: list[Concept], step: int
) -> PointMap:
    """Lay out the training instances, with class k's concepts on them."""
    found = concept_sets(run)[k]
    members = np.column_stack([run.train[found.bag], found.instance])[found.members]
    ids, points = projection.sample_instances(run, members)
    places, name = _project(context, points, "instances")
    title = f"{name} of training instances, with the concepts of {run.data.class_names[k]}"
    return with_concepts(instance_map(run, k, ids, places, title), run, k, by_contribution, step)


def small_concept_map(context: PageContext, run: Run, k: int, height: int) -> None:
    """Plot the training instances, with the first concept of class k."""
    shown = _concept_map(context, run, k, [], 1)
    _draw(run, k, shown, "overview-map", pictured=False, small=height)
    st.caption(
        f"{md(shown.title.partition(',')[0])}: similar {run.noun}s lie close together. "
        "Diamonds are the first concept."
    )


def concept_maps(
    context: PageContext, run: Run, k: int, step: int, analysis: ConceptAnalysis
) -> None:
    """Plot the instances with all concepts, and the bags by their distances to those."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Where the concepts lie", anchor=False, width="stretch")
        pictured = _thumbnails_toggle(run)
    left, right = st.columns([3, 2])
    with left:
        instances = _concept_map(context, run, k, analysis.by_contribution, step)
        _draw(run, k, instances, "map-of-instances", pictured)
    with right:
        places, name = _project(context, analysis.places, "bags")
        bags = bag_map(run, k, places, f"{name} of bags in concept space")
        _draw(run, k, bags, "map-of-bags", pictured)
    labels = "A number labels a concept: point at it to see its members, and click to choose it."
    st.caption(f"{labels} {_HOW} {_sample_note(run, instances)}")
    _show_selection(run, k)


def metric_maps(context: PageContext, run: Run, analysis: MetricAnalysis) -> None:
    """Plot the same instances by Euclidean distance, and by the class's metric."""
    ids, points = projection.sample_instances(run)
    pictured, k = _thumbnails_toggle(run), analysis.k
    sides = {"before": points, "after": analysis.mapped(points)}
    for column, (side, rows) in zip(st.columns(2), sides.items(), strict=True):
        with column:
            places, name = _project(context, rows, f"instances {side} learning")
            shown = instance_map(
                run, k, ids, places, f"{name} {side} the metric of {analysis.name}"
            )
            _draw(run, k, shown, f"map-of-{side}", pictured)
    st.caption(f"{_HOW} {_sample_note(run, shown)}")
    _show_selection(run, k)


def _thumbnails_toggle(run: Run) -> bool:
    return face_of(run).is_picture and choices.toggle("thumbnails", "Thumbnails", True)


def _sample_note(run: Run, shown: PointMap) -> str:
    total = run.data.sizes[run.train].sum()
    return f"These are {len(shown.ids):,} of {total:,} instances." * int(len(shown.ids) < total)


def _show_selection(run: Run, k: int) -> None:
    """Show the selection in the address, which lists bags, or instances as bag.instance."""
    found = re.findall(r"(\d{1,9})(?:\.(\d{1,9}))?", address()["lasso"])[:_MOST_LASSOED]
    sizes = run.data.sizes
    ids = [(int(i), j) for i, j in found if int(i) < len(sizes) and int(j or 0) < sizes[int(i)]]
    if not ids:
        return
    instances = [ScoredInstance(i, int(j), 0) for i, j in ids if j]
    total = max([len(ids), *address().numbers("of", 10**9)])
    with st.container(horizontal=True, vertical_alignment="center"):
        some = f", of which these are {len(ids)}" * (total > len(ids))
        st.markdown(f"**{total:,} selected {'instances' if instances else 'bags'}**{some}")
        st.button("Clear", type="tertiary", on_click=set_query, kwargs={"lasso": None, "of": None})
    if instances:
        show_instances(run, choices.paginate(instances, 40, "selected"), k, "lassoed instances")
    else:
        bags = choices.paginate([i for i, _ in ids], 12, "selected")
        show_bags(run, "evidence", bags, k, "lassoed bags")


def _project(context: PageContext, points: np.ndarray, what: str) -> tuple[np.ndarray, str]:
    """Return the points' places and the projection's name. The page reruns when UMAP is ready."""
    if len({row.tobytes() for row in points}) < projection.FEWEST_FOR_UMAP:
        return projection.pca_map(points), "PCA"
    layout = UmapLayout(points, context.source.library.cache)
    if (places := work.cached_result(layout)) is not None:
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


def _draw(
    run: Run, k: int, shown: PointMap, key: str, pictured: bool, small: int | None = None
) -> None:
    """Draw a map, and act on a click or a lasso.

    Args:
        pictured: Whether some points are drawn as thumbnails.
        small: The height of a map without a title, in which only points can be chosen.
    """
    places = shown.places - shown.places.min(axis=0)
    places = np.rint(_GRID * places / np.where(places.any(axis=0), places.max(axis=0), 1))
    data, face = run.data, face_of(run)
    instances = shown.ids.tolist() if shown.ids.shape[1] == 2 else []
    content = {
        "name": key,
        "title": shown.title,
        "about": run.description,
        "height": small or _HEIGHT,
        "bare": bool(small),
        "grid": _GRID,
        "places": places.astype(int).tolist(),
        "ids": shown.ids.tolist(),
        "instances": [data.instance_name(i, j) for i, j in instances if data.instance_names],
        "descriptions": [_shorten(face.describe(i, j)) for i, j in instances],
        "noun": run.noun,
        "bags": {i: [data.bag_ids[i], note, face.credit(i)] for i, note in shown.notes.items()},
        "layers": [layer._asdict() for layer in shown.layers],
        "groups": [group._asdict() for group in shown.groups],
        "thumbnails": thumbnails_of(data),
        "pictured": pictured,
    }
    picked = _points(data=content, key=key, on_picked_change=lambda: None).get("picked") or {}
    if picked.get("count") != len(shown.ids):  # from a map that has since been replaced
        return
    if (point := picked.get("point")) is not None:
        bag, *instance = shown.ids[point].tolist()
        open_instance(run, bag, instance[0] if instance else None, k)
    if not small and (group := picked.get("group")) is not None:
        choose(group)
    if not small and (lasso := picked.get("lasso")) is not None:
        rows = lasso[:: 1 + len(lasso) // (_MOST_LASSOED + 1)]
        ids = ",".join(".".join(map(str, row)) for row in shown.ids[rows].tolist())
        set_query(lasso=ids or None, of=len(lasso) or None, selected=None)
        st.rerun()


def _shorten(text: str) -> str:
    return text[:_DESCRIBED] + "…" * (len(text) > _DESCRIBED)
