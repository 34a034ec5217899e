"""The one evaluation procedure: which bags each fold tests on."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from milcore.data.dataset import Dataset
from milcore.data.labels import given_test_bags
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.evaluation.groups import divides_a_group, split_units, unit_counts

USUAL_FOLDS = 10  # the convention of the MIL benchmarks
_TEST_LEFT_OUT = "The bags marked as test are left out."


class Split(NamedTuple):
    """Indices of one fold's training and test bags. `repeat` and `fold` count from 0."""

    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Procedure:
    """Repeated stratified k-fold, by group if the data has groups, or the data's own folds.

    Attributes:
        folds: None means 10, or as many as the smallest class has bags or groups, if fewer.
        repeats: How many times the folds are drawn.
        seed: Fixes the folds, and the shuffle.
        own_folds: Use the data's fold column if it has one, in place of `folds` and `repeats`.
            A column of train and test gives one split. If False, new folds are drawn, but
            without the bags marked as test, which are never trained on.
        shuffled: The control: permute the labels first, so that nothing can be learned.
        tuning: Leave out the bags that such a column marks as test, and cross-validate on the rest.
    """

    folds: int | None = None
    repeats: int = 3
    seed: int = 0
    own_folds: bool = True
    shuffled: bool = False
    tuning: bool = False

    def uses_own_folds(self, data: Dataset) -> bool:
        return self.own_folds and data.folds is not None

    def prepare(self, data: Dataset) -> tuple[Dataset, list[Split]]:
        """Return the data with the labels to learn and without its pictures, and its splits."""
        data, test = replace(data, pictures=None, whole=None), given_test_bags(data.folds)
        if test is not None and (self.tuning or not self.own_folds):
            rest = data.subset(np.flatnonzero(~test))
            data, test = replace(rest, folds=None, notes=[*data.notes, _TEST_LEFT_OUT]), None
        self._check(data)
        names, own = _own_folds(np.asarray(data.folds)) if self.uses_own_folds(data) else ([], None)
        if self.shuffled:
            data = _shuffle_labels(data, own, self.seed)
        assignments = self._draw_folds(data) if own is None else [own]
        if assignments[0].max() == 0:
            raise DataError("The fold column has only one value, which leaves nothing to train on.")
        splits = [
            Split(repeat, fold, np.flatnonzero(of != fold), np.flatnonzero(of == fold))
            for repeat, of in enumerate(assignments)
            for fold in range(of.max() + 1)
        ]
        if own is not None and test is not None:
            names = [names[own[test.argmax()]]]
            splits = [Split(0, 0, np.flatnonzero(~test), np.flatnonzero(test))]
        membership = data.membership
        for split in splits:
            if (membership[split.train] == membership[split.train[0]]).all():
                name = names[split.fold] if names else split.fold + 1
                raise DataError(
                    f"Without fold {name}, all bags have the same label, so nothing can be "
                    "learned from them. Spread each class over several folds."
                )
        return data, splits

    def describe(self, data: Dataset, splits: list[Split]) -> str:
        """Word the procedure as a phrase for a caption."""
        last = splits[-1]
        if self.uses_own_folds(data):
            text = f"cross-validation on the data's own {last.fold + 1} folds"
            if len(splits) == 1:
                sizes = f"{len(last.train):,} training and {len(last.test):,} test bags"
                text = f"the data's own split into {sizes}"
            if any(divides_a_group(data, split.train, split.test) for split in splits):
                text += ", which put bags of one group on both sides"
        else:
            text = "stratified " if _can_stratify(_strata(data), last.fold + 1) else ""
            text += f"{last.fold + 1}-fold cross-validation"
            text += "" if data.groups is None else " by group"
            text += f", {counted(last.repeat + 1, 'repeat')}, seed {self.seed}"
            text += ", leaving out the bags marked as test" * (_TEST_LEFT_OUT in data.notes)
        return text + (", with shuffled labels" if self.shuffled else "")

    def _check(self, data: Dataset) -> None:
        numbers = ("folds", 2 if self.folds is None else self.folds, 2)
        for name, value, least in (numbers, ("repeats", self.repeats, 1), ("seed", self.seed, 0)):
            if not isinstance(value, Integral) or not least <= value < 2**32:
                raise DataError(f"{name} must be a whole number of at least {least}, not {value}.")
        if data.y is None:
            raise DataError(f"{data.name} has no labels, and evaluation needs them.")
        if (data.membership == data.membership[0]).all():
            same = "the same labels" if data.multilabel else "one class"
            raise DataError(f"All bags have {same}. Evaluation needs at least two classes.")
        if data.multilabel or self.uses_own_folds(data):
            return
        if len(lone := np.array(data.class_names)[(unit_counts(data) > 0).sum(axis=0) == 1]):
            noun = "bag" if data.groups is None else "group"
            raise DataError(
                f"The class {listed(lone)} has only one {noun}, which cannot be both trained on "
                f"and tested. Add another {noun}, or leave the class out."
            )

    def _draw_folds(self, data: Dataset) -> np.ndarray:
        """Return the (repeats, N) fold of each bag."""
        strata, folds = _strata(data), self.folds or default_folds(data)
        if folds > len(strata):
            there = counted(len(strata), "bag" if data.groups is None else "group")
            raise DataError(f"{folds} folds cannot be made from {there}. Ask for fewer folds.")
        kind = RepeatedStratifiedKFold if _can_stratify(strata, folds) else RepeatedKFold
        repeats = 1 if folds == len(strata) else self.repeats  # leave-one-out never varies
        splitter = kind(n_splits=folds, n_repeats=repeats, random_state=self.seed)
        assigned = np.empty((repeats, len(strata)), dtype=int)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            for number, (_, test) in enumerate(splitter.split(strata, strata)):
                assigned[number // folds, test] = number % folds
        return assigned[:, split_units(data)]


def default_folds(data: Dataset, most: int = USUAL_FOLDS) -> int:
    """Choose up to `most` folds, but so few that each can test every class."""
    counts = unit_counts(data)
    per_class = (counts > 0).sum(axis=0)
    room = len(counts) // 2 if data.multilabel else per_class[per_class > 0].min(initial=most)
    return int(max(2, min(most, room)))


def _strata(data: Dataset) -> np.ndarray:
    """Return the rarest label of each bag or group."""
    has = unit_counts(data) > 0
    return np.where(has, has.sum(axis=0), np.inf).argmin(axis=1)


def _can_stratify(strata: np.ndarray, folds: int) -> bool:
    """Tell whether scikit-learn can: it refuses if every stratum has fewer bags than folds."""
    return bool(np.bincount(strata).max() >= folds)


def _own_folds(column: np.ndarray) -> tuple[list[str], np.ndarray]:
    """List the folds' names, with "2" before "10", and each bag's place among them."""
    written = column.astype(str).tolist()
    names = sorted(set(written), key=lambda name: (len(name), name))
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[name] for name in written])


def _shuffle_labels(data: Dataset, folds: np.ndarray | None, seed: int) -> Dataset:
    """Permute the labels; within each fold if folds are given, which keeps their balance."""
    assert data.y is not None
    order, rng = np.arange(len(data)), np.random.default_rng(seed)
    blocks = np.zeros(len(data)) if folds is None else folds
    for block in np.unique(blocks):
        order[blocks == block] = rng.permutation(order[blocks == block])
    return replace(data, y=data.y[order], instance_truth=None, marks=())
