"""Citation-kNN (Wang and Zucker, 2000): nearest neighbours by a distance between whole bags."""

import numpy as np

from milcore.bags import Bags
from milcore.matching import nearest
from milcore.models.baselines.base import Baseline
from milcore.models.cost import Cost, ProblemShape, matching_seconds, scaling_cost
from milcore.models.method import Method
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress, portion, silent

_MOST_PAIRS = 20_000_000  # of a bag and an instance, matched at once; bounds memory at 160 MB


class CitationKNN(Baseline):
    """A bag's `references` vote, and so do its citers, by the minimal Hausdorff distance.

    That distance is the one between the two bags' nearest instances. A training bag cites a bag
    that would be among its own `citers` nearest. A class scores its share of the votes, less a
    half; the nearest bag breaks a tie. `standardize` and `n_components` are as for `Baseline`.
    """

    def __init__(
        self,
        references: int = 2,
        citers: int = 4,
        standardize: bool = True,
        n_components: int | str | None = None,
    ) -> None:
        self.references = references
        self.citers = citers
        self.standardize = standardize
        self.n_components = n_components

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("references", 1, whole=True)
        self._require_number("citers", 0, whole=True)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        self.bags_, self.membership_ = training.bags, training.membership
        between = self._distances(training.bags, progress)
        np.fill_diagonal(between, np.inf)
        rank = min(self.citers, len(between)) - 1
        self.reach_ = np.sort(between)[:, rank] if self.citers else np.zeros(len(between))

    def _class_scores(self, bags: Bags) -> np.ndarray:
        distances = self._distances(bags)
        rank = distances.argsort(kind="stable").argsort()
        votes = 1.0 * (rank < self.references) + (distances < self.reach_) + 1e-3 * (rank == 0)
        return votes @ self.membership_ / votes.sum(axis=1, keepdims=True) - 0.5

    def _distances(self, bags: Bags, progress: Progress = silent) -> np.ndarray:
        """Return the (N, training bags) squared minimal Hausdorff distances."""
        known = self.bags_
        count = min(len(known), 1 + len(bags) * len(known.instances) // _MOST_PAIRS)
        columns = []
        for done, part in enumerate(np.array_split(np.arange(len(known)), count)):
            starts = known.starts[part]
            queries = known.instances[starts[0] : starts[-1] + known.sizes[part[-1]]]
            found = nearest(queries, bags, portion(progress, done, count)).distance
            columns.append(np.minimum.reduceat(found, starts - starts[0], axis=1))
        return np.hstack(columns)


def _cost(model: CitationKNN, shape: ProblemShape) -> Cost:
    seconds, memory = scaling_cost(shape)
    r = model.n_components if isinstance(model.n_components, int) else shape.n_features
    seconds += 1.2 * matching_seconds(r) * shape.instances**2
    return Cost(seconds, memory + 24 * len(shape.sizes) ** 2)


METHOD: Method = Method(
    "citation-knn",
    "Citation-kNN",
    "A vote of the nearest bags and of those that cite the bag, by a bag-to-bag distance.",
    CitationKNN,
    stated=("references", "citers"),
    cost=_cost,
)
