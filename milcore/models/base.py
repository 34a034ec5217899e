"""The base class of every method: input checks, scaling, caching between fits, and prediction."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from milcore.bags import Bags, BagsLike, check_bags, column_names
from milcore.data.features import numbered_features
from milcore.data.wording import listed
from milcore.errors import DataError
from milcore.matching import farthest_points, threads_for
from milcore.models.calibration import fit_calibration, prior_logits, probabilities
from milcore.models.marks import MarkEffects
from milcore.models.scaling import BagScaler
from milcore.models.targets import read_groups, read_labels
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, silent, span

_SCALING_SHARE = 0.25  # of the progress of a fit
# If at least this share of the training bags has no label, a prediction may have none. Fewer are
# more likely to be labelling mistakes. A judgement.
_LABEL_FREE = 0.02


class Scaler(Protocol):
    """What a model needs of its fitted scaler, which is usually a `BagScaler`."""

    feature_range: np.ndarray | None = None  # (2, p) least and greatest values in training

    def transform(
        self, X: Sequence[np.ndarray], own: np.ndarray | None = None, progress: Progress = silent
    ) -> Bags:
        """Map checked bags to the coordinates that the model works in."""

    def choices(self, feature_names: Sequence[str]) -> list[str]:
        """Say what scaling does, in sentences."""
        return []


class BagClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier whose X is a list of (n_i, p) bags.

    A method implements `_fit` and `_class_scores`. One that the app can inspect also implements
    `_evidence`, and `_reorder` so that its classes can be renamed. `_choices` is optional. With
    two classes, each score is that class's lead, so one is the negative of the other.

    Where `own` is taken, it says for each bag which training bag it is, or is a part of, and is
    -1 for a new bag. That training bag's instances are then left out of the model, as they were
    in training, so that the bag is not recognised by matching itself.

    Attributes:
        calibrated: Whether `predict_proba` is fitted to out-of-sample scores.
        may_give_none_: Whether a bag can get no label, since some training bags have none.
        training_scores_: `class_scores` of the training bags with their `own`, if the fit
            computed them anyway. Not saved.
        sharpness_: What scores are multiplied by to give logits.
        intercepts_: (K,) what is then added, so that probabilities follow the classes' shares.
        feature_names_in_: The column names, only if the training bags were data frames.
        map_levels_: (3, K) the scale of its maps, if it was loaded from a file that has one.
        scaler_: The fitted scaler, from the given features to the r working coordinates.
        mark_effects_: What was learned from the marks, if there were any.
    """

    calibrated: ClassVar[bool] = False
    standardize: bool
    n_components: int | str | None
    max_instances: int | None
    classes_: np.ndarray
    multilabel_: bool
    may_give_none_: bool
    n_features_in_: int
    scaler_: Scaler
    training_scores_: np.ndarray | None
    sharpness_: float
    intercepts_: np.ndarray
    feature_names_in_: np.ndarray
    map_levels_: np.ndarray | None = None
    mark_effects_: MarkEffects | None
    _sweepable: tuple[str, ...] = ()  # the parameters that `_fit` may vary under one `FitCache`

    def fit(
        self,
        X: BagsLike,
        y: ArrayLike | None,
        progress: Progress | None = None,
        *,
        groups: ArrayLike | None = None,
        marks: Sequence[tuple] = (),
    ) -> Self:
        """Learn from a list of (n_i, p) bags and their (N,) labels or (N, K) 0/1 label matrix.

        `progress(fraction, message)` is called often, and may raise `milcore.Cancelled`. A fit
        that fails or is cancelled leaves the estimator as it was. Bags that share one of the (N,)
        `groups` stay together in every inner fold. `marks` are from `marks.index_marks`; what
        they say to ignore is also ignored in new bags.
        """
        return self.refit(X, y, {}, progress, groups=groups, marks=marks)

    def sweep(
        self,
        bags: BagsLike,
        y: ArrayLike | None,
        settings: Iterable[Mapping[str, Any]],
        progress: Progress | None = None,
        *,
        groups: ArrayLike | None = None,
        marks: Sequence[tuple] = (),
    ) -> Iterator[Self]:
        """Yield one fitted copy per dict of parameters, each equal to a fit of its own.

        Work that does not depend on the swept parameters is done once. `progress` runs from 0
        to 1 for each copy.
        """
        given = list(bags)
        memory: dict[str, Any] = {}
        for setting in settings:
            model = clone(self).set_params(**setting)
            yield model.refit(given, y, memory, progress, groups=groups, marks=marks)

    def refit(
        self,
        X: BagsLike,
        y: ArrayLike | None,
        memory: dict[str, Any],
        progress: Progress | None = None,
        *,
        groups: ArrayLike | None = None,
        marks: Sequence[tuple] = (),
    ) -> Self:
        """Fit, reusing the work in `memory` if only a parameter such as C has changed.

        `memory` starts as an empty dict and holds the work that a sweep would share. It recognises
        bags by their address, so do not change them in place, nor use it in two threads at once.
        """
        given, progress = list(X), progress or silent
        bags = check_bags(given)
        classes, membership, multilabel = read_labels(y, len(bags))
        group_numbers = read_groups(groups, len(bags))
        model = type(self)(**self.get_params(deep=False))  # so that a failure leaves self as it was
        model._check_parameters()
        labels = membership.tobytes(), multilabel, np.asarray(group_numbers).tolist(), list(marks)
        cache = self._cache_for(given, labels, memory) if self._sweepable else FitCache()
        scaling = span(progress, 0, _SCALING_SHARE)
        with threads_for(sum(map(len, bags))):
            model.scaler_, training = cache.get_or_compute(
                "training set",
                lambda: model._prepare_bags(
                    bags, membership, multilabel, group_numbers, marks, scaling
                ),
            )
            model.classes_, model.multilabel_ = classes, multilabel
            model.may_give_none_ = bool(np.mean(~membership.any(axis=1)) >= _LABEL_FREE)
            model.n_features_in_, model.mark_effects_ = bags[0].shape[1], training.mark_effects
            if (feature_names := column_names(given[0])) is not None:
                model.feature_names_in_ = feature_names
            model.training_scores_, model.sharpness_ = None, model._assumed_sharpness()
            model.intercepts_ = np.zeros(len(classes))
            model._fit(training, cache, span(progress, _SCALING_SHARE, 1))
        for optional in ("feature_names_in_", "map_levels_"):
            self.__dict__.pop(optional, None)
        self.__dict__.update(vars(model))
        return self

    def _cache_for(self, bags: list[ArrayLike], labels: tuple, memory: dict[str, Any]) -> FitCache:
        """Return the cache in `memory`, or a new one unless only `_sweepable` values differ."""
        addresses = [getattr(bag, "__array_interface__", id(bag)) for bag in bags]
        parameters = self.get_params(deep=False)
        fixed = {name: value for name, value in parameters.items() if name not in self._sweepable}
        if memory.get("inputs") != (inputs := (type(self), addresses, labels, fixed)):
            # The bags are referenced, so that nothing else can take their address.
            memory |= {"inputs": inputs, "bags": bags, "cache": FitCache()}
        cache: FitCache = memory["cache"]
        return cache

    def _prepare_bags(
        self,
        bags: list[np.ndarray],
        membership: np.ndarray,
        multilabel: bool,
        groups: np.ndarray | None,
        marks: Sequence[tuple],
        progress: Progress,
    ) -> tuple[Scaler, TrainingSet]:
        progress(0, "Scaling")
        scaler = self._fit_scaler(bags, membership, groups)
        scaled = scaler.transform(bags, np.arange(len(bags)), span(progress, 0.4, 1))
        mark_effects = MarkEffects.fit(scaled, membership, marks) if len(marks) else None
        scaled = _without_ignored(scaled, mark_effects)
        eligible = farthest_points(scaled, self.max_instances)
        return scaler, TrainingSet(scaled, membership, eligible, multilabel, mark_effects, groups)

    def _fit_scaler(
        self, bags: list[np.ndarray], membership: np.ndarray, groups: np.ndarray | None
    ) -> Scaler:
        return BagScaler(self.standardize, self.n_components).fit(bags, membership, groups)

    def class_scores(self, X: BagsLike, own: ArrayLike | None = None) -> np.ndarray:
        """Return (N, K) scores in the order of `classes_`, also for two; higher is likelier."""
        scaled = self._queries(X, own)
        with threads_for(len(scaled.instances)):
            return self._class_scores(scaled)

    def explain(self, bags: BagsLike, own: ArrayLike | None = None) -> list[np.ndarray]:
        """Return (n_i, K) evidence per bag: how much each instance speaks for each class."""
        scaled = self._queries(bags, own)
        with threads_for(len(scaled.instances)):
            return scaled.restored(self._evidence(scaled))

    def choices(
        self, feature_names: Sequence[str] | None = None, class_names: Sequence[str] | None = None
    ) -> list[str]:
        """Say what the fit chose from the training bags, in sentences."""
        check_is_fitted(self, "scaler_")
        fitted_names = list(getattr(self, "feature_names_in_", ()))
        features = feature_names or fitted_names or numbered_features(self.n_features_in_)
        classes = list(class_names or map(str, self.classes_.tolist()))
        return [
            *self.scaler_.choices(features),
            *self._decision_rule(classes),
            *self._choices(classes),
        ]

    def _decision_rule(self, class_names: list[str]) -> list[str]:
        """Say from which probability a class is predicted, unless the likeliest always is."""
        thresholds = self.probability_thresholds_
        even = 0.5 if self.multilabel_ else 1 / len(thresholds)
        if np.abs(thresholds - even).max() < 0.005:  # the same in whole percent
            return []
        each = [
            f"{name} from {100 * threshold:.2g}%"
            for name, threshold in zip(class_names, thresholds, strict=True)
        ]
        if self.multilabel_:
            rule = f"each label is predicted from its own probability: {listed(each)}"
        elif len(each) == 2:
            rule = f"the model predicts {each[thresholds.argmin()]} probability"
        else:
            rule = f"the model predicts the class furthest above its threshold: {listed(each)}"
        return [f"Probabilities follow the classes' shares. To allow for class sizes, {rule}."]

    def predict_proba(self, X: BagsLike) -> np.ndarray:
        """Return (N, K) probabilities in the order of `classes_`."""
        return self.probabilities(self.class_scores(X))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Compute `predict_proba` from `class_scores`."""
        logits = self.sharpness_ * self._logits(scores) + self.intercepts_
        return probabilities(logits, self.multilabel_)

    @property
    def probability_thresholds_(self) -> np.ndarray:
        """(K,) the probability from which each class is predicted, which is low for a rare class.

        Of more than two classes, the one whose probability is the largest multiple of its
        threshold is predicted.
        """
        thresholds: np.ndarray = self.probabilities(np.zeros((1, len(self.classes_))))[0]
        return thresholds

    def _calibrate(self, scores: np.ndarray, scored: np.ndarray, membership: np.ndarray) -> None:
        """Fit the probabilities to the held-out `scores` of the training bags `scored`."""
        if len(scored):
            fitted = fit_calibration(self._logits(scores), scored, membership, self.multilabel_)
            self.sharpness_, self.intercepts_ = fitted
        else:
            self.intercepts_ = prior_logits(membership, self.multilabel_)

    def decision_function(self, X: BagsLike) -> np.ndarray:
        """Return `class_scores`, but (N,) for two classes, where above 0 means `classes_[1]`."""
        scores = self.class_scores(X)
        return scores[:, 1] if scores.shape[1] == 2 and not self.multilabel_ else scores

    def predict(self, X: BagsLike) -> np.ndarray:
        """Return (N,) labels as they were given to `fit`, or (N, K) of 0/1 if multi-label."""
        chosen = self.choose(self.class_scores(X))
        return chosen.astype(int) if self.multilabel_ else self.classes_[chosen.argmax(axis=1)]

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """Turn scores into (N, K) booleans: the best class and, if multi-label, all above 0."""
        if self.may_give_none_:
            return scores > 0
        best = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
        return best | (scores > 0) if self.multilabel_ else best

    def score(self, X: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of bags whose label, or whole set of labels, is predicted exactly."""
        predicted = self.predict(X)
        right = predicted == np.asarray(y).reshape(predicted.shape)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        return float(np.average(right.reshape(len(right), -1).all(axis=1), weights=weights))

    def renamed(self, labels: Sequence[Any]) -> Self:
        """Copy this fitted single-label model, and call its class k `labels[k]`."""
        check_is_fitted(self, "scaler_")
        if self.multilabel_ or not len(set(labels)) == len(labels) == len(self.classes_):
            raise DataError("Renaming takes one new, distinct label for each class.")
        model, order = copy(self), np.argsort(labels)
        model.classes_, model.intercepts_ = np.asarray(labels)[order], self.intercepts_[order]
        if self.training_scores_ is not None:
            model.training_scores_ = self.training_scores_[:, order]
        if self.map_levels_ is not None:
            model.map_levels_ = self.map_levels_[:, order]
        if self.mark_effects_ is not None:
            model.mark_effects_ = self.mark_effects_.reordered(order)
        model._reorder(order, self.classes_)
        return model

    def _queries(self, bags: BagsLike, own: ArrayLike | None) -> Bags:
        """Check and scale bags that are to be scored."""
        check_is_fitted(self, "scaler_")
        checked = check_bags(bags, self.n_features_in_, getattr(self, "feature_names_in_", None))
        own = None if own is None else np.asarray(own)
        if own is not None and (own.shape != (len(checked),) or own.dtype.kind not in "iu"):
            raise DataError(f"own must hold one whole number for each of the {len(checked)} bags.")
        scaled = _without_ignored(self.scaler_.transform(checked, own), self.mark_effects_)
        return replace(scaled, own=own)

    def _check_parameters(self) -> None:
        self._require_flag("standardize")
        if self.n_components not in ("auto", None):
            self._require_number("n_components", 1, whole=True)
        if self.max_instances is not None:
            self._require_number("max_instances", 1, whole=True)

    def _require_number(
        self, name: str, least: float, most: float = np.inf, whole: bool = False
    ) -> None:
        value: Any = getattr(self, name)
        number = float(value) if isinstance(value, Integral if whole else Real) else np.nan
        if not (np.isfinite(number) and least <= number <= most):
            kind = "a whole number" if whole else "a number"
            span = f"of at least {least:g}" if most == np.inf else f"from {least:g} to {most:g}"
            raise DataError(f"{name} must be {kind} {span}, not {value!r}.")

    def _require_flag(self, name: str) -> None:
        if isinstance(value := getattr(self, name), str):  # "no" would count as true
            raise DataError(f"{name} must be True or False, not {value!r}.")

    def _require_choice(self, name: str, choices: Iterable[str]) -> None:
        if (value := getattr(self, name)) not in choices:
            raise DataError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        """Set the fitted state. `cache` keeps work from one setting of a sweep to the next."""
        raise NotImplementedError

    def _class_scores(self, bags: Bags) -> np.ndarray:
        raise NotImplementedError

    def _evidence(self, bags: Bags) -> np.ndarray:
        """Return the (n, K) evidence of the instances of all bags in turn."""
        raise DataError(f"{type(self).__name__} gives no evidence per instance. Use M3I or MILMPC.")

    def _choices(self, class_names: list[str]) -> list[str]:
        return []

    def _reorder(self, order: np.ndarray, before: np.ndarray) -> None:
        """Permute the per-class state, so that class k is the one formerly labelled
        `before[order[k]]`. Assign new attributes, since the original model shares the old ones.
        """
        raise NotImplementedError

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        """Return what `sharpness_` multiplies to give the logits."""
        return scores

    def _assumed_sharpness(self) -> float:
        """Return `sharpness_` for a model that has no held-out scores to be calibrated on."""
        return 1.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _without_ignored(bags: Bags, mark_effects: MarkEffects | None) -> Bags:
    return bags if mark_effects is None else bags.thinned(mark_effects.kept(bags))
