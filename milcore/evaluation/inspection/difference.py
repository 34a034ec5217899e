"""What changed from one run to another of the same data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from milcore.data.dataset import Indices
from milcore.data.wording import listed
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.models.method import format_setting

TOP_SHARE = 0.1  # of a class's instances, whose share of the weight is its concentration
_NOTICED = 0.01  # a smaller change in concentration is not mentioned


@dataclass(frozen=True, eq=False)
class Difference:
    """Two runs, which may differ in their method, settings, marks or split."""

    before: Run
    after: Run

    def __post_init__(self) -> None:
        one, other = self.before.data, self.after.data
        same = one.bag_ids == other.bag_ids and one.class_names == other.class_names
        if not (same and np.array_equal(one.sizes, other.sizes)):
            raise DataError("Only runs on the same bags and classes can be set side by side.")

    @cached_property
    def held_out(self) -> np.ndarray:
        """The bags that neither run was trained on. Only these are a fair test of both."""
        return np.intersect1d(self.before.test, self.after.test)

    @property
    def accuracy(self) -> tuple[float, float] | None:
        """Before and after, on `held_out`."""
        if not len(bags := self.held_out):
            return None
        return float(self.before.right[bags].mean()), float(self.after.right[bags].mean())

    @cached_property
    def flipped(self) -> np.ndarray:
        """Of `held_out`, the bags whose prediction changed."""
        changed = (self.before.predicted != self.after.predicted).any(axis=1)
        return self.held_out[changed[self.held_out]]

    @property
    def now_right(self) -> np.ndarray:
        return self.flipped[self.after.right[self.flipped]]

    @property
    def now_wrong(self) -> np.ndarray:
        return self.flipped[self.before.right[self.flipped]]

    @property
    def quantities(self) -> list[str]:
        """Those that both runs have, and whose maps can so be compared."""
        return [name for name in self.after.quantities if name in self.before.quantities]

    @cached_property
    def changes(self) -> list[str]:
        """What was done differently, such as "C 100 → 1000"."""
        before, after = self.before, self.after
        if before.method is after.method:
            labels = {control.parameter: control.label for control in after.method.controls}
            old, new = before.model.get_params(), after.model.get_params()
            found = [
                f"{labels.get(name, name)} "
                f"{format_setting(old[name])} → {format_setting(new[name])}"
                for name in new
                if old[name] != new[name]
            ]
        else:
            found = [f"{before.method.title} → {after.method.title}"]
        if (marks := set(before.training.marks)) != (others := set(after.training.marks)):
            same = len(marks) == len(others)
            found.append("other marks" if same else f"marks {len(marks)} → {len(others)}")
        return found + ["another split"] * (not np.array_equal(before.train, after.train))

    def concentration(self, k: int | None = None) -> tuple[float, float] | None:
        """Return that of the method's own quantity before and after, if it is a weight."""
        name = self.after.learned
        if name not in self.quantities or self.after.quantity(name).shape != "weight":
            return None
        pair = concentration(self.before, name, k), concentration(self.after, name, k)
        return None if np.isnan(pair).any() else pair

    def changed_most(self, quantity: str, k: int | None = None) -> list[tuple[int, int]]:
        """List (bag, class) pairs, for class k or all, by the largest change of an instance."""
        bags = np.intersect1d(self.before.bags_with(quantity), self.after.bags_with(quantity))
        bags = bags if k is None else bags[self.after.truth[bags, k]]
        old, new = (comparable_values(run, quantity, bags) for run in (self.before, self.after))
        moves = {
            (i, c): np.nan_to_num(np.abs(b[:, c] - a[:, c])).max()
            for i, a, b in zip(bags.tolist(), old, new, strict=True)
            for c in (np.flatnonzero(self.after.truth[i]).tolist() if k is None else [k])
        }
        return sorted(moves, key=lambda pair: -moves[pair])

    def sentence(self, k: int | None = None) -> str:
        """Say in plain text what changed, for class k or for all."""
        parts = [self._predictions()]
        if (pair := self.concentration(k)) and abs(pair[1] - pair[0]) >= _NOTICED:
            name, noun = self.after.learned, self.after.noun
            parts.append(
                f"the top {TOP_SHARE:.0%} of {noun}s hold {pair[1]:.0%} of the {name}, "
                f"from {pair[0]:.0%}"
            )
        if self.before.method is self.after.method:
            parts += self.after.method.changes(self.before, self.after, k)
        changes = listed(self.changes, 3) or "Nothing was changed"
        return f"{changes[0].upper()}{changes[1:]}: {'; '.join(parts)}."

    def _predictions(self) -> str:
        if self.accuracy is None:
            return "no bag is held out of both, so accuracy cannot be compared"
        old, new = (f"{share:.0%}" for share in self.accuracy)
        text = "accuracy " + (f"stays at {new}" if old == new else f"goes from {old} to {new}")
        if not (len(self.now_right) or len(self.now_wrong)):
            return text
        return f"{text} ({len(self.now_right):,} now right, {len(self.now_wrong):,} now wrong)"


def concentration(run: Run, quantity: str, k: int | None = None) -> float:
    """Return the share of class k's weight on its top instances, or the classes' mean."""
    table = np.concatenate(run.values(quantity, run.bags_with(quantity)))
    shares = []
    for column in table.T if k is None else [table[:, k]]:
        if (weights := np.sort(column[np.isfinite(column)])[::-1]).any():
            held = np.append(0, np.cumsum(weights)) / weights.sum()
            shares.append(np.interp(TOP_SHARE, np.linspace(0, 1, len(held)), held))
    return float(np.mean(shares)) if shares else np.nan


def comparable_values(run: Run, quantity: str, bags: Indices) -> list[np.ndarray]:
    """Return, per bag, (n_i, K) values in the form in which two runs are compared.

    A weight is divided by its class's mean. An order is 1 for its members and 0 for the rest.
    """
    tables, shape = run.values(quantity, bags), run.quantity(quantity).shape
    if shape == "order":
        return [np.isfinite(table).astype(float) for table in tables]
    if shape == "signed":
        return tables
    every = np.concatenate(run.values(quantity, run.bags_with(quantity)))
    means = np.nansum(every, axis=0) / np.isfinite(every).sum(axis=0).clip(1)
    return [table / np.where(means > 0, means, 1) for table in tables]
