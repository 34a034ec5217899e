"""The bags that the address names as `new`, which the Model and Inspect pages share."""

import streamlit as st

from milcore.errors import DataError
from milcore.evaluation.predicting import conform, predict_run, predictor_of
from milcore.evaluation.run import Run
from milcore.export import tables
from milcore.library.datasets import StoredPrediction
from milcore.library.source import Source
from milcore.library.tasks.task import json_digest
from milcore.progress import Progress
from milcore.ui import work
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import address, session

UNLABELLED = "unlabelled"  # stands for the data set's own bags without a label


def new_run(context: PageContext, shown: KeyedRun | None) -> Run | None:
    """Predict the new bags with the run on show or, without one, with the saved model."""
    if not (name := address()["new"]):
        return None
    source = context.source
    if name == UNLABELLED and shown and context.data.unlabelled:
        data, files = context.data.unlabelled, None
    elif files := context.visitor.source(name):
        data = session().use(files).data
    else:
        st.warning("The link's new bags are not here. They may have been deleted, or not be yours.")
        return None
    saved = predictor_of(shown.run) if shown else source.saved

    def predict(progress: Progress) -> Run:
        progress(0, "Scoring the bags")
        return predict_run(saved.model, conform(data, saved), shown.run if shown else None)

    task = work.Call(("prediction", source, shown and shown.key, files), predict)
    new = work.require(task, "Predicting", "Predict")
    if new and files and files.kind == "own":
        _store_predictions(context, shown, files, new)
    return new


def _store_predictions(
    context: PageContext, shown: KeyedRun | None, files: Source, new: Run
) -> None:
    """Keep the predictions with the files, and the run that made them."""
    source, library = context.source, context.visitor.library
    key = json_digest(source.stored_as, shown and shown.key, new.data.class_names)[:16]
    if any(kept.key == key for kept in library.predictions(files.id)):
        return
    model, query = source.title, context.settings.query
    if shown:
        model, query["run"] = f"{context.title(shown)}, trained on {source.title}", shown.key
        context.store_run(shown)
    table = tables.predictions(new).drop(columns="set", errors="ignore")
    kept = StoredPrediction(
        key=key,
        model=model,
        query={name: value for name, value in query.items() if value is not None},
        table=table.astype(object).where(table.notna(), None).to_dict("list"),
    )
    try:
        library.store_prediction(files.id, kept)
    except DataError as error:
        session().pending_warnings.add(f"The predictions could not be kept. {error}")
