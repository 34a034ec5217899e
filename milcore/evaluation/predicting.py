"""A trained model on new files, and a saved model as a run again.

The file format is imported where it is used: it is slow to import, and Inspect does without it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.features import with_features
from milcore.data.files.sources import Source
from milcore.data.load import load_dataset
from milcore.data.wording import listed
from milcore.errors import DataError
from milcore.evaluation.inspection.out_of_range import outside_notes
from milcore.evaluation.run import Run, score_run
from milcore.models.base import BagClassifier
from milcore.progress import Progress, silent

if TYPE_CHECKING:
    from milcore.models.saving.file import PathLike, Saved


def save_run(run: Run, path: PathLike | BinaryIO, with_bags: bool = True) -> None:
    from milcore.models.saving import save_model

    save_model(run.model, path, run.data, train=run.train, seconds=run.seconds, with_bags=with_bags)


def restore_run(saved: Saved, progress: Progress = silent) -> Run:
    """Rebuild the run that was saved, with its scores computed afresh."""
    if saved.data is None:
        raise DataError("This model was saved without its bags, so it can only predict.")
    return score_run(saved.data, saved.model, saved.train, saved.test, saved.seconds, progress)


def training_run(saved: Saved) -> Run | None:
    """Return the unscored run that `predict_run` needs for likeness, if the bags were saved."""
    if saved.data is None:
        return None
    return Run(saved.data, saved.model, saved.train, saved.test, np.empty(0))


def predictor_of(run: Run) -> Saved:
    """Return what `read_new` needs of a run, without its bags."""
    from milcore.models.saving import Saved

    return Saved(run.model, run.data.class_names, run.data.feature_names, run.data.recipe)


def read_new(source: Source, saved: Saved, progress: Progress = silent, **options: Any) -> Dataset:
    """Read new files as bags with the model's regions, features and classes.

    `options` of `load_dataset` take precedence over the recipe.
    """
    recipe = {"feature_names": saved.feature_names, "training": False} | saved.recipe
    columns = recipe.get("columns", {}) | options.get("columns", {})
    choices: dict[str, Any] = recipe | options | {"columns": columns or None}
    return conform(load_dataset(source, progress=progress, **choices), saved)


def conform(data: Dataset, saved: Saved) -> Dataset:
    """Give `data` the model's features and classes. Labels stay if the model knows them all."""
    data = with_features(data, saved.feature_names)
    whole = data.whole and with_features(data.whole, saved.feature_names)
    names, y = saved.class_names, None
    notes = [*data.notes, *outside_notes(whole or data, saved.model.scaler_.extent)]
    cuts = [[each.recipe.get(key) for key in ("regions", "n_regions")] for each in (data, saved)]
    if cuts[0] != cuts[1] and all(regions for regions, _ in cuts):
        notes.append(
            "These pictures were cut into regions in another way than the model's training "
            "pictures. For reliable predictions, give the model the files themselves."
        )
    if data.y is not None:
        own = data.membership
        used = [name for name, has in zip(data.class_names, own.T, strict=True) if has.any()]
        if unknown := [name for name in used if name not in names]:
            notes = [*notes, f"The labels are ignored: the model has no class {listed(unknown)}."]
        else:
            member = own @ (np.array(data.class_names)[:, None] == np.array(names))
            if saved.model.multilabel_:
                y = member.astype(int)
            elif (member.sum(axis=1) == 1).all():
                y = np.array(names)[member.argmax(axis=1)]
            else:
                notes = [*notes, "The labels are ignored: the model gives each bag exactly one."]
    notes = list(dict.fromkeys(notes))  # bags from the library may have been conformed before
    return replace(data, y=y, class_names=names, notes=notes, instance_truth=None, whole=whole)


def predict_run(model: BagClassifier, data: Dataset, trained: Run | None = None) -> Run:
    """Make a run in which every bag is new. `data` is from `read_new` or `conform`.

    With `trained`, the run that the model is from, the new bags have likeness too.
    """
    every = np.arange(len(data))
    return Run(data, model, every[:0], every, model.class_scores(data.bags), trained=trained)
