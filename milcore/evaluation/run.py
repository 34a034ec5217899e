"""A trained model together with its data: the one source of every score that is shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import clone

from milcore.data.dataset import Dataset
from milcore.data.wording import counted, format_probability, listed
from milcore.display import Summarised, Summary
from milcore.errors import DataError
from milcore.evaluation.groups import divides_a_group, judged_by_group, scores_by_group
from milcore.evaluation.holdout import holdout
from milcore.models.likeness import Likeness
from milcore.models.maps import (
    InstanceScorer,
    MapLevels,
    Mapper,
    activation_scorer,
    fit_levels,
    follows_edges,
    likeness_scorer,
)
from milcore.models.marks import index_marks
from milcore.models.method import Method
from milcore.models.quantities import ACTIVATION, EVIDENCE, LIKENESS, Quantity, ScoredInstance
from milcore.models.registry import method_of
from milcore.progress import Progress, silent, span

if TYPE_CHECKING:
    from milcore.notebook import BagFigure

# From this many training instances a model's own scores of its training bags are used, which saves
# a third of the wait. Rounding makes them differ from a reloaded model's, so small runs rescore.
_SCORED_ONCE_FROM = 15_000
_BATCH_BAGS, _BATCH_INSTANCES = 64, 100_000  # the most explained between two reports of progress
_CACHED_SPLITS = 3  # of a data set, whose likeness is kept; a judgement that limits memory


@dataclass
class _SplitLikeness:
    """Likeness depends on no model, so all runs of one split share it, its values and its maps."""

    fitted: Likeness
    values: dict[int, np.ndarray] = field(default_factory=dict)
    mapper: Mapper | None = None


# By data set and training bags. Other marks make another data set.
_LIKENESSES: WeakKeyDictionary[Dataset, dict[bytes, _SplitLikeness]] = WeakKeyDictionary()


@dataclass(eq=False, repr=False)
class Run(Summarised):
    """`model`, trained on the bags `train` of `data`. Bag indices are those of `data` throughout.

    Attributes:
        test: The held-out bags.
        scores: (N, K) class scores of every bag, in the order of `data.class_names`. A training
            bag is scored without the model's copies of its own instances, as it was in training.
        seconds: How long the fit took.
        known: What `values` has computed so far, by quantity and bag.
        trained: If the bags are new, the run that has the training bags. Likeness needs it,
            and activation takes its levels from it.
    """

    data: Dataset
    model: Any
    train: np.ndarray
    test: np.ndarray
    scores: np.ndarray
    seconds: float = 0.0
    known: dict[tuple[str, int], np.ndarray] = field(default_factory=dict, repr=False)
    trained: "Run | None" = field(default=None, repr=False)

    @cached_property
    def method(self) -> Method:
        return method_of(self.model)

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """What this run can say of single instances, by name."""
        known = list(self.method.quantities.values())
        known += [LIKENESS] * bool(len((self.trained or self).train))
        return {each.name: each for each in known if each.bags == "any" or len(self.train)}

    @property
    def training(self) -> Dataset:
        """The bags that the model was fitted on, with their marks."""
        source = self.trained or self
        return source.data.subset(source.train)

    @property
    def likeness(self) -> Likeness:
        return self._split_likeness.fitted

    @property
    def _split_likeness(self) -> _SplitLikeness:
        self.quantity(LIKENESS.name)
        source = self.trained or self
        known, split = _LIKENESSES.get(source.data, {}), source.train.tobytes()
        if split not in known:
            latest = [*known.items(), (split, _SplitLikeness(Likeness.fit(self.training)))]
            known = _LIKENESSES[source.data] = dict(latest[-_CACHED_SPLITS:])
        return known[split]

    @cached_property
    def mapper(self) -> Mapper:
        """What draws activation, on the scale of the training bags.

        A model that was saved without them has kept that scale. For any other model without them,
        these bags stand in, under their predicted labels.
        """
        self.quantity(ACTIVATION.name)
        if self.trained:
            return self.trained.mapper
        scorer = activation_scorer(self.model)
        if self.model.map_levels_ is not None:
            return Mapper(scorer, MapLevels(*self.model.map_levels_))
        return self._levelled(scorer)

    def _levelled(self, scorer: InstanceScorer) -> Mapper:
        bags = self.train if len(self.train) else self.test
        membership = (self.truth if len(self.train) else self.predicted)[bags]
        return Mapper(scorer, fit_levels(scorer, self.data, bags, membership, self.own(bags)))

    @cached_property
    def witness_class(self) -> int | None:
        """Of two classes, the one whose bags hold something that the other's lack. Else None.

        A method that takes a positive class has settled this in its fit. For any other it is
        judged on the training bags, and is None without them.
        """
        if len(self.data.class_names) != 2 or self.model.multilabel_:
            return None
        positive = getattr(self.model, f"{self.method.positive_parameter}_", None)
        if positive is not None:
            return self.model.classes_.tolist().index(positive)
        return self.likeness.witness_class if LIKENESS.name in self.quantities else None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached members that hold functions, which cannot be pickled."""
        dropped = ("mapper", "method", "quantities")
        return {name: value for name, value in vars(self).items() if name not in dropped}

    def own(self, bags: Iterable[int]) -> np.ndarray:
        """Return each bag's position in `train`, or -1: the `own` that a model takes."""
        position = np.full(len(self.data), -1)
        position[self.train] = np.arange(len(self.train))
        return position[np.fromiter(bags, int)]

    @cached_property
    def unlabelled(self) -> "Run | None":
        """The model on the bags that were read without a label, if there are any."""
        if (rest := self.data.unlabelled) is None:
            return None
        every, scores = np.arange(len(rest)), self.model.class_scores(rest.bags)
        trained = self if len(self.train) else self.trained
        return Run(rest, self.model, every[:0], every, scores, trained=trained)

    @property
    def choices(self) -> list[str]:
        """What the fit chose from the training bags, in sentences of plain text."""
        return self.model.choices(self.data.feature_names, self.data.class_names)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(N, K) class probabilities."""
        return self.model.probabilities(self.scores)

    @property
    def learned(self) -> str:
        """The name of the method's own quantity."""
        return (self.method.learned or EVIDENCE).name

    @property
    def description(self) -> str:
        """The method with its settings and marks, as every table and export names it."""
        source, described = self.trained or self, self.method.describe(self.model)
        marks = index_marks(source.training) if source.data.marks and len(source.train) else []
        return f"{described}, with {counted(len(marks), 'mark')}" if marks else described

    @property
    def noun(self) -> str:
        """What to call an instance of this data."""
        return self.data.nouns.instance

    @cached_property
    def warnings(self) -> list[str]:
        """Signs that the maps say little, in sentences of plain text."""
        found, predicted = self.method.warnings(self), self.predicted[self.bags_with("evidence")]
        if len(predicted) > 1 and (predicted == predicted[0]).all():
            found.append(
                f"Only {self.names(predicted[0])} is ever predicted for the "
                f"{'held-out' if len(self.test) else 'training'} bags. Try other settings."
            )
        if divides_a_group(self.data, self.train, self.test):
            found.append(
                "Some groups have bags on both sides of the split, so the held-out score flatters "
                "the model. Mark each group's bags alike."
            )
        return found

    @cached_property
    def predicted(self) -> np.ndarray:
        """(N, K) booleans: the predicted labels."""
        return self.model.choose(self.scores)

    @cached_property
    def truth(self) -> np.ndarray:
        """(N, K) booleans: the given labels."""
        return self.data.membership

    @cached_property
    def right(self) -> np.ndarray:
        """(N,) whether all of a bag's labels are predicted."""
        return (self.predicted == self.truth).all(axis=1)

    @cached_property
    def trained_on(self) -> np.ndarray:
        """(N,) booleans: the training bags."""
        return np.isin(np.arange(len(self.data)), self.train)

    def names(self, chosen: np.ndarray) -> str:
        """Put a row of `truth` or `predicted` in words."""
        return ", ".join(self.data.class_names[k] for k in np.flatnonzero(chosen)) or "no label"

    def prediction(self, i: int | str) -> str:
        """Put bag i's predicted labels in words, such as "roses (93%)"."""
        return self.describe_prediction(self.scores[self.data.bag_index(i)])

    def describe_prediction(self, scores: np.ndarray) -> str:
        """Name the labels that (K,) scores give, with their probabilities if calibrated."""
        (chosen,) = self.model.choose(scores[None])
        (chances,) = self.model.probabilities(scores[None])
        if not (self.model.calibrated and chosen.any()):
            return self.names(chosen)
        said = (
            f"{self.data.class_names[k]} ({format_probability(chances[k])})"
            for k in np.flatnonzero(chosen)
        )
        return ", ".join(said)

    def accuracy(self) -> tuple[float, float]:
        """Return the held-out accuracy of the model, and of predicting the commonest label."""
        answers, counts = np.unique(self.truth[self.train], axis=0, return_counts=True)
        majority = (self.truth[self.test] == answers[counts.argmax()]).all(axis=1)
        return float(self.right[self.test].mean()), float(majority.mean())

    def group_accuracy(self) -> tuple[int, int] | None:
        """Count the held-out groups that their bags' mean score gets right, and all of them.

        None unless the groups say more than the bags. Groups of mixed labels are left out, and
        must not be the majority.
        """
        if not (len(self.test) and judged_by_group(self.data)):
            return None
        found = scores_by_group(self.data, self.test, self.scores[self.test])
        right = (self.model.choose(found.scores) == found.truth).all(axis=1)[found.uniform]
        return (int(right.sum()), len(right)) if found.mostly_uniform else None

    def quantity(self, name: str) -> Quantity:
        if name not in self.quantities:
            has = ", ".join(self.quantities) or "none"
            raise DataError(f"This run has no quantity named {name!r}. It has {has}.")
        return self.quantities[name]

    def bags_with(self, quantity: str) -> np.ndarray:
        """Return the bags to show a quantity on: the held-out ones, if they have it."""
        learned = self.method.learned
        in_training = learned and learned.name == quantity and learned.bags == "training"
        if in_training and getattr(self.model, "bounded_", False):  # it keeps only some bags
            return self.train[[np.isfinite(v).any() for v in self.values(quantity, self.train)]]
        return self.train if in_training or not len(self.test) else self.test

    def in_turns(self, quantity: str, classes: Iterable[int | str]) -> list[int]:
        """Order `bags_with(quantity)`: each class's first, then each one's second, and so on."""
        return self.data.in_turns(self.bags_with(quantity), map(self.data.class_index, classes))

    def values(self, quantity: str, bags: Iterable[int | str]) -> list[np.ndarray]:
        """Return (n_i, K) values per bag, NaN where undefined."""
        about, wanted = self.quantity(quantity), [self.data.bag_index(i) for i in bags]
        missing = [i for i in dict.fromkeys(wanted) if (quantity, i) not in self.known]
        if about.bags == "training":
            missing = self.train.tolist() if self.trained_on[missing].any() else []
        if missing:
            found = zip(missing, about.values(self, missing), strict=True)
            self.known.update({(quantity, i): table for i, table in found})
        return [
            self.known[quantity, i]
            if (quantity, i) in self.known
            else np.full((len(self.data.bags[i]), len(self.data.class_names)), np.nan)
            for i in wanted
        ]

    def likeness_values(self, bags: Sequence[int]) -> list[np.ndarray]:
        """Compute the `values` of likeness, unless another run of this split has."""
        known = {} if self.trained else self._split_likeness.values
        missing = [i for i in bags if i not in known]
        found = self.likeness.values([self.data.bags[i] for i in missing], self.own(missing))
        known.update(zip(missing, found, strict=True))
        return [known[i] for i in bags]

    def pixel_map(self, i: int | str, k: int | str, max_side: int | None = None) -> np.ndarray:
        """Return the model's activation for class k over bag i's picture: above 0 where it is.

        The map has the shape of `data.region_map(i)`, and is NaN where there is no instance. A
        method that has no activation gives `likeness_map`.
        """
        i, k = self.data.bag_index(i), self.data.class_index(k)
        if ACTIVATION.name not in self.quantities:
            return self.likeness_map(i, k, max_side)
        if self.data.pictures and not follows_edges(self.data, i):  # a slide's values are kept
            values = self.values(ACTIVATION.name, [i])[0][:, k]
            return self.data.pictures.paint(i, values, max_side).astype(np.float32)
        return self.mapper.pixel_map(self.data, i, k, int(self.own([i])[0]), max_side)

    def likeness_map(self, i: int | str, k: int | str, max_side: int | None = None) -> np.ndarray:
        """Return likeness less its threshold, as `pixel_map` returns activation."""
        shared, i, k = self._split_likeness, self.data.bag_index(i), self.data.class_index(k)
        if shared.mapper is None:
            shared.mapper = (self.trained or self)._levelled(likeness_scorer(shared.fitted))
        found = shared.mapper.pixel_map(self.data, i, k, int(self.own([i])[0]), max_side)
        return found * np.float32(shared.mapper.levels.unit[k])

    def top(self, quantity: str, k: int | str, count: int) -> list[ScoredInstance]:
        """List the top instances for class k, at most one from each bag that has the class."""
        k = self.data.class_index(k)
        bags = [int(i) for i in self.bags_with(quantity) if self.truth[i, k]]
        sign = -1 if self.quantity(quantity).shape == "order" else 1
        instances = []
        for i, values in zip(bags, self.values(quantity, bags), strict=True):
            if not np.isnan(values[:, k]).all():
                best = int(np.nanargmax(sign * values[:, k]))
                instances.append(ScoredInstance(i, best, float(values[best, k])))
        return sorted(instances, key=lambda one: -sign * one.value)[:count]

    def show(
        self,
        bag: str | int | None = None,
        label: str | int | None = None,
        quantity: str | None = None,
    ) -> "BagFigure":
        """Draw a bag under its map, for a notebook. See `milcore.notebook.show`."""
        from milcore.notebook import show  # drawing is a higher layer, and loads on first use

        return show(self, bag, label, quantity)

    def report(self, path: str | PathLike[str], note: str = "") -> Path:
        """Write the report as one HTML file that opens offline. See `milcore.notebook.report`."""
        from milcore.notebook import report

        return report(self, path, note)

    def summary(self) -> Summary:
        facts = {"Training bags": f"{len(self.train):,}"}
        facts["Held-out bags" if len(self.train) else "New bags"] = f"{len(self.test):,}"
        if len(self.train) and len(self.test):
            accuracy, majority = self.accuracy()
            facts["Held-out accuracy"] = f"{accuracy:.0%}"
            facts["Majority-class rate"] = f"{majority:.0%}"
        details = {
            "Settings": self.description,
            "Classes": listed(self.data.class_names, 10),
            "Maps": ", ".join(self.quantities),
        }
        return Summary(f"{self.method.title} on {self.data.name}", facts, details)


