"""What the current data set holds, and the data sets that can be derived from it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from milcore.data.dataset import Dataset
from milcore.data.labels import given_test_bags
from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.library.entries import DataEntry
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, inspect_address, navigate_now
from milcore.ui.slides.locating import locate_slides
from milcore.ui.upload import loading
from milcore.ui.views.captions import about_data, reading_notes
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.choices import paginate
from milcore.ui.widgets.gallery import Card, Panel, gallery, is_narrow
from milcore.ui.widgets.tables import candidates_table, instance_table
from milcore.ui.widgets.text import link, md
from milcore.viz.dataset import bag_sizes, class_balance
from milcore.viz.faces import Look, face_of
from milcore.viz.style import class_colour

_ROWS, _COLUMNS = 200, 40  # of the table of first instances: enough to check how a file was read


def show(context: PageContext) -> None:
    data = context.data
    st.markdown(about_data(context.source))
    counts = {
        "Bags": len(data),
        "Instances": data.sizes.sum(),
        "Features": len(data.feature_names),
        "Labels" if data.multilabel else "Classes": len(data.class_names),
    } | ({} if data.groups is None else {"Groups": len(np.unique(data.groups))})
    if (test := given_test_bags(data.folds)) is not None:
        counts["Set aside for testing"] = test.sum()
    if data.instance_truth is not None:
        known = sum(not np.isnan(rows).all() for rows in data.instance_truth)
        counts["Bags with instance labels, to check maps"] = known
    with st.container(horizontal=True, gap="medium"):
        for label, count in counts.items():
            st.metric(label, f"{count:,}", width="content")
    to_check, notes = reading_notes(data)
    if to_check:
        st.warning(f"**Check these before training**\n\n{to_check}")
    if notes:
        st.info(f"**How the files were read**\n\n{notes}")
    locate_slides(context)
    loading.reopen_button(context.source)
    _other_columns(context)
    _previews(data)
    left, right = st.columns(2)
    with left:
        chart(class_balance(data), "class-balance")
    if np.ptp(data.sizes):
        with right:
            chart(bag_sizes(data), "bag-sizes")
    title = "The first instances, as they were read"
    rows = st.expander(title, expanded=not data.described, on_change="rerun")
    if rows.open:
        rows.dataframe(_first_rows(data), hide_index=True)


def _previews(data: Dataset) -> None:
    face, member, cards = face_of(data), data.membership, []
    place = st.container()
    bags = paginate(data.mixed(np.arange(len(data))), 8 if is_narrow(face) else 3)
    for i in bags:
        label = ", ".join(np.array(data.class_names)[member[i]])
        colour = class_colour(member[i].argmax()) if label else ""
        panel = Panel(face.bag(i, look=Look(borders=True)), label, colour)
        size = counted(len(data.bags[i]), data.nouns.instance)
        cards.append(Card([panel], data.bag_ids[i], size, credit=face.credit(i)))
    with place:
        if click := gallery(cards, "previews", face=face):
            navigate_now(inspect_address(data.bag_ids[bags[click.card]], click.instance))


def _first_rows(data: Dataset) -> pd.DataFrame:
    pairs = [(i, j) for i in range(min(len(data), _ROWS)) for j in range(len(data.bags[i]))][:_ROWS]
    member, names = data.membership, np.array(data.class_names)
    about = {
        "Bag": [data.bag_ids[i] for i, _ in pairs],
        "Label": ["; ".join(names[member[i]]) for i, _ in pairs],
        "Instance": [data.instance_name(i, j) for i, j in pairs],
    }
    return instance_table(about, data, pairs, _COLUMNS)


def _other_columns(context: PageContext) -> None:
    """Offer to predict unlabelled bags, put back a left-out feature, or use another outcome."""
    data, source, library = context.data, context.source, context.visitor.library
    if data.unlabelled:
        there = link("predict them", address().to("model", new="unlabelled"))
        count = counted(len(data.unlabelled), "bag")
        st.markdown(f"Training leaves out {count}; {there}.")
    if data.left_out_names:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("Left out of the features:", width="content")
            for name in data.left_out_names[:8]:
                if st.button(f"Put {md(name)} back", help="Makes a second data set that has it."):
                    title = f"{source.title[:40]} with {name[:20]}"
                    open_derived(context, data.with_feature(name), title)
    if not (others := [one for one in data.candidates if one.name != data.outcome]):
        return
    with st.expander(f"Label the bags by another column ({len(others)} could be the outcome)"):
        candidates_table(others)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Outcome", [one.name for one in others], width=300)
            about = "Makes a second data set from the same features."
            if st.button("Use this outcome", help=about):
                if source.kind == "own":
                    _open(partial(library.with_outcome, source.id, name))
                else:
                    title = f"{source.title[:40]}-{name[:20]}"
                    open_derived(context, data.with_outcome(name), title)


def open_derived(context: PageContext, data: Dataset, name: str, page: str = "data") -> None:
    """Add `data`, which was made from the current data set, to the library, and go to it."""
    _open(partial(context.visitor.derive, context.source, data, name), page)


def _open(add: Callable[[], DataEntry], page: str = "data") -> None:
    try:
        entry = add()
    except DataError as error:
        st.error(md(error))
    else:
        navigate_now(PageAddress.of(entry, page))
