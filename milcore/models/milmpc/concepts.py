"""What MILMPC's concepts are worth, which their relevance alone does not say."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.optimize import linear_sum_assignment

from milcore.data.wording import counted, listed
from milcore.models.milmpc.detector import Detector
from milcore.models.milmpc.selection import ConceptSet
from milcore.models.quantities import ScoredInstance, TrainedModel
from milcore.models.scaling.extremes import mann_whitney
from milcore.progress import Progress, silent
from milcore.reduction import reduce_if_wide

# Judgements, which only choose the words that describe a concept:
_MARKS_FROM = 0.65  # the AUC from which a concept marks its class alone
_USED_FROM = 0.5  # of an even share of the contributions, from which a concept is used
_CLEAR = 3.0  # standard errors by which a concept's credit must differ between the classes
_SAME = 0.5  # the share of members that a concept keeps, if it is still the same concept
_TRAITS = 5  # features that describe a concept
_BATCH_INSTANCES = 100_000  # embedded at once: under a second between reports of progress
ROLES = {
    "alone": "marks the class",
    "together": "marks it with others",
    "background": "shared background",
}


class Concept(NamedTuple):
    """One concept, judged on the training bags.

    Attributes:
        number: From 1, in the order of selection.
        contribution: Its share of the gap that the classifier opens between the class and the
            other bags. A class's concepts sum to 1; one that narrows the gap is below 0.
        auc: How well nearness to it alone tells the class from the rest.
        role: A key of `ROLES`.
    """

    number: int
    contribution: float
    auc: float
    role: str

    @property
    def sentence(self) -> str:
        alone, used = f"(AUC {self.auc:.2f})", f"a contribution of {self.contribution:z.0%}"
        return {
            "alone": f"It marks the class on its own {alone}, and gives {used}.",
            "together": f"On its own it is weak {alone}, but with the others it gives {used}.",
            "background": f"It looks like shared background: other bags are about as near to it "
            f"{alone}, and with the other concepts it gives {used}.",
        }[self.role]


class FeatureDeviation(NamedTuple):
    """A feature's median in a concept, and how many standard deviations that is from usual."""

    feature: str
    value: float
    usual: float
    deviations: float

    @property
    def side(self) -> str:
        return "high" if self.deviations > 0.5 else "low" if self.deviations < -0.5 else "ordinary"

    def __str__(self) -> str:
        return f"{self.side} {self.feature} ({self.value:.3g}, usually {self.usual:.3g})"


class ConceptAnalysis(NamedTuple):
    """A class's concepts in the order selected, and each bag's place among them, for a map.

    Data without pictures also has each concept's `profiles`.
    """

    concepts: list[Concept]
    places: np.ndarray
    profiles: list[list[FeatureDeviation]]

    @property
    def by_contribution(self) -> list[Concept]:
        return sorted(self.concepts, key=lambda concept: -concept.contribution)


_SURVEYS: WeakKeyDictionary[TrainedModel, dict[int, ConceptAnalysis]] = WeakKeyDictionary()


def concept_sets(run: TrainedModel) -> dict[int, ConceptSet]:
    """Return the concept sets by class index. Their `bag` counts within the run's `train`."""
    labels = run.model.classes_.tolist()
    return {labels.index(label): found for label, found in run.model.concept_sets_.items()}


def detector_of(run: TrainedModel, k: int) -> Detector:
    return run.model.detectors_[run.model.classes_.tolist()[k]]


def analyse_concepts(run: TrainedModel, k: int, progress: Progress = silent) -> ConceptAnalysis:
    """Describe class k's concepts. The result is cached, as its embedding is slow to make."""
    known = _SURVEYS.setdefault(run, {})
    if k not in known:
        h = embedding(run, k, progress)
        known[k] = ConceptAnalysis(
            _judge_concepts(run, k, h[run.train]),
            reduce_if_wide(h),
            [] if run.data.pictures else _profiles(run, k),
        )
    return known[k]


def members(run: TrainedModel, k: int, number: int) -> list[ScoredInstance]:
    """List the instances of class k's concept `number`, counted from 1; its seed comes first."""
    found = concept_sets(run)[k]
    seed = found.history[number - 1]["seed"]
    indices = sorted(found.concepts[number - 1], key=lambda x: x != seed)
    return [
        ScoredInstance(int(run.train[found.bag[x]]), int(found.instance[x]), number)
        for x in indices
    ]


