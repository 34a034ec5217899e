"""The MILMPC estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from milcore.bags import Bags, BagsLike
from milcore.models.base import BagClassifier
from milcore.models.calibration import NO_BAGS
from milcore.models.milmpc.detector import Detector, MemberMatches
from milcore.models.milmpc.selection import ConceptSet
from milcore.models.milmpc.stages import ClassParameters, Stages
from milcore.models.positive import default_positive, named_positive, suggested_positive
from milcore.models.scaling import BagScaler
from milcore.models.subsampling import EXACT_INSTANCES, MOST_BAGS
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, portion, span

CONCEPTS = ("multiple", "single")
_NC, _C, _MIN_NOVELTY = 100, 30.0, 0.1  # the defaults, chosen on the five classic benchmarks
_EXACT_VOTES = 1.5e9  # the most that an exact fit counts, which takes about two seconds
# Two judgements, on overruling the positive class that the names suggest:
_GOOD_ENOUGH = 0.15  # below this mean hinge loss, the other class is not even tried
_CLEAR = 1.5  # standard errors by which the other class must do better
_REASONS = {
    "user": "as you chose",
    "data": "because its concepts tell the training bags apart better",
    "name": "as its name suggests and the training bags do not contradict",
}


class MILMPC(BagClassifier):
    """Select multiple-point concepts, embed each bag by its nearness to them, and train an SVM.

    A candidate concept is an instance of a positive bag together with its nearest neighbour in
    every other positive bag. Candidates are added by relevance times novelty. With more than two
    classes, or several labels per bag, each class has its own concepts and SVM, against the rest.

    Args:
        nc: The most concepts to select per class.
        C: The SVM's penalty on margin errors.
        min_novelty: A candidate qualifies if at least this share of its members is new. With 0,
            one new member is enough, and a large `nc` selects every positive instance.
        positive_class: With two classes, the one whose bags supply the concepts; by default the
            one whose concepts do better on held-out training bags.
        standardize: Scale each feature robustly on the training bags, and clip it at 3 unless its
            extreme values tell the classes apart.
        n_components: Reduce to this many principal components. "auto" reduces standardised data
            of more than 256 features to between 2 and 48, and None never reduces.
        max_instances: Let at most this many well-spread instances per bag form concepts.
        exact: True uses every instance and False a bounded number. None bounds large data.
        concept: "single" keeps only each concept's seed, as single-point methods do.

    Attributes:
        classes_: The sorted labels, or the column numbers of a label matrix.
        concept_sets_: A `ConceptSet` for each class; for two classes, only the positive one.
        detectors_: For the same keys, the concept members and the SVM over them.
        positive_chosen_by_: "user", "data" or "name"; None unless there are two classes.
        bounded_: Whether the bound on work left any instance out of the candidates.

    Example:
        >>> bags = [[[0, 0], [5, 5]], [[5, 4], [1, 0]], [[0, 1]], [[1, 1], [0, 0]]]
        >>> model = MILMPC(nc=2).fit(bags, ["yes", "yes", "no", "no"])
        >>> model.predict([[[4, 5], [0, 1]]]).tolist()
        ['yes']
    """

    calibrated = True
    _sweepable = ("nc", "C", "min_novelty", "positive_class", "concept")
    scaler_: BagScaler
    concept_sets_: dict[Any, ConceptSet]
    detectors_: dict[Any, Detector]
    positive_chosen_by_: str | None
    bounded_: bool

    def __init__(
        self,
        nc: int = _NC,
        C: float = _C,
        min_novelty: float = _MIN_NOVELTY,
        positive_class: Any = None,
        standardize: bool = True,
        n_components: int | str | None = "auto",
        max_instances: int | None = None,
        exact: bool | None = None,
        concept: str = "multiple",
    ) -> None:
        self.nc = nc
        self.C = C
        self.min_novelty = min_novelty
        self.positive_class = positive_class
        self.standardize = standardize
        self.n_components = n_components
        self.max_instances = max_instances
        self.exact = exact
        self.concept = concept

    @property
    def history_(self) -> list[dict[str, Any]]:
        """The histories of all concept sets, each row with its `class`."""
        sets = self.concept_sets_.items()
        return [{"class": label, **row} for label, found in sets for row in found.history]

    @property
    def stop_reason_(self) -> str:
        """ "nc" if the limit cut any class's selection short, else why the first one ended."""
        reasons = [found.stop_reason for found in self.concept_sets_.values()]
        return "nc" if "nc" in reasons else reasons[0]

    @property
    def positive_class_(self) -> Any:
        """Of two classes, the one that supplied the concepts. Otherwise None."""
        return next(iter(self.detectors_)) if len(self.detectors_) == 1 else None

    def transform(self, bags: BagsLike, own: ArrayLike | None = None) -> np.ndarray:
        """Return the (N, c) nearness to each concept set's `members`, set after set."""
        scaled = self._queries(bags, own)
        return np.hstack([detector.embed(scaled) for detector in self.detectors_.values()])

    def answers(self, bag: np.ndarray, label: Any, own: int = -1) -> MemberMatches:
        """Find one bag's nearest instance to each of the `members` of `concept_sets_[label]`."""
        scaled = self._queries([bag], None)
        position, h, without = self.detectors_[label].answers(scaled.instances, own)
        position = np.where(position < 0, -1, scaled.given_positions(position))
        return MemberMatches(position, h, without)

    def _evidence(self, bags: Bags) -> np.ndarray:
        """Return the fall in each class's score without the instance."""
        detectors = self.detectors_.values()
        return self._per_class([np.concatenate(found.evidence(bags)) for found in detectors])

    def _choices(self, class_names: list[str]) -> list[str]:
        said = []
        if self.positive_chosen_by_ is not None:
            name = class_names[self.classes_.tolist().index(self.positive_class_)]
            said = [f"Concepts come from the class {name}, {_REASONS[self.positive_chosen_by_]}."]
        sets = self.concept_sets_.values()
        count = sum(np.isfinite(found.relevance).sum() for found in sets)
        if not self.bounded_:
            return [*said, f"Trained on every bag, with {count:,} candidate concepts."]
        return [
            *said,
            f"To bound the work, concepts are formed among {count:,} training instances, chosen by "
            "likeness and at random. The others are in no concept, but every instance is searched "
            "and has evidence.",
        ]

    def _reorder(self, order: np.ndarray, before: np.ndarray) -> None:
        names = dict(zip(before[order].tolist(), self.classes_.tolist(), strict=True))
        having = [label for label in names if label in self.detectors_]
        self.concept_sets_ = {names[label]: self.concept_sets_[label] for label in having}
        self.detectors_ = {names[label]: self.detectors_[label] for label in having}
        if self.positive_class is not None:
            self.positive_class = self.positive_class_

    def _assumed_sharpness(self) -> float:
        """Assume that a bag on the SVM's margin is right about 9 times in 10."""
        return 1.1 if len(self.classes_) == 2 and not self.multilabel_ else 2.2

    def _class_scores(self, bags: Bags) -> np.ndarray:
        return self._per_class([detector.decision(bags) for detector in self.detectors_.values()])

    def _per_class(self, columns: list[np.ndarray]) -> np.ndarray:
        """Stack one column per class. Of two classes, the negative one gets the opposite sign."""
        if len(columns) == len(self.classes_):
            return np.column_stack(columns)
        signs = [1 if label in self.detectors_ else -1 for label in self.classes_.tolist()]
        return np.outer(columns[0], signs)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("nc", 1, whole=True)
        self._require_number("C", 1e-12)
        self._require_number("min_novelty", 0, 1)
        self._require_flag("exact")
        self._require_choice("concept", CONCEPTS)

    def is_bounded(self, sizes: np.ndarray, membership: np.ndarray) -> bool:
        """Tell whether a fit on bags of these (N,) sizes and (N, K) classes subsamples them."""
        if self.exact is not None:
            return not self.exact
        votes = (sizes @ membership * membership.sum(axis=0, dtype=float) ** 2).max()
        return bool(sizes.sum() > EXACT_INSTANCES or votes > _EXACT_VOTES or len(sizes) > MOST_BAGS)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        labels, given = self.classes_.tolist(), self.positive_class
        named = None if given is None else named_positive(labels, given)
        bounded = self.is_bounded(training.bags.sizes, training.membership)
        stages = cache.get_or_compute(
            "stages", lambda: Stages(training, bounded, span(progress, 0, 0.1))
        )
        targets, self.positive_chosen_by_ = list(range(len(labels))), None
        if len(labels) == 2 and not self.multilabel_:
            if named is None:
                k, self.positive_chosen_by_ = _positive(stages, labels, span(progress, 0.1, 0.8))
                targets, progress = [k], span(progress, 0.8, 1)
            else:
                targets, self.positive_chosen_by_ = [named], "user"
        setting = ClassParameters(self.nc, self.C, self.min_novelty, self.concept == "single")
        fits = [
            stages.fit(k, setting, portion(span(progress, 0.1, 1), done, len(targets)))
            for done, k in enumerate(targets)
        ]
        self.concept_sets_ = {labels[k]: fit.concepts for k, fit in zip(targets, fits, strict=True)}
        self.detectors_ = {labels[k]: fit.detector for k, fit in zip(targets, fits, strict=True)}
        self.bounded_ = stages.bounded
        if len(stages.sources) == len(training.bags):
            self.training_scores_ = self._per_class([fit.decisions for fit in fits])
        held_out = self._per_class([fit.held_out for fit in fits])
        columns = np.isfinite(held_out).any(axis=0)
        rows = np.flatnonzero(np.isfinite(held_out[:, columns]).all(axis=1) & (columns.sum() > 1))
        held_out = np.nan_to_num(held_out[rows], nan=NO_BAGS)
        self._calibrate(held_out, stages.sources[rows], training.membership)
        progress(1, "Done")


