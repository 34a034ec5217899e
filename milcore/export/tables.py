"""A run's results as tables. `spreadsheet.to_csv` writes any of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from milcore.data.dataset import Dataset
from milcore.errors import DataError
from milcore.evaluation.groups import scores_by_group
from milcore.evaluation.inspection.browsing import bag_set_of
from milcore.evaluation.reporting import describe_marks
from milcore.evaluation.run import Run
from milcore.models.milmpc import concepts
from milcore.models.quantities import ScoredInstance
from milcore.viz.metrics import Metrics

_BOX = ["left", "top", "right", "bottom"]


def model_description(run: Run) -> str:
    """Name the method, its settings and the marks that it was trained with."""
    description = run.method.describe(run.model)
    if marks := run.training.marks:
        return f"{description}, with {describe_marks(marks)}"
    guided = getattr(run.model, "mark_effects_", None) is not None  # saved without its bags
    return description + ", with marks" * guided


def predictions(run: Run) -> pd.DataFrame:
    """Tabulate the bags, those without a label last. Several labels are joined by semicolons."""
    data = run.data
    table: dict[str, object] = {"bag": data.bag_ids}
    if data.groups is not None:
        table["group"] = data.groups
    table["predicted"] = _labels(data, run.predicted)
    if data.y is not None:
        table |= {"label": _labels(data, run.truth), "correct": run.right}
    if len(run.train):
        table["set"] = [bag_set_of(run, i) for i in range(len(data))]
    frame = pd.DataFrame(table | _score_columns(run, run.scores))
    return _and_unlabelled(run, frame, predictions)


def group_predictions(run: Run) -> pd.DataFrame:
    """Tabulate each patient or other group, by its bags' mean score on each side of the split.

    A group whose bags have different labels is neither right nor wrong.
    """
    data, frames = run.data, []
    if data.groups is None:
        raise DataError(f"{data.name} has no groups. Name a column as the group when reading it.")
    if run.unlabelled and data.whole and not len(run.train):  # all of a new group in one row
        scores = np.empty((len(data.whole), run.scores.shape[1]))
        scores[data.rows] = run.scores
        scores[np.setdiff1d(range(len(scores)), data.rows)] = run.unlabelled.scores
        whole = replace(data.whole, class_names=data.class_names)
        return group_predictions(Run(whole, run.model, run.train, np.arange(len(whole)), scores))
    for bags in filter(len, (run.test, run.train)):
        found = scores_by_group(data, bags, run.scores[bags])
        chosen = run.model.choose(found.scores)
        table: dict[str, Any] = {
            "group": found.names,
            "bags": found.sizes,
            "predicted": _labels(data, chosen),
        }
        if data.y is not None:
            right = pd.Series((chosen == found.truth).all(axis=1), dtype="boolean")
            table |= {"label": _labels(data, found.truth), "correct": right.where(found.uniform)}
        if len(run.train):
            table["set"] = bag_set_of(run, bags[0])
        frames.append(pd.DataFrame(table | _score_columns(run, found.scores)))
    return _and_unlabelled(run, pd.concat(frames, ignore_index=True), group_predictions)


def instance_scores(run: Run) -> pd.DataFrame:
    """Tabulate each instance's place, predicted class, that class's score, and every quantity.

    The prediction is the class of the highest activation, or none if no class is lit. Of two
    classes, what is not lit as the one with the witnesses is the other.
    """
    data, bags = run.data, np.arange(len(run.data))
    table = _places(data)
    table.insert(2, "set", np.repeat([bag_set_of(run, i) for i in range(len(data))], data.sizes))
    values = {name: np.concatenate(run.values(name, bags)) for name in run.quantities}
    basis = next(iter(values))  # activation, if the method has it
    scores, names = values[basis], np.array(data.class_names, dtype=object)
    if (k := run.witness_class) is not None:
        scores = np.outer(scores[:, k], np.where(np.arange(2) == k, 1, -1))
    best = scores.max(axis=1)
    table["predicted"] = np.where(best > 0, names[scores.argmax(axis=1)], "")
    table["score"], table["predicted by"] = best, basis
    parts = [
        pd.DataFrame(found, columns=[f"{quantity}: {name}" for name in names])
        for quantity, found in values.items()
    ]
    frame = pd.concat([table, *parts], axis=1).assign(model=model_description(run))
    return _and_unlabelled(run, frame, instance_scores)


def top_instances(run: Run) -> pd.DataFrame:
    """Rank, for each class, the highest-scoring instance of each bag that has the class."""
    instances, rows = [], []
    for quantity in run.quantities:
        for k, name in enumerate(run.data.class_names):
            for rank, one in enumerate(run.top(quantity, k, len(run.data)), 1):
                instances.append(one)
                rows.append((name, quantity, rank, one.value))
    scores = pd.DataFrame(rows, columns=["class", "quantity", "rank", "score"])
    return _places_of(run.data, instances).join(scores).assign(model=model_description(run))


def class_results(run: Run) -> pd.DataFrame:
    """Tabulate each class's precision, recall and F1. Some bags must be held out."""
    from sklearn.metrics import precision_recall_fscore_support

    truth, predicted = run.truth[run.test], run.predicted[run.test]
    results = precision_recall_fscore_support(truth, predicted, zero_division=np.nan)
    columns = zip(("precision", "recall", "F1", "held-out bags"), results, strict=True)
    return pd.DataFrame(
        {"class": run.data.class_names, **dict(columns), "model": model_description(run)}
    )


