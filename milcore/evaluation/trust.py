"""Whether a run's maps deserve belief: checks, each beside what chance would give."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata, sem, t

from milcore.data.images.masks import near_mask, packed_masks, true_mask
from milcore.display import Summarised, Summary
from milcore.evaluation.groups import split_units
from milcore.evaluation.holdout import draw_held_out
from milcore.evaluation.run import Run, fit_copy
from milcore.progress import Progress, portion, silent, span

# Conventions, which keep the checks to some seconds:
SHARES = (0.1, 0.2, 0.3, 0.5)  # of a bag's instances that are removed
HEADLINE_SHARE = 0.2  # the one that the verdict goes by
REFITS, LEFT_OUT = 4, 0.25  # for stability, each without this share of the training bags
MOST_BAGS = 100  # that a check uses
_DRAWS = 5  # random removals, against which removing the top instances is compared
_SIDE = 240  # pixels at which maps are compared with masks
_FEWEST = 6  # fewer units can all fall on one side by chance, more than one time in twenty


class Check(NamedTuple):
    """A mean over some `bags`, the mean by chance, and the 95% margin of their difference.

    Bags of one group are averaged first, so that each of the `units` counts once.
    """

    value: float
    chance: float
    margin: float
    bags: int
    units: int

    @classmethod
    def of(cls, values: np.ndarray, chance: np.ndarray | float, unit: np.ndarray) -> "Check | None":
        if not len(values):
            return None
        unit = np.unique_inverse(unit)[1]
        found, expected = (
            np.bincount(unit, np.broadcast_to(each, len(unit))) / np.bincount(unit)
            for each in (values, chance)
        )
        n = len(found)
        margin = t.ppf(0.975, n - 1) * sem(found - expected) if n >= _FEWEST else np.inf
        return cls(float(found.mean()), float(expected.mean()), float(margin), len(unit), n)

    @property
    def verdict(self) -> str:
        if abs(self.value - self.chance) <= self.margin:
            return "not clear of chance"
        return "above chance" if self.value > self.chance else "below chance"


@dataclass(frozen=True, eq=False, repr=False)
class Trust(Summarised):
    """A check that cannot be made is None, or is missing from its dict.

    Attributes:
        falls: (2, len(SHARES)) mean fall in score without the top instances, and random ones.
        removal: The fall at `HEADLINE_SHARE`.
        pointing: How often a quantity's map peaks on the class's mask, or on a true instance.
        agreement: The AUC of that map against the mask's pixels or the true instances, in a bag.
        stability: The rank correlation of a quantity between refits, within a bag.
        lit: How often activation is lit in a bag that has the class.
        dark: How often it is dark in a bag that lacks the class. The rest are false alarms.
    """

    falls: np.ndarray | None
    removal: Check | None
    pointing: dict[str, Check]
    agreement: dict[str, Check]
    stability: dict[str, Check]
    lit: Check | None = None
    dark: Check | None = None

    def summary(self) -> Summary:
        named = {"Removal": self.removal, "Lit with the class": self.lit, "Dark without": self.dark}
        kinds = {"Peak": self.pointing, "AUC": self.agreement, "Stability": self.stability}
        for kind, by_quantity in kinds.items():
            named |= {f"{kind} of {name}": check for name, check in by_quantity.items()}
        checks = {name: check for name, check in named.items() if check}
        passed = sum(check.verdict == "above chance" for check in checks.values())
        rows = {n: f"{c.value:.3g}, against {c.chance:.3g}: {c.verdict}" for n, c in checks.items()}
        return Summary(f"{passed} of {len(checks)} checks above chance", {}, rows)


def check_trust(run: Run, progress: Progress = silent) -> Trust:
    """Run every check, on held-out bags unless only training bags have the quantity."""
    falls = removal_falls(run, span(progress, 0, 0.3))
    top, random = falls[:, :, SHARES.index(HEADLINE_SHARE)].T
    pointing, agreement = _agreement(run)
    return Trust(
        falls.mean(axis=0) if len(falls) else None,
        Check.of(top, random, split_units(run.data)[_removable(run)]),
        pointing,
        agreement,
        _stability(run, span(progress, 0.3, 1)),
        *_detection(run),
    )


def removal_falls(run: Run, progress: Progress = silent) -> np.ndarray:
    """Return the (bags, 2, len(SHARES)) fall in the best score: top removed, then random."""
    rng = np.random.default_rng(0)
    bags = _removable(run)
    falls = np.empty((len(bags), 2, len(SHARES)))
    for row, i in enumerate(bags):
        progress(row / len(bags), "Removing instances")
        bag, k = run.data.bags[i], run.scores[i].argmax()
        top = np.argsort(-run.values("evidence", [i])[0][:, k], kind="stable")
        orders = [top, *(rng.permutation(len(bag)) for _ in range(_DRAWS))]
        counts = [max(1, round(share * len(bag))) for share in SHARES]
        left = [bag[order[count:]] for order in orders for count in counts]
        fall = run.scores[i, k] - run.model.class_scores(left)[:, k].reshape(len(orders), -1)
        falls[row] = fall[0], fall[1:].mean(axis=0)
    return falls


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Return Spearman's correlation where both are known; NaN if either is constant there."""
    known = np.isfinite(a) & np.isfinite(b)
    if not known.any() or not (np.ptp(a[known]) and np.ptp(b[known])):
        return np.nan
    return float(np.corrcoef(rankdata(a[known]), rankdata(b[known]))[0, 1])


