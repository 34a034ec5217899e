"""Why a model gives one bag its scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from milcore.display import Summarised, Summary
from milcore.errors import DataError
from milcore.evaluation.run import Run


class Contrast(NamedTuple):
    """Class k against `other`, or against its threshold if that is None, in one bag.

    Attributes:
        baselines: Named terms that no instance accounts for.
        parts: (n_i,) each instance's evidence for class k; 0 for those that are off.
    """

    k: int
    other: int | None
    baselines: list[tuple[str, float]]
    parts: np.ndarray
    sentence: str

    @property
    def start(self) -> float:
        return sum(value for _, value in self.baselines)

    @property
    def score(self) -> float:
        """Above 0 if k wins. For two classes or several labels, it is k's class score."""
        return self.start + float(self.parts.sum())


@dataclass(eq=False, repr=False)
class Explanation(Summarised):
    """Bag `bag` of `shown`, without the instances `off`, as the model of `run` sees it.

    `shown` is `run` itself, or the same model on new bags. Instances keep their positions in the
    whole bag. A training bag is judged without the model's copies of its own instances.
    """

    run: Run
    shown: Run
    bag: int
    off: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        self.bag = self.shown.data.bag_index(self.bag)
        whole = self.shown.data.bags[self.bag]
        self.on = np.setdiff1d(np.arange(len(whole)), list(self.off))
        if not len(self.on):
            raise DataError("A bag needs at least one instance. Switch one on again.")
        self.instances, self.own = whole[self.on], int(self.shown.own([self.bag])[0])

    @cached_property
    def whole(self) -> "Explanation":
        """The same bag with every instance on."""
        return Explanation(self.run, self.shown, self.bag) if self.off else self

    @cached_property
    def scores(self) -> np.ndarray:
        """(K,) class scores. Those of a whole bag are the run's own."""
        if not self.off:
            return self.shown.scores[self.bag]
        return self.run.model.class_scores([self.instances], [self.own])[0]

    @property
    def predicted(self) -> np.ndarray:
        """(K,) booleans."""
        return self.run.model.choose(self.scores[None])[0]

    @property
    def probabilities(self) -> np.ndarray:
        """(K,) class probabilities."""
        return self.run.model.probabilities(self.scores[None])[0]

    @property
    def prediction(self) -> str:
        """Such as "roses (93%)"."""
        return self.run.describe_prediction(self.scores)

    def contrast(self, k: int | str | None = None, other: int | str | None = None) -> Contrast:
        """Compare two classes: by default the best, with the bag's label or else the next best."""
        order, many = np.argsort(-self.scores, kind="stable").tolist(), self.run.model.multilabel_
        k = order[0] if k is None else self.shown.data.class_index(k)
        other = None if other is None else self.shown.data.class_index(other)
        if many:
            other = None
        elif other is None or other == k:
            rivals, label = [c for c in order if c != k], self.shown.truth[self.bag]
            other = next((c for c in rivals if label[c] and k == order[0]), rivals[0])
        parts = np.nan_to_num(self.evidence[:, k])
        contrast = Contrast(k, other, self.reasons.terms(k, other), parts, "")
        return contrast._replace(sentence=self._worded(contrast))

    def _worded(self, contrast: Contrast) -> str:
        names, noun = self.shown.data.class_names, self.shown.noun
        score, start, name = contrast.score, contrast.start, names[contrast.k]
        rival = "its threshold" if contrast.other is None else names[contrast.other]
        text = (
            f"{name} {'leads' if score > 0 else 'trails'} {rival} by {abs(score):.3g}: it starts "
            f"at {_signed(start)}, and the bag's {noun}s add {_signed(score - start)}."
        )
        if (score - start) * score < 0:
            text += f" The {noun}s point the other way, but not far enough to outweigh the start."
        return text

    @cached_property
    def evidence(self) -> np.ndarray:
        """(n_i, K), NaN for instances that are off."""
        if not self.off:
            return self.shown.values("evidence", [self.bag])[0]
        table = np.full((len(self.on) + len(self.off), len(self.scores)), np.nan)
        table[self.on] = self.run.model.explain([self.instances], [self.own])[0]
        return table

    def ranked(self, k: int | str) -> np.ndarray:
        """Order the instances by falling evidence for class k, with those that are off last."""
        return np.argsort(-self.evidence[:, self.shown.data.class_index(k)], kind="stable")

    @cached_property
    def reasons(self) -> Any:
        """What only this method can tell: an instance of its `Method.reasons`."""
        bag = self.shown.data.bags[self.bag]
        return self.run.method.reasons(self.run, bag, self.on, self.own, self.scores, self.evidence)

    def matched(self, instance: int, k: int | str) -> Any:
        """Return the `MatchedInstances` of class k, whose match is this instance."""
        if not hasattr(self.reasons, "matched"):
            raise DataError(f"{self.run.method.title} does not match training instances.")
        return self.reasons.matched(instance, self.shown.data.class_index(k))

    def summary(self) -> Summary:
        label, why = self.shown.names(self.shown.truth[self.bag]), self.contrast().sentence
        title = self.shown.data.bag_ids[self.bag]
        return Summary(title, {"Predicted": self.prediction}, {"Label": label, "Why": why})


def _signed(value: float) -> str:
    return f"{value:+.3g}".replace("-", "−")
