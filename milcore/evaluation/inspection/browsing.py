"""Orders in which to look through bags."""

from typing import Literal

import numpy as np

from milcore.evaluation.run import Run

Order = Literal["mistakes", "uncertain", "file"]
_QUICK_LIKENESS = 15_000  # training instances, up to which their likeness takes about a second


def certainty(run: Run) -> np.ndarray:
    """Measure how far each bag's scores are from giving another prediction."""
    if run.model.multilabel_:
        return np.abs(run.scores).min(axis=1)
    second, best = np.sort(run.scores, axis=1).T[-2:]
    return (best - second) / 2


def ordered(run: Run, bags: np.ndarray, order: Order, k: int | None = None) -> list[int]:
    """Order `bags`, or those of class k. Bags without labels are filtered by their predictions.

    "mistakes" puts the most confident mistake first, and goes on with the least certain bags.
    """
    labelled = run.data.y is not None
    if k is not None:
        bags = bags[(run.truth if labelled else run.predicted)[bags, k]]
    if order == "file":
        return bags.tolist()
    rank = certainty(run)[bags]
    if order == "mistakes" and labelled:
        rank = np.where(run.right[bags], rank, -1 - rank)
    return bags[np.argsort(rank, kind="stable")].tolist()


def clearest(run: Run, quantity: str, bags: np.ndarray, k: int | None = None) -> np.ndarray:
    """Sort bags by how clearly they show class k, or their own classes.

    Bags are sorted by the leading value of the quantity. But the highest weights of training bags
    are often in the hardest ones, so those are sorted by likeness, which no slider moves.
    """
    quick = run.data.sizes[run.train].sum() <= _QUICK_LIKENESS
    if quick and "likeness" in run.quantities and run.quantity(quantity).bags == "training":
        quantity = "likeness"
    sign = -1 if run.quantity(quantity).shape == "order" else 1
    peaks = [
        np.fmax.reduce(sign * table[:, run.truth[i] if k is None else k], None, initial=-np.inf)
        for i, table in zip(bags, run.values(quantity, bags), strict=True)
    ]
    return bags[np.argsort(np.negative(peaks), kind="stable")]


def lit_counts(run: Run, k: int | None = None) -> tuple[int, int, int, int]:
    """Count the held-out bags whose activation is lit for class k, or for each class in turn.

    Returns:
        Those lit that have the class, all that have it, those lit that lack it, all that lack it.
    """
    classes = slice(None) if k is None else [k]
    lit = np.array([(table > 0).any(axis=0) for table in run.values("activation", run.test)])
    lit, has = lit[:, classes], run.truth[run.test][:, classes]
    return int(lit[has].sum()), int(has.sum()), int(lit[~has].sum()), int((~has).sum())


def telling_bag(run: Run, k: int | None = None) -> int:
    """Choose a bag to start on: if possible held out, of class k, and right by a wide margin.

    A bag can also win by being far from every other class. One with evidence to show comes first.
    """
    bags = run.bags_with("evidence")
    wanted = run.truth[bags]
    if k is not None:
        wanted = wanted & (np.arange(wanted.shape[1]) == k)
    speaks = np.ones(len(bags), bool)
    if len(run.test):  # their evidence is already known
        pairs = zip(run.values("evidence", bags), wanted, strict=True)
        speaks = np.array([(evidence[:, classes] > 0).any() for evidence, classes in pairs])
    keys = certainty(run)[bags], speaks, run.right[bags], wanted.any(axis=1)
    return int(bags[np.lexsort(keys)[-1]])


def telling_class(run: Run, i: int) -> int:
    """Choose the class with bag i's highest score; among those that are wrong, if any are."""
    wrong = (run.predicted[i] != run.truth[i]) & (run.data.y is not None)
    return int(np.lexsort((run.scores[i], wrong))[-1])


def standing(run: Run, i: int) -> str:
    """Say whether the model has seen bag i."""
    return "training" if run.trained_on[i] else "held out" if len(run.train) else "new"
