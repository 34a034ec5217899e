"""Sentences that say what a map shows and where the data is from."""

import streamlit as st

from milcore.data.samples import SAMPLES
from milcore.evaluation.run import Quantity, Run
from milcore.ui.text import md
from milcore.ui.workspace import Workspace
from milcore.viz.scale import Scale


def noun(run: Run) -> str:
    """What to call an instance of this data."""
    return "instance" if run.data.pictures is None else "region"


def how_to_read(run: Run, quantity: Quantity) -> str:
    mark = noun(run)
    side = "held-out" if len(run.test) else "training"
    sentence = {
        "significance": f"Only whole bags were labelled, yet M3I learned which {mark}s to rely on: "
        "the **brighter**, the more. These are training bags.",
        "evidence": f"**Red** {mark}s speak for the class and **blue** ones against it. "
        f"These are {side} bags.",
        "concept": f"Coloured {mark}s belong to a concept: the **brighter**, the earlier it was "
        "selected. These are training bags.",
    }[quantity]
    return f"{sentence} Click one to see why."


def flat_warning(scale: Scale) -> None:
    if scale.flat and scale.quantity == "significance":
        st.warning(
            "The weights are flat: every instance counts the same, so this map says nothing. "
            "Raise C or the margin, and choose a variant that learns significance."
        )


def about_data(ws: Workspace) -> str:
    """Markdown."""
    if sample := SAMPLES.get(ws.source):
        return f"**{md(sample.title)}.** {md(sample.description)} {md(sample.credit)}"
    return f"**{md(ws.data.name)}.** Your own data. Only this browser can see it."