def learned_metrics(run: Run) -> pd.DataFrame:
    """Stack M3I's matrix M of each class, over the axes that the model works in."""
    metrics = Metrics.of(run.model, run.data.feature_names, run.data.class_names)
    rows = pd.MultiIndex.from_product([metrics.classes, metrics.axes], names=["class", "axis"])
    table = pd.DataFrame(np.concatenate(metrics.matrices), rows, metrics.axes)
    table = table.reset_index(allow_duplicates=True)
    table.insert(table.shape[1], "model", model_description(run), allow_duplicates=True)
    return table


def concept_members(run: Run) -> pd.DataFrame:
    """Tabulate the members of each of MILMPC's concepts, with its seed first."""
    instances, rows = [], []
    for k, found in concepts.concept_sets(run).items():
        analysis = concepts.analyse_concepts(run, k)
        for step, concept in zip(found.history, analysis.concepts, strict=True):
            members = concepts.members(run, k, step["iteration"])
            about = (run.data.class_names[k], step["iteration"], step["relevance"], step["novelty"])
            instances += members
            rows += [
                (*about, concept.contribution, concept.role, place == 0)
                for place in range(len(members))
            ]
    table = pd.DataFrame(
        rows, columns=["class", "concept", "relevance", "novelty", "use", "role", "seed"]
    )
    return table.join(_places_of(run.data, instances)).assign(model=model_description(run))


def _score_columns(run: Run, scores: np.ndarray) -> dict[str, Any]:
    """Return the last columns of a table of predictions."""
    found = {"probability": run.model.probabilities(scores), "score": scores}
    columns = {
        f"{kind}: {name}": table[:, k]
        for kind, table in found.items()
        for k, name in enumerate(run.data.class_names)
    }
    return columns | {"model": model_description(run)}


def _and_unlabelled(
    run: Run, table: pd.DataFrame, make: Callable[[Run], pd.DataFrame]
) -> pd.DataFrame:
    if run.unlabelled is None:
        return table
    rest = make(run.unlabelled)
    if len(run.train):
        rest["set"] = "unlabelled"
    return pd.concat([table, rest], ignore_index=True)


def _labels(data: Dataset, chosen: np.ndarray) -> list[str]:
    return [";".join(data.class_names[k] for k in np.flatnonzero(row)) for row in chosen]


def _places(data: Dataset) -> pd.DataFrame:
    """Identify every instance. x and y are in the file's units, and the box in picture pixels."""
    names = [data.instance_name(i, j) for i, size in enumerate(data.sizes) for j in range(size)]
    bags = np.repeat(np.array(data.bag_ids, dtype=object), data.sizes)
    table = pd.DataFrame({"bag": bags, "instance": names})
    if data.texts is not None:
        table["text"] = [text for texts in data.texts for text in texts]
    if data.times is not None:
        table["time"] = np.concatenate(data.times)
    if data.marks:
        table["mark"] = _marks(data)
    if data.coords is not None:
        table[["x", "y"]] = np.concatenate(data.coords)
    if data.pictures is not None:
        table[_BOX] = np.concatenate([data.pictures.boxes(i) for i in range(len(data))])
    return table


def _marks(data: Dataset) -> np.ndarray:
    """Return each instance's marks in words, such as "is cat; is not dog"."""
    sizes = data.sizes
    starts = dict(zip(data.bag_ids, np.cumsum(sizes) - sizes, strict=True))
    words = np.full(sizes.sum(), "", dtype=object)
    for mark in data.marks:
        row, said = starts[mark.bag] + mark.instance, f"{mark.kind} {mark.label or ''}".strip()
        words[row] = f"{words[row]}; {said}" if words[row] else said
    return words


def _places_of(data: Dataset, instances: list[ScoredInstance]) -> pd.DataFrame:
    starts = np.cumsum(data.sizes) - data.sizes
    return _places(data).iloc[[starts[i] + j for i, j, _ in instances]].reset_index(drop=True)