def train_run(
    data: Dataset,
    model: Any,
    train: np.ndarray | None = None,
    test: np.ndarray | None = None,
    progress: Progress = silent,
    maps: bool = True,
    memory: dict[str, Any] | None = None,
) -> Run:
    """Fit a copy of `model` on the bags `train`, and score every bag.

    By default it trains on all bags but those that the data marks as test, which it never does.
    With `maps`, those of the held-out bags are made now, and otherwise when they are asked for.
    `memory` is as for `BagClassifier.refit`.
    """
    usable, reserved = holdout(data, 0)
    every = np.arange(len(data))
    if train is None:
        train = usable if test is None else np.setdiff1d(usable, every[test])
    train = every[train]
    test = np.setdiff1d(every, train) if test is None else every[test]
    if len(marked := np.intersect1d(train, reserved)):
        raise DataError(
            f"The data marks {listed(data.bag_ids[i] for i in marked)} as test, and such bags are "
            "never trained on. Take the split from holdout(data)."
        )
    started, training = perf_counter(), data.subset(train)
    if data.y is not None and not data.multilabel:
        absent = np.array(data.class_names)[~training.membership.any(axis=0)].tolist()
        if absent:
            raise DataError(f"No training bag has the class {listed(absent)}.")
    model = fit_copy(model, training, span(progress, 0, 0.8), memory)
    model = getattr(model, "best_estimator_", model)  # of one that tuned itself
    seconds = perf_counter() - started
    return score_run(data, model, train, test, seconds, span(progress, 0.8, 1), maps)


