"""Orders in which to look through bags."""

from typing import Literal

import numpy as np

from milcore.evaluation.run import Run

Order = Literal["mistakes", "uncertain", "file"]
_QUICK_LIKENESS = 15_000  # training instances, up to which their likeness takes about a second
_VISIBLE = 0.5  # of a high peak (the 90th percentile); chosen by eye, as lower ones are barely lit
_CANDIDATES = 12  # bags that are examined to open Inspect on, which limits the wait


def certainty(run: Run) -> np.ndarray:
    """Measure how far each bag's scores are from giving another prediction."""
    if run.model.multilabel_:
        return np.abs(run.scores).min(axis=1)
    second, best = np.sort(run.scores, axis=1).T[-2:]
    return (best - second) / 2


def sort_bags(run: Run, bags: np.ndarray, order: Order, k: int | None = None) -> list[int]:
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


def sort_by_clarity(run: Run, quantity: str, bags: np.ndarray, k: int | None = None) -> np.ndarray:
    """Sort bags by how clearly their map shows class k, or their own classes.

    Bags are sorted by the map's peak. But the highest weights of training bags are often in the
    hardest ones, so those with a visible peak are sorted by likeness, which no slider moves.
    """
    about, peaks = run.quantity(quantity), _peaks(run, quantity, bags, k)
    quick = run.data.sizes[run.train].sum() <= _QUICK_LIKENESS
    if not (quick and "likeness" in run.quantities and about.bags == "training"):
        return bags[np.argsort(-peaks, kind="stable")]
    faint = ~np.isfinite(peaks)
    if about.shape == "weight" and not faint.all():
        faint |= peaks < _VISIBLE * np.quantile(peaks[~faint], 0.9)
    return bags[np.lexsort((-_peaks(run, "likeness", bags, k), faint))]


def _peaks(run: Run, quantity: str, bags: np.ndarray, k: int | None) -> np.ndarray:
    """Return each bag's leading value, or -inf if it has none. In an order, the first leads."""
    sign = -1 if run.quantity(quantity).shape == "order" else 1
    tables = zip(bags, run.values(quantity, bags), strict=True)
    columns = (table[:, run.truth[i] if k is None else k] for i, table in tables)
    return np.array([np.fmax.reduce(sign * each, None, initial=-np.inf) for each in columns])


def lit_counts(run: Run, k: int | None = None) -> tuple[int, int, int, int]:
    """Count the held-out bags whose activation is lit for class k, or for each class in turn.

    Returns:
        Those lit that have the class, all that have it, those lit that lack it, all that lack it.
    """
    classes = slice(None) if k is None else [k]
    lit = np.array([(table > 0).any(axis=0) for table in run.values("activation", run.test)])
    lit, has = lit[:, classes], run.truth[run.test][:, classes]
    return int(lit[has].sum()), int(has.sum()), int(lit[~has].sum()), int((~has).sum())


def opening_bag(run: Run, k: int | None = None) -> int:
    """Choose a bag to start on: if possible held out, of class k, and right by a wide margin.

    Among the best few, one whose evidence and activation peak on the same instance is preferred,
    because a bag can also win by its context, or by being far from every other class.
    """
    bags = run.bags_with("evidence")
    has_class = run.truth[bags].any(axis=1) if k is None else run.truth[bags, k]
    sound = has_class & run.right[bags]
    order = np.lexsort((certainty(run)[bags], sound, has_class))[::-1]
    if len(run.test) and "activation" in run.quantities:
        for i in bags[order[sound[order]][:_CANDIDATES]].tolist():
            c = opening_class(run, i) if k is None else k
            evidence, lit = (run.values(q, [i])[0][:, c] for q in ("evidence", "activation"))
            if evidence.argmax() == lit.argmax() and min(evidence.max(), lit.max()) > 0:
                return i
    return int(bags[order[0]])


def opening_class(run: Run, i: int) -> int:
    """Choose the class with bag i's highest score; among those that are wrong, if any are."""
    wrong = (run.predicted[i] != run.truth[i]) & (run.data.y is not None)
    return int(np.lexsort((run.scores[i], wrong))[-1])


def bag_set_of(run: Run, i: int) -> str:
    """Say whether the model has seen bag i."""
    return "training" if run.trained_on[i] else "held out" if len(run.train) else "new"
