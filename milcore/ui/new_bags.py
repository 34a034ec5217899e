"""The bags that were uploaded to be labelled, which the Model and Inspect pages share."""

from typing import NamedTuple

import streamlit as st

from milcore.evaluation.predicting import predict_run
from milcore.evaluation.run import Run
from milcore.models.registry import Model
from milcore.ui.workspace import Workspace

SLOT = "new bags"


class NewBags(NamedTuple):
    """`owner` names the data set, or the bare model, whose recipe they were read with."""

    owner: str
    run: Run
    size: int = 0


def new_run(ws: Workspace, model: Model, owner: str) -> Run | None:
    """`model` on the new bags, if there are any for it."""
    if (job := ws.jobs.get(SLOT)) and job.result is not None:
        size = max(job.size, sum(bag.nbytes for bag in job.result.run.data.bags))
        ws.kept[SLOT] = ws.jobs.pop(SLOT).result._replace(size=size)
        if (focus := ws.kept.get("focus")) and (focus.new or focus.previous):
            del ws.kept["focus"]
    kept = ws.kept.get(SLOT)
    if kept is None or kept.owner != owner:
        return None
    if kept.run.model is not model:
        with st.spinner("Scoring the new bags with this model"):
            kept = ws.kept[SLOT] = kept._replace(run=predict_run(model, kept.run.data))
    return kept.run
