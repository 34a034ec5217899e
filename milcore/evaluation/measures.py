"""The scores of one fold's predictions."""

from typing import NamedTuple

import numpy as np

from milcore.evaluation.groups import GroupScores


class Measure(NamedTuple):
    """`sign` is 1 where higher is better, else -1. No value exceeds `most` or is below 0.

    `share_of` names what it counts, if it is a plain share.
    """

    title: str
    sign: int = 1
    most: float = 1.0
    share_of: str | None = None


MEASURES = {
    "accuracy": Measure("Accuracy", share_of="bags"),
    "balanced_accuracy": Measure("Balanced accuracy", share_of="bags"),
    "auc": Measure("AUC"),
    "micro_f1": Measure("Micro F1"),
    "macro_f1": Measure("Macro F1"),
    "hamming_loss": Measure("Hamming loss", -1),
    "one_error": Measure("One-error", -1, share_of="bags"),
    "coverage": Measure("Coverage", -1, np.inf),
    "ranking_loss": Measure("Ranking loss", -1),
    "average_precision": Measure("Average precision"),
    "group_accuracy": Measure("Accuracy per group", share_of="groups"),
    "group_auc": Measure("AUC per group"),
    "localisation": Measure("Localisation"),
}
BY_GROUP = ("group_accuracy", "group_auc")
_SINGLE = ("accuracy", "balanced_accuracy", "auc")
_MULTI = (
    *("micro_f1", "macro_f1", "hamming_loss", "one_error", "coverage", "ranking_loss"),
    *("average_precision", "accuracy"),
)


def measures_for(multilabel: bool) -> tuple[str, ...]:
    """List the keys of `MEASURES` that `score` gives. The first is the headline."""
    return _MULTI if multilabel else _SINGLE


def measure_title(measure: str, multilabel: bool) -> str:
    return "Exact match" if measure == "accuracy" and multilabel else MEASURES[measure].title


def score(
    truth: np.ndarray, scores: np.ndarray, chosen: np.ndarray, multilabel: bool
) -> dict[str, float]:
    """Score (n, K) true labels, class scores and predicted labels. NaN where undefined.

    Accuracy is the share of bags whose whole set of labels is right.
    """
    right = (truth == chosen).all(axis=1)
    found = _multi(truth, scores, chosen) if multilabel else _single(truth, scores, right)
    found["accuracy"] = right.mean()
    return {name: float(found[name]) for name in measures_for(multilabel)}


def score_groups(groups: GroupScores) -> dict[str, float]:
    """Compute `BY_GROUP`, for one label per bag, over the groups whose bags share their label."""
    truth, scores = groups.truth[groups.uniform], groups.scores[groups.uniform]
    if not len(truth):
        return dict.fromkeys(BY_GROUP, np.nan)
    right = truth[np.arange(len(truth)), scores.argmax(axis=1)]
    values = float(right.mean()), _single(truth, scores, right)["auc"]
    return dict(zip(BY_GROUP, values, strict=True))


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Average the AUC of each column against the rest, over those that have both outcomes."""
    from sklearn import metrics

    defined = truth.any(axis=0) & ~truth.all(axis=0)
    if not defined.any():
        return np.nan
    return float(metrics.roc_auc_score(truth[:, defined].squeeze(), scores[:, defined].squeeze()))


def _single(truth: np.ndarray, scores: np.ndarray, right: np.ndarray) -> dict[str, float]:
    recalls = [right[has].mean() for has in truth.T if has.any()]
    first = 1 if truth.shape[1] == 2 else 0  # two classes have one curve
    return {
        "balanced_accuracy": np.mean(recalls) if len(recalls) > 1 else np.nan,
        "auc": auc(truth[:, first:], scores[:, first:]),
    }


def _multi(truth: np.ndarray, scores: np.ndarray, chosen: np.ndarray) -> dict[str, float]:
    """Score multi-label predictions. The ranking measures leave out bags with no label."""
    from sklearn import metrics

    hits, mentions = 2 * (truth & chosen).sum(axis=0), truth.sum(axis=0) + chosen.sum(axis=0)
    found = dict.fromkeys(_MULTI, np.nan) | {"hamming_loss": (truth != chosen).mean()}
    if mentions.any():
        found["micro_f1"] = hits.sum() / mentions.sum()
        found["macro_f1"] = np.mean(hits / mentions.clip(1))  # an absent label counts as 0
    if (labelled := truth.any(axis=1)).any():
        truth, scores = truth[labelled], scores[labelled]
        found["one_error"] = 1 - truth[np.arange(len(truth)), scores.argmax(axis=1)].mean()
        found["coverage"] = metrics.coverage_error(truth, scores) - 1  # the field counts from 0
        found["ranking_loss"] = metrics.label_ranking_loss(truth, scores)
        found["average_precision"] = metrics.label_ranking_average_precision_score(truth, scores)
    return found