def embedding(run: TrainedModel, k: int, progress: Progress = silent) -> np.ndarray:
    """Compute every bag's (N, c) h(B, x), for class k's members in the order added."""
    data, parts = run.data, []
    batches = min(len(data), 1 + int(data.sizes.sum()) // _BATCH_INSTANCES)
    for batch in np.array_split(np.arange(len(data)), batches):
        progress(batch[0] / len(data), "Measuring every bag")
        bags = run.model._queries([data.bags[i] for i in batch], run.own(batch))
        parts.append(detector_of(run, k).embed(bags))
    return np.vstack(parts)


def _profiles(run: TrainedModel, k: int) -> list[list[FeatureDeviation]]:
    """List, per concept, the features that most set its members apart from other instances."""
    bags, names, found = run.data.bags, run.data.feature_names, []
    step = 1 + sum(bags[i].size for i in run.train) // 1_000_000
    every = np.concatenate([bags[i][::step] for i in run.train], dtype=float)
    usual, spread = np.median(every, axis=0), every.std(axis=0)
    for n in range(len(concept_sets(run)[k].concepts)):
        value = np.median([bags[i][j] for i, j, _ in members(run, k, n + 1)], axis=0)
        apart = np.divide(value - usual, spread, out=np.zeros_like(spread), where=spread > 0)
        leading = np.argsort(-np.abs(apart), kind="stable")[:_TRAITS]
        found.append(
            [
                FeatureDeviation(names[j], float(value[j]), float(usual[j]), float(apart[j]))
                for j in leading
            ]
        )
    return found


def gained_and_lost(
    before: TrainedModel, after: TrainedModel, k: int
) -> tuple[list[int], list[int]]:
    """Return the numbers of class k's concepts that only `after` has, and only `before` has."""
    old, new = (
        [{one[:2] for one in members(run, k, n + 1)} for n in range(len(found.concepts))]
        if (found := concept_sets(run).get(k))
        else []
        for run in (before, after)
    )
    shared = np.array([[len(a & b) / min(len(a), len(b)) for b in new] for a in old])
    shared = shared.reshape(len(old), len(new))
    pairs = np.transpose(linear_sum_assignment(shared, maximize=True))
    kept = pairs[shared[pairs[:, 0], pairs[:, 1]] >= _SAME]
    gained = [n + 1 for n in range(len(new)) if n not in kept[:, 1]]
    return gained, [n + 1 for n in range(len(old)) if n not in kept[:, 0]]


def changes(before: TrainedModel, after: TrainedModel, k: int | None) -> list[str]:
    """Put `gained_and_lost` in words, for class k if it has concepts and otherwise for all."""
    classes = sorted({*concept_sets(before), *concept_sets(after)})
    found = [gained_and_lost(before, after, c) for c in ([k] if k in classes else classes)]
    gained, lost = ([n for pair in found for n in pair[side]] for side in (0, 1))
    if not (gained or lost):
        return ["the concepts are the same"]
    which = f" ({listed(gained)})" * (len(found) == 1 and bool(gained))
    return [f"{counted(len(gained), 'concept')} gained{which} and {len(lost):,} lost"]


def _judge_concepts(run: TrainedModel, k: int, h: np.ndarray) -> list[Concept]:
    """Give each concept its contribution and role.

    Relevance never looks at other bags, so background that all bags share can rank first.
    Nearness alone does not expose it, since each part of a class that needs several is also near
    to other bags. What does is the concept's credit in the SVM, which sees all concepts at once.
    """
    found, has = concept_sets(run)[k], run.data.membership[run.train, k]
    if not found.concepts or has.all():
        return [Concept(n + 1, 0.0, 0.5, "background") for n in range(len(found.concepts))]
    column, holds = found.column, np.zeros((h.shape[1], len(found.concepts)))
    for n, concept in enumerate(found.concepts):
        holds[column[concept], n] = 1
    auc = mann_whitney(h @ holds, has[:, None])[1][:, 0]
    detector, shares = detector_of(run, k), holds / holds.sum(axis=1, keepdims=True)
    parts = detector.svm.credit(h * detector.emphasis)[1] @ shares
    gap = parts[has].mean(axis=0) - parts[~has].mean(axis=0)
    error = np.sqrt(sum(parts[side].var(axis=0) / side.sum() for side in (has, ~has)))
    use = gap / (gap.sum() or 1)
    counts = (use >= _USED_FROM / len(use)) & (gap > _CLEAR * error)
    roles = np.where(auc >= _MARKS_FROM, "alone", np.where(counts, "together", "background"))
    rows = zip(use.tolist(), auc.tolist(), roles.tolist(), strict=True)
    return [Concept(number, *row) for number, row in enumerate(rows, 1)]