def _positive(stages: Stages, labels: list[Any], progress: Progress) -> tuple[int, str]:
    """Find the class whose concepts do better on held-out bags, and say what decided.

    It is judged at the default settings, so that no slider changes it. Where the names suggest a
    class, the other must do clearly better.
    """
    setting, membership = ClassParameters(_NC, _C, _MIN_NOVELTY, False), stages.used.membership

    def losses(k: int, turn: int) -> np.ndarray:
        """Return each bag's hinge loss while it was held out, or NaN."""
        values = stages.fit(k, setting, portion(progress, turn, 2)).held_out
        return np.clip(1 - np.where(membership[:, k], values, -values), 0, 2)

    suggested = suggested_positive(labels)
    first = default_positive(labels)
    own = losses(first, 0)
    scored = membership & np.isfinite(own)[:, None]
    if not scored.any(axis=0).all():
        return first, "name"
    weights, own = scored @ (0.5 / scored.sum(axis=0)), np.nan_to_num(own)
    if suggested is not None and weights @ own < _GOOD_ENOUGH:
        return first, "name"
    gains = own - np.nan_to_num(losses(1 - first, 1), nan=1)
    gain = weights @ gains
    error = np.linalg.norm(weights * (gains - gain))
    if gain > (1e-9 if suggested is None else _CLEAR * error + 1e-9):
        return 1 - first, "data"
    return first, "data" if gain < -1e-9 else "name"
