"""mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002): an SVM that guesses instance labels."""

from typing import Any

import numpy as np

from milcore.bags import Bags
from milcore.models.baselines.base import OneAgainstRest, within_budget
from milcore.models.cost import Cost, ProblemShape, scaling_cost
from milcore.models.method import Method
from milcore.models.positive import default_positive, named_positive
from milcore.models.svm import RbfSvm
from milcore.models.training_set import TrainingSet
from milcore.progress import Progress

_BLOCK = 2048  # instances scored at once


class MiSVM(OneAgainstRest):
    """Alternate between training an RBF SVM on instances and relabelling those of positive bags.

    Instances start with their bag's label, and each positive bag keeps at least one positive
    instance. A bag scores as its highest instance.

    Args:
        C: The SVM's penalty on margin errors. Its gamma is scikit-learn's "scale".
        max_rounds: Stop after this many SVMs, if the labels have not settled before.
        budget: Train on at most this many instances, well spread within each bag.
        positive_class: With two classes, the one that a single instance can earn a bag.
        standardize: As for `Baseline`, as is `n_components`.
    """

    def __init__(
        self,
        C: float = 1.0,
        max_rounds: int = 20,
        budget: int = 8000,
        positive_class: Any = None,
        standardize: bool = True,
        n_components: int | str | None = None,
    ) -> None:
        self.C = C
        self.max_rounds = max_rounds
        self.budget = budget
        self.positive_class = positive_class
        self.standardize = standardize
        self.n_components = n_components

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("max_rounds", 1, whole=True)
        self._require_number("budget", 1, whole=True)

    def _positive(self) -> int:
        labels, given = self.classes_.tolist(), self.positive_class
        return default_positive(labels) if given is None else named_positive(labels, given)

    def _prepare(self, training: TrainingSet) -> tuple[Bags, float, np.ndarray]:
        from sklearn.metrics.pairwise import rbf_kernel

        bags = within_budget(training.bags, self.budget)
        points = bags.instances.astype(float)
        gamma = 1 / (points.shape[1] * points.var() or 1.0)
        return bags, gamma, rbf_kernel(points, gamma=gamma)

    def _fit_class(
        self, prepared: tuple[Bags, float, np.ndarray], has: np.ndarray, progress: Progress
    ) -> RbfSvm:
        from sklearn.svm import SVC

        bags, gamma, kernel = prepared
        labels = has[bags.owner]
        for done in range(self.max_rounds):
            progress(done / self.max_rounds, "Relabelling instances")
            svc = SVC(C=self.C, kernel="precomputed").fit(kernel, labels)
            values = svc.dual_coef_[0] @ kernel[svc.support_] + svc.intercept_[0]
            highest = np.maximum.reduceat(values, bags.starts)[bags.owner]
            labels, before = has[bags.owner] & ((values > 0) | (values == highest)), labels
            if (labels == before).all():
                break
        return RbfSvm(bags.instances[svc.support_], svc.dual_coef_[0], svc.intercept_[0], gamma)

    def _describe(self, bags: Bags) -> Bags:
        return bags

    def _decide(self, classifier: RbfSvm, described: Bags) -> np.ndarray:
        blocks = np.split(described.instances, range(_BLOCK, len(described.instances), _BLOCK))
        values = np.concatenate([classifier.decision(block) for block in blocks])
        return np.maximum.reduceat(values, described.starts)


def _cost(model: MiSVM, shape: ProblemShape) -> Cost:
    (seconds, memory), n = scaling_cost(shape), shape.instances
    points = min(n, max(model.budget, len(shape.sizes)))
    each = points**2 * 5e-8 + points * n * (shape.n_features + 200) * 1e-11
    return Cost(seconds + points**2 * 2e-8 + shape.n_classifiers * each, memory + 24 * points**2)


METHOD: Method = Method(
    "mi-svm",
    "mi-SVM",
    "An SVM on instances, which guesses their labels as it learns.",
    MiSVM,
    stated=("C",),
    positive_parameter="positive_class",
    cost=_cost,
)