def fit_copy(
    model: Any, training: Dataset, progress: Progress = silent, memory: dict[str, Any] | None = None
) -> Any:
    """Fit a copy of `model` on some bags, with their groups and marks."""
    # A model numbers only the classes that it meets, and a fold may lack one.
    met = training.membership.any(axis=0) | training.multilabel
    names = list(compress(training.class_names, np.ravel(met)))
    usable = tuple(mark for mark in training.marks if mark.label in (None, *names))
    marks = index_marks(replace(training, class_names=names, marks=usable))
    memory = {} if memory is None else memory
    return clone(model).refit(
        training.bags, training.y, memory, progress, marks=marks, groups=training.groups
    )


def score_run(
    data: Dataset,
    model: Any,
    train: np.ndarray,
    test: np.ndarray,
    seconds: float = 0.0,
    progress: Progress = silent,
    maps: bool = True,
) -> Run:
    """Make the run of a fitted model."""
    progress(0, "Scoring the bags")
    run = Run(data, model, train, test, np.empty((len(data), len(model.classes_))), seconds)
    unscored = np.arange(len(data))
    if model.training_scores_ is not None and data.sizes[train].sum() >= _SCORED_ONCE_FROM:
        run.scores[train], unscored = model.training_scores_, np.setdiff1d(unscored, train)
    if len(unscored):
        bags = [data.bags[i] for i in unscored]
        run.scores[unscored] = model.class_scores(bags, run.own(unscored))
    large = data.sizes.sum() >= _SCORED_ONCE_FROM  # a page would wait for its activation
    wanted = [name for name in ["evidence", *["activation"] * int(large)] if name in run.quantities]
    batch = int(np.clip(_BATCH_INSTANCES // data.sizes.mean(), 1, _BATCH_BAGS))
    for first in range(0, len(test) * maps, batch):
        progress(0.5 + 0.5 * first / len(test), "Explaining the held-out bags")
        for name in wanted:
            run.values(name, test[first : first + batch])
    return run
