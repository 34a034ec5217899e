"""Predictions for new bags: overlays, a table and downloads. Each bag opens in Inspect."""

import numpy as np
import streamlit as st
from PIL import Image

from milcore.data.pictures import Pictures
from milcore.data.wording import counted, listed
from milcore.evaluation.run import Run
from milcore.export import tables
from milcore.ui.gallery import PICTURE_SIDE, Card, Panel, gallery, legend
from milcore.ui.links import open_instance
from milcore.ui.marks import instance_at
from milcore.ui.text import md
from milcore.ui.views.model.downloads import offer_overlays, offer_table
from milcore.ui.widgets import one_page
from milcore.viz.overlay import overlay
from milcore.viz.scale import Scale, scale_of
from milcore.viz.style import class_colour

_PER_PAGE = 8


def show(new: Run, trained: Run | None) -> None:
    """Without `trained`, the run that the model came from, nothing leads to Inspect."""
    data, scale = new.data, scale_of(trained or new, "evidence")
    counts = zip(data.class_names, new.predicted.sum(axis=0), strict=True)
    tally = listed((f"{name} {count:,}" for name, count in counts if count), 8) or "no label"
    sentence = f"**{counted(len(data), 'bag')} from {md(data.name)}.** Predicted: {md(tally)}."
    if data.y is not None:
        sentence += f" They came with labels, and {new.right.mean():.0%} are right."
    st.markdown(sentence + " Click one to see why." * bool(trained))
    with st.container(horizontal=True):
        offer_table("New predictions", tables.predictions, new)
        offer_table("New instance scores", tables.instance_scores, new)
        offer_overlays("New overlays", new, "evidence", scale)
    if data.pictures is not None:
        legend(scale)
        _overlays(new, data.pictures, scale, bool(trained))
    event = st.dataframe(
        tables.predictions(new),
        key="new predictions",
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
    )
    if trained and (rows := event["selection"]["rows"]) and rows[0] < len(data):
        open_instance(rows[0], new=True)
    for note in data.notes:
        st.caption(md(note))


def _overlays(new: Run, pictures: Pictures, scale: Scale, linked: bool) -> None:
    place = st.container()
    bags = list(one_page(range(len(new.data)), _PER_PAGE, "new bags"))
    classes, cards = [np.flatnonzero(new.predicted[i]).tolist() for i in bags], []
    for i, values, predicted in zip(bags, new.values("evidence", bags), classes, strict=True):
        panels = [Panel(Image.fromarray(pictures.image(i, PICTURE_SIDE)))]
        for k in predicted:
            picture = overlay(pictures, i, values[:, k], scale, max_side=PICTURE_SIDE)
            panels.append(Panel(picture, new.data.class_names[k], class_colour(k)))
        cards.append(Card(panels, new.data.bag_ids[i], f"predicted {new.names(new.predicted[i])}"))
    with place:
        click = gallery(cards, "new overlays", clickable=linked)
    if click:
        i, about = bags[click.card], [None, *classes[click.card]][click.panel]
        open_instance(i, instance_at(pictures, i, click.at), about, new=True)
