"""The run on show against the run before, or the pinned one: a sentence, and both runs' maps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import streamlit as st

from milcore.evaluation.inspection.claims import map_claim
from milcore.evaluation.inspection.difference import Difference
from milcore.evaluation.run import Run
from milcore.export.sheet import before_after_png
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.prefetch import SliderPreviews
from milcore.ui.session import address, set_query
from milcore.ui.views.captions import show_warnings
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import (
    Look,
    card_note,
    clicked_instance,
    map_legend,
    map_panel,
    open_instance,
)
from milcore.ui.widgets.downloads import figure_download
from milcore.ui.widgets.gallery import Card, Panel, gallery
from milcore.ui.widgets.text import md
from milcore.viz import scale as scales
from milcore.viz.faces import BagMap, face_of
from milcore.viz.style import class_colour

_PER_PAGE = 8  # bags: four rows of the gallery


def difference_of(
    context: PageContext, shown: KeyedRun, same_method: bool = False
) -> Difference | None:
    """Compare the run on show with the one before, or return None if there is none."""
    before = context.before
    if before is None or before.key == shown.key:
        return None
    if same_method and before.run.method is not shown.run.method:
        return None
    return Difference(before.run, shown.run)


def show_changes(difference: Difference | None, k: int | None = None) -> None:
    """Say what changed. The place is kept even if nothing did, so what follows is not redrawn."""
    with st.container():
        if difference is None:
            return
        pinned = bool(address()["pinned"])
        with st.container(
            horizontal=True, wrap=False, vertical_alignment="center", key="what_moved"
        ):
            against = "Against the pinned run" if pinned else "Against the run before"
            st.markdown(f"**{against}.** {md(difference.sentence(k))}", width="stretch")
            st.button(
                "Unpin" if pinned else "Pin",
                icon=":material/keep:",
                type="tertiary",
                help="A pinned run stays the one to compare with, whatever you change next.",
                on_click=set_query,
                kwargs={"pinned": None if pinned else 1},
            )
            closed = {"before": None, "pinned": None}
            st.button("Close", type="tertiary", on_click=set_query, kwargs=closed)


def changed_maps(
    difference: Difference,
    quantity: str,
    k: int | None,
    look: Look,
    follows: PageContext | None = None,
) -> None:
    """Show the bags whose maps changed most first. `follows` is as for `show_bags`."""
    before, after = difference.before, difference.after
    classes = range(after.truth.shape[1]) if k is None else [k]
    if not (pairs := difference.changed_most(quantity, k)):
        st.info("No bag has this map in both runs, so there is nothing to set side by side.")
        return
    locked, title = scales.scale_of(after, quantity, before), after.quantity(quantity).title
    change = scales.difference_scale(before, after, quantity)
    claims = (map_claim(after, quantity, c) for c in classes)
    show_warnings([claim for claim in claims if claim.caution][:3])
    if change.flat:
        st.markdown(f"{title} did not change. Choose another map to see what did.")
    place = st.container(gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = choices.paginate(pairs, _PER_PAGE)
        style = look.style, look.opacity
        figure_download(lambda: before_after_png(before, after, quantity, shown[:6], *style), after)
    with place:
        with st.container(horizontal=True, gap="small"):
            map_legend(after, locked, look, width="content")
            map_legend(after, change, Look("heat"), width="content")
        previews = _previews(follows, quantity, k, look, pairs.index(shown[0])) if follows else None
        cards, face = _cards(difference, quantity, shown, look), face_of(after)
        if click := gallery(cards, "changed maps", "triples", previews=previews, face=face):
            i, c = shown[click.card]
            open_instance(after, i, clicked_instance(after, quantity, i, c, click), c, map=quantity)


def _previews(
    context: PageContext, quantity: str, k: int | None, look: Look, start: int
) -> SliderPreviews:
    """Preview a slider's next move against the run on show, or against the pinned one."""
    assert context.before and context.current_run
    against = context.before if address()["pinned"] else context.current_run

    def draw(run: Run) -> Sequence[Card] | None:
        difference = Difference(against.run, run)
        if run is against.run or quantity not in difference.quantities:
            return None
        shown = difference.changed_most(quantity, k)[start : start + _PER_PAGE]
        return _cards(difference, quantity, shown, look)

    scene = f"{quantity} {k} against "
    return SliderPreviews(context, draw, scene + against.key, scene + context.before.key)


def _cards(
    difference: Difference, quantity: str, shown: Sequence[tuple[int, int]], look: Look
) -> Sequence[Card]:
    before, after = difference.before, difference.after
    locked = scales.scale_of(after, quantity, before)
    change = scales.difference_scale(before, after, quantity)
    face, cards = face_of(after), []
    tables = scales.difference(before, after, quantity, [i for i, _ in shown])
    for (i, k), table in zip(shown, tables, strict=True):
        same = look if face.is_picture else look.led_by(table[:, k])  # a picture shows all anyway
        drawn = [map_panel(run, quantity, i, k, locked, same).picture for run in (before, after)]
        drawn.append(face.bag(i, BagMap(table[:, k], change, k), replace(same, style="heat")))
        words = ("Before", "After", f"Change for {after.data.class_names[k]}")
        panels = [Panel(p, word, class_colour(k)) for p, word in zip(drawn, words, strict=True)]
        note, tone = card_note(after, i)
        if not (after.trained_on[i] or np.array_equal(before.predicted[i], after.predicted[i])):
            earlier = f"; before, predicted {before.names(before.predicted[i])}"
            note += "; was right" if before.right[i] else earlier
        cards.append(Card(panels, after.data.bag_ids[i], note, tone, face.credit(i)))
    return cards
