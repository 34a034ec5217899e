"""A trained model on new files, and a saved model as a run again."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.features import with_features
from milcore.data.files.disk_bags import stream_bags
from milcore.data.files.sources import InputFiles
from milcore.data.load import load_dataset
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.run import Run, score_run
from milcore.models.base import BagClassifier
from milcore.models.saving import PathLike, Saved, save_model
from milcore.progress import Progress, silent

# These limits are judgements, meant to catch a change of units and not ordinary drift.
_FAR = 3.0  # times the width of training's range, beyond its end
_MOSTLY, _ENOUGH = 0.5, 5  # a feature has moved if this share, in so many bags, is outside


def save_run(run: Run, path: PathLike | BinaryIO, with_bags: bool = True) -> None:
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
    return Saved(run.model, run.data.class_names, run.data.feature_names, run.data.recipe)


def read_new(
    source: InputFiles, saved: Saved, progress: Progress = silent, **options: Any
) -> Dataset:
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
    notes = [*data.notes, *_range_notes(whole or data, saved.model.scaler_.feature_range)]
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


def _range_notes(data: Dataset, feature_range: np.ndarray | None) -> list[str]:
    """Name the features that lie far outside the (2, p) least and greatest training values.

    Features that were constant in training do not count, since the model learned nothing of them.
    """
    if feature_range is None:
        return []
    least, most = feature_range
    width, outside, far_bags = most - least, np.zeros(len(least)), []
    low, high = np.full((2, len(least)), [[np.inf], [-np.inf]])
    far, varied = np.zeros(len(least), dtype=bool), width > 0
    for name, bag in zip(data.bag_ids, stream_bags(data.bags), strict=True):
        lowest, highest = bag.min(axis=0), bag.max(axis=0)
        low, high = np.minimum(low, lowest), np.maximum(high, highest)
        outside += ((bag < least) | (bag > most)).sum(axis=0)
        if (beyond := varied & (np.maximum(least - lowest, highest - most) > _FAR * width)).any():
            far |= beyond
            far_bags.append(name)
    moved = varied & (outside > _MOSTLY * data.sizes.sum()) & (len(data) >= _ENOUGH)

    def ranges(chosen: np.ndarray) -> str:
        return listed(
            (
                f"{data.feature_names[j][:30]} ({low[j]:.3g} to {high[j]:.3g}; trained on "
                f"{least[j]:.3g} to {most[j]:.3g})"
                for j in np.flatnonzero(chosen)
            ),
            limit=3,
        )

    notes = []
    if far.any():
        notes.append(
            f"Values far outside training's range are in {counted(len(far_bags), 'bag')} "
            f"({listed(far_bags, 3)}): {ranges(far)}. Such predictions are not to be trusted. "
            "Check the units, and any code for a missing value."
        )
    if (moved & ~far).any():
        notes.append(
            f"Most values lie outside training's range for {ranges(moved & ~far)}. The predictions "
            "are not to be trusted. Check the units."
        )
    return notes
