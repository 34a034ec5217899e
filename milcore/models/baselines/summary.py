"""Ordinary classifiers on a summary of each bag, down to its size alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from milcore.bags import Bags
from milcore.data.files.disk_bags import stream_bags
from milcore.models.base import Scaler
from milcore.models.baselines.base import Baseline, OneAgainstRest
from milcore.models.cost import Cost, ProblemShape
from milcore.models.method import Method
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, silent

_STATISTICS: dict[str, Callable[[np.ndarray], ArrayLike]] = {
    "min": lambda bag: bag.min(axis=0),
    "max": lambda bag: bag.max(axis=0),
    "mean": lambda bag: bag.mean(axis=0, dtype=float),
    "size": len,
}


@dataclass
class Summariser(Scaler):
    """Replaces each bag by one row of statistics, reading one bag at a time."""

    statistics: tuple[str, ...]

    def transform(
        self, X: Sequence[np.ndarray], own: np.ndarray | None = None, progress: Progress = silent
    ) -> Bags:
        rows = [
            np.hstack([_STATISTICS[name](bag) for name in self.statistics], dtype=float)
            for bag in stream_bags(X)
        ]
        return Bags(np.array(rows), np.ones(len(rows), dtype=int))


class OnSummaries(Baseline):
    """Works on one row of `_statistics` per bag.

    Bags are summarised as they are read, so memory does not grow with their size. Only PCA and
    "ignore" marks need the instances themselves.
    """

    @property
    def _statistics(self) -> tuple[str, ...]:
        raise NotImplementedError

    def _prepare_bags(
        self,
        bags: list[np.ndarray],
        membership: np.ndarray,
        multilabel: bool,
        groups: np.ndarray | None,
        marks: Sequence[tuple],
        progress: Progress,
    ) -> tuple[Scaler, TrainingSet]:
        ignore = [mark for mark in marks if mark[2] == "ignore"]
        if self._statistics != ("size",) and (ignore or self.n_components not in ("auto", None)):
            return super()._prepare_bags(bags, membership, multilabel, groups, ignore, progress)
        summariser = Summariser(self._statistics)
        eligible = np.ones(len(bags), dtype=bool)
        return summariser, TrainingSet(summariser.transform(bags), membership, eligible, multilabel)

    def _describe(self, bags: Bags) -> np.ndarray:
        """Return one row per bag, as the scaler may have made already."""
        if not isinstance(self.scaler_, Summariser):
            bags = Summariser(self._statistics).transform(bags.split(bags.instances))
        return bags.instances


class SummarySVM(OnSummaries, OneAgainstRest):
    """An RBF SVM on each feature's "mean" in a bag, or on its least and greatest value, "minmax".

    Classes have equal total weight, and gamma is scikit-learn's "scale".

    Args:
        standardize: Standardise the summaries, and take their arcsinh. That keeps their order,
            but stops a few outliers from dominating the kernel's distances.
        n_components: If a number, first reduce the instances to so many principal components.
    """

    def __init__(
        self,
        statistic: str = "minmax",
        C: float = 10.0,
        standardize: bool = True,
        n_components: int | str | None = None,
    ) -> None:
        self.statistic = statistic
        self.C = C
        self.standardize = standardize
        self.n_components = n_components

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_choice("statistic", ("mean", "minmax"))

    @property
    def _statistics(self) -> tuple[str, ...]:
        return ("mean",) if self.statistic == "mean" else ("min", "max")

    def _fit_class(self, prepared: np.ndarray, has: np.ndarray, progress: Progress) -> Any:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, StandardScaler
        from sklearn.svm import SVC

        scaling = [StandardScaler(), FunctionTransformer(np.arcsinh)] if self.standardize else []
        return make_pipeline(*scaling, SVC(C=self.C, class_weight="balanced")).fit(prepared, has)


class SummaryTrees(OnSummaries):
    """Extremely randomised trees on a bag's size, and each feature's minimum, maximum and mean.

    A class's probability is its share of the votes, and its score is that share less a half.
    """

    standardize, n_components = True, None  # scale matters only to the reach of a mark
    _statistics = ("min", "max", "mean", "size")

    def __init__(self, n_estimators: int = 100, random_state: int = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("n_estimators", 1, 10_000, whole=True)
        self._require_number("random_state", 0, 2**32 - 1, whole=True)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        # Squared error on 0/1 columns is the Gini impurity, so this is ExtraTreesClassifier, with
        # one form of output for one label to a bag and for several.
        progress(0, "Growing trees")
        forest = ExtraTreesRegressor(
            self.n_estimators, max_features="sqrt", random_state=self.random_state
        )
        self.forest_ = forest.fit(self._describe(training.bags), training.membership)

    def _class_scores(self, bags: Bags) -> np.ndarray:
        return self.forest_.predict(self._describe(bags)).reshape(len(bags), -1) - 0.5

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores + 0.5


class Majority(OnSummaries):
    """Always the commonest class; if multi-label, also every label that most bags have."""

    standardize, n_components, _statistics = False, None, ("size",)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        self.shares_ = training.membership.mean(axis=0)

    def _class_scores(self, bags: Bags) -> np.ndarray:
        return np.tile(self.shares_ - 0.5, (len(bags), 1))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores + 0.5


class BagSize(OnSummaries, OneAgainstRest):
    """Logistic regression on log size and its square. A good score means that size leaks labels."""

    standardize, n_components, _statistics = False, None, ("size",)

    def __init__(self, C: float = 10.0) -> None:
        self.C = C

    def _describe(self, bags: Bags) -> np.ndarray:
        return np.log(super()._describe(bags))

    def _fit_class(self, prepared: np.ndarray, has: np.ndarray, progress: Progress) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import PolynomialFeatures, StandardScaler

        squares = PolynomialFeatures(include_bias=False)
        model = make_pipeline(StandardScaler(), squares, LogisticRegression(C=self.C))
        return model.fit(prepared, has)


def _summarising_cost(shape: ProblemShape) -> Cost:
    """Estimate one pass over the instances, which holds a few numbers per bag and feature."""
    return Cost(1e-8 * shape.instances * shape.n_features, 64 * len(shape.sizes) * shape.n_features)


def _svm_cost(model: SummarySVM, shape: ProblemShape) -> Cost:
    seconds, memory = _summarising_cost(shape)
    kernel = len(shape.sizes) ** 2 * (shape.n_features + 20) * 4e-10
    return Cost(seconds + shape.n_classifiers * (0.004 + kernel), memory)


def _trees_cost(model: SummaryTrees, shape: ProblemShape) -> Cost:
    (seconds, memory), (bags, classes) = _summarising_cost(shape), shape.membership.shape
    tree = 8e-4 + 2e-7 * bags * np.sqrt(3 * shape.n_features)
    nodes = model.n_estimators * bags
    return Cost(seconds + model.n_estimators * tree, memory + nodes * (64 + 8 * classes))


METHODS: tuple[Method, ...] = (
    Method(
        "extra-trees",
        "Extra trees",
        "Extra trees on the bag's size and each feature's least, greatest and mean value.",
        SummaryTrees,
        stated=("n_estimators",),
        cost=_trees_cost,
    ),
    *(
        Method(
            f"{statistic}-svm",
            title,
            f"An SVM on each feature's {words} in the bag.",
            SummarySVM,
            usual=True,
            fixed={"statistic": statistic},
            stated=("C",),
            cost=_svm_cost,
        )
        for statistic, title, words in (
            ("minmax", "Min-max SVM", "least and greatest value"),
            ("mean", "Mean SVM", "mean"),
        )
    ),
    Method(
        "bag-size", "Bag size", "Logistic regression on the bag's size alone.", BagSize, usual=True
    ),
    Method("majority", "Majority", "Always the commonest answer.", Majority, usual=True),
)