def _sample(bags: np.ndarray) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(bags)[:MOST_BAGS])


def _removable(run: Run) -> np.ndarray:
    return _sample(run.test[run.data.sizes[run.test] > 1])


def _subjects(run: Run) -> dict[str, np.ndarray]:
    """Choose the bags on which each quantity is checked."""
    return {
        name: _sample(run.bags_with(name) if each.bags == "training" else run.test)
        for name, each in run.quantities.items()
        if each.shape != "order"
    }


def _detection(run: Run) -> tuple[Check | None, Check | None]:
    """Check `lit` and `dark`. By chance, as many bags are lit whether or not they have the class.

    Of two classes, only the one with the witnesses is there to be found.
    """
    if "activation" not in run.quantities or not len(bags := _sample(run.test)):
        return None, None
    classes = slice(None) if run.witness_class is None else [run.witness_class]
    lit = np.array([values.max(axis=0) > 0 for values in run.values("activation", bags)])
    lit, has, checks = lit[:, classes], run.truth[bags][:, classes], []
    for cases, right in ((has, lit), (~has, ~lit)):
        rows = cases.any(axis=1)
        found, chance = (
            np.broadcast_to(each, has.shape)[rows].mean(axis=1, where=cases[rows])
            for each in (right, right.mean(axis=0))
        )
        checks.append(Check.of(found, chance, split_units(run.data)[bags[rows]]))
    return checks[0], checks[1]


def _agreement(run: Run) -> tuple[dict[str, Check], dict[str, Check]]:
    """Check `pointing` and `agreement` on the bags that a class of theirs fills in part."""
    pointing, agreement = {}, {}
    if run.data.instance_truth is None:
        return {}, {}
    from sklearn.metrics import roc_auc_score  # slow to import, and Inspect opens without it

    for quantity, bags in _subjects(run).items():
        per_bag: dict[int, np.ndarray] = {}
        run.values(quantity, bags)  # quicker for all bags at once
        for i in bags:
            rows = []
            for k in np.flatnonzero(run.truth[i]):
                values, true, hit = _against_truth(run, quantity, i, int(k))
                if true.any() and not true.all():
                    peak = values == values.max()
                    rows.append((hit[peak].mean(), hit.mean(), roc_auc_score(true, values)))
            per_bag |= {i: np.mean(rows, axis=0)} if rows else {}
        hits, shares, aucs = np.reshape(list(per_bag.values()), (-1, 3)).T
        unit = split_units(run.data)[list(per_bag)]
        if check := Check.of(aucs, 0.5, unit):
            agreement[quantity] = check
        if check := Check.of(hits, shares, unit):
            pointing[quantity] = check
    return pointing, agreement


def _against_truth(run: Run, quantity: str, i: int, k: int) -> tuple[np.ndarray, ...]:
    """Return a map's values as they are drawn, where the class is, and where a peak is a hit.

    They are per pixel if the picture has a mask, and else per instance. Unknown ones are left out.
    """
    data = run.data
    assert data.instance_truth is not None
    values, truth = run.values(quantity, [i])[0][:, k], data.instance_truth[i][:, k]
    mask = true_mask(data, i, k, _SIDE) if packed_masks(data, i) else None
    if mask is None or data.pictures is None:
        known = np.isfinite(values + truth)
        return values[known], truth[known] > 0.5, truth[known] > 0.5
    if mask.any() and quantity in ("activation", "likeness"):
        values = (run.pixel_map if quantity == "activation" else run.likeness_map)(i, k, _SIDE)
    else:
        values = data.pictures.paint(i, values, _SIDE)
    known = np.isfinite(values)
    return values[known], mask[known], near_mask(mask)[known]


def _stability(run: Run, progress: Progress) -> dict[str, Check]:
    """Correlate maps between refits on subsamples. A bootstrap would let a bag match its copy."""
    data, subjects = replace(run.data), _subjects(run)  # a copy, to keep the run's likeness cached
    training = data.subset(run.train)
    maps: dict[tuple[str, int], list[np.ndarray]] = {}
    for seed in range(REFITS):
        train = run.train[~draw_held_out(training, split_units(training), LEFT_OUT, seed)]
        if len(train) == len(run.train):  # too few bags to leave any out
            return {}
        report = portion(progress, seed, REFITS, f"Refit {seed + 1} of {REFITS}")
        model = fit_copy(run.model, data.subset(train), report)
        refit = Run(data, model, train, run.test, run.scores)  # only its maps are read
        for quantity, bags in subjects.items():
            for i, table in zip(bags, refit.values(quantity, bags), strict=True):
                maps.setdefault((quantity, i), []).append(table)
    checks = {}
    for quantity, bags in subjects.items():
        means: dict[int, float] = {}
        for i in bags:
            correlations = [
                rank_correlation(a[:, k], b[:, k])
                for a, b in combinations(maps[quantity, i], 2)
                for k in np.flatnonzero(run.truth[i])
            ]
            means |= {i: np.nanmean(correlations)} if np.isfinite(correlations).any() else {}
        if check := Check.of(np.array(list(means.values())), 0.0, split_units(data)[list(means)]):
            checks[quantity] = check
    return checks
