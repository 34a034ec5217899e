"""Maps before and after, on one locked scale, and their difference."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from milcore.evaluation.inspection.claims import map_claim
from milcore.evaluation.inspection.difference import Difference
from milcore.evaluation.run import Run
from milcore.export.sheet import before_after_png
from milcore.ui import choices
from milcore.ui.bags import Look, instance_at, map_panel, open_instance, outcome, show_bags
from milcore.ui.bench import Bench
from milcore.ui.charts import chart
from milcore.ui.downloads import offer_figure
from milcore.ui.gallery import PICTURE_SIDE, Card, Panel, gallery, legend
from milcore.ui.sliding import Sliding
from milcore.ui.tab import screen
from milcore.ui.views.reading import caution
from milcore.viz import scale as scales
from milcore.viz.instances import bag_rows
from milcore.viz.overlay import overlay
from milcore.viz.style import class_colour

_PER_PAGE = 8


def show(
    difference: Difference, quantity: str, k: int | None, look: Look, follows: Bench | None = None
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
    caution([claim for claim in claims if claim.caution][:3])
    if change.flat:
        st.markdown(f"{title} did not change. Choose another map to see what did.")
    place = st.container(gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = choices.one_page(pairs, _PER_PAGE)
        if after.data.pictures:
            style = look.style, look.opacity
            offer_figure(
                lambda: before_after_png(before, after, quantity, shown[:6], *style), after
            )
    with place:
        if after.data.pictures:
            with st.container(horizontal=True, gap="small"):
                legend(locked, look.style, "content", masks=look.masks)
                legend(change, "heat", "content")
            start = pairs.index(shown[0])
            sliding = _sliding(follows, quantity, k, look, start) if follows else None
            cards = _cards(difference, quantity, shown, look)
            if click := gallery(cards, "changed maps", "triples", sliding=sliding):
                i, c = shown[click.card]
                at = instance_at(after.data.pictures, i, click.at)
                open_instance(after, i, at, c, map=quantity)
            return
        bags = list(dict.fromkeys(i for i, _ in shown))
        for word, run in (("Before", before), ("After", after)):
            st.markdown(f"**{word}**, for the bags that changed most")
            show_bags(run, quantity, bags, k, word, scale=locked)
        st.markdown("**Change**, from the largest gain down")
        tables = scales.difference(before, after, quantity, [i for i, _ in shown])
        values = [table[:, c] for table, (_, c) in zip(tables, shown, strict=True)]
        figure, _ = bag_rows(after, quantity, list(shown), scale=change, values=values)
        chart(figure, "Change", change.title, f"{before.description} → {after.description}")


def _sliding(
    bench: Bench, quantity: str, k: int | None, look: Look, start: int
) -> Sliding[Sequence[Card]]:
    """Preview a slider's next move against the run on show, or against the pinned one."""
    assert bench.before and bench.on_show
    against = bench.before if screen()["pinned"] else bench.on_show

    def draw(run: Run) -> Sequence[Card] | None:
        difference = Difference(against.run, run)
        if run is against.run or quantity not in difference.quantities:
            return None
        shown = difference.changed_most(quantity, k)[start : start + _PER_PAGE]
        return _cards(difference, quantity, shown, look)

    scene = f"{quantity} {k} against "
    return Sliding(bench, draw, scene + against.key, scene + bench.before.key)


def _cards(
    difference: Difference, quantity: str, shown: Sequence[tuple[int, int]], look: Look
) -> Sequence[Card]:
    before, after = difference.before, difference.after
    locked = scales.scale_of(after, quantity, before)
    change = scales.difference_scale(before, after, quantity)
    pictures, cards = after.data.pictures, []
    assert pictures
    tables = scales.difference(before, after, quantity, [i for i, _ in shown])
    for (i, k), table in zip(shown, tables, strict=True):
        drawn = [map_panel(run, quantity, i, k, locked, look).picture for run in (before, after)]
        drawn.append(overlay(pictures, i, table[:, k], change, look.opacity, PICTURE_SIDE, "heat"))
        words = ("Before", "After", f"Change for {after.data.class_names[k]}")
        panels = [Panel(p, word, class_colour(k)) for p, word in zip(drawn, words, strict=True)]
        note, tone = outcome(after, i)
        if not (after.trained_on[i] or np.array_equal(before.predicted[i], after.predicted[i])):
            note += f"; was {before.names(before.predicted[i])}"
        cards.append(Card(panels, after.data.bag_ids[i], note, tone, pictures.credit(i) or ""))
    return cards
