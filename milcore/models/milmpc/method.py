"""MILMPC as the registry knows it: its controls, cost and concept membership."""

from collections.abc import Sequence

import numpy as np

from milcore.models.cost import Cost, ProblemShape, matching_seconds, scaling_seconds
from milcore.models.method import COMPONENTS, EXACT, INSTANCES, Control, Method
from milcore.models.milmpc.candidates import COMPILED_FROM
from milcore.models.milmpc.concepts import changes, concept_sets, detector_of
from milcore.models.milmpc.detector import SEPARATING, separation
from milcore.models.milmpc.estimator import MILMPC
from milcore.models.milmpc.reasons import ConceptReasons
from milcore.models.milmpc.stages import VOTING_BAGS
from milcore.models.milmpc.storage import CODEC
from milcore.models.quantities import Quantity, TrainedModel
from milcore.models.scaling import working_features
from milcore.models.subsampling import MOST_BAGS, members_per_class, screening_pairs
from milcore.models.targets import bags_of_each_class

_SAMPLE = (40, 5000)  # members are ranked for the map on at least so many bags, and instances
_SHOWN_SHARES = (0.02, 0.25)  # of the members, on the map: the most fill an object in msrc8
_CONTROLS = (
    Control(
        "C",
        "C",
        "The SVM's price for an error. A larger C fits the training bags more closely.",
        (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0),
        advanced=False,
        url="svm_C",
    ),
    Control(
        "nc",
        "Concept limit nc",
        "The most concepts to select for a class.",
        (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200),
        advanced=False,
    ),
    Control(
        "min_novelty",
        "Least novelty",
        "Selection ends when no candidate has this share of new members.",
        (0.0, 0.05, 0.1, 0.2, 0.3, 0.5),
    ),
    COMPONENTS,
    INSTANCES,
    EXACT,
)


def _cost(model: MILMPC, shape: ProblemShape) -> Cost:
    """Estimate a fit from its counts of matches and votes. The factors are rough."""
    r = working_features(shape.n_features, model.standardize, model.n_components)
    n, n_bags = shape.instances, len(shape.sizes)
    pools = np.minimum(shape.sizes, model.max_instances or n).astype(float) @ shape.membership
    counts = shape.membership.sum(axis=0)
    seconds = scaling_seconds(shape) + 0.01 * len(pools)
    if model.is_bounded(shape.sizes, shape.membership):
        pools = np.minimum(pools, members_per_class(shape.sizes, len(pools)))
        seconds += screening_pairs(shape.sizes, len(pools)) * matching_seconds(r)
        counts, n_bags = np.minimum(counts, VOTING_BAGS), min(n_bags, MOST_BAGS)
    named = np.array(shape.class_names) == str(model.positive_class)
    if shape.n_classifiers == 1 and named.any():  # otherwise both classes are tried
        pools, counts = pools[named], counts[named]
    members = np.minimum(pools, model.nc * counts)
    seconds += matching_seconds(r) * (pools @ pools + 1.2 * n * members.sum())
    seconds += 1e-9 * (pools @ counts**2) + (4e-8 + 6e-11 * n_bags) * n_bags * members.sum()
    seconds += 0.4 * (pools.max() >= COMPILED_FROM)  # starting numba
    memory = (
        64 * n
        + min(8 * n * r, 2**28)
        + 6 * (pools @ counts)
        + n_bags * (8 * members.sum() + 24 * members.max())
    )
    return Cost(float(seconds), float(memory))


def _activation(model: MILMPC, points: np.ndarray, own: int) -> np.ndarray:
    """Of two classes only the positive one has concepts, and so a map."""
    detectors = [model.detectors_.get(label) for label in model.classes_.tolist()]
    return np.column_stack(
        [each.activation(points, own) if each else np.zeros(len(points)) for each in detectors]
    )


def _leading_members(h: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Return the members whose nearness alone predicts the class, from the bags' (N, c) nearness.

    At the default nc nearly every instance of a positive bag is in some concept, background too.
    """
    if positive.all() or not positive.any():
        return np.arange(h.shape[1])
    effects, bounds = separation(h, positive), np.ceil(np.multiply(_SHOWN_SHARES, h.shape[1]))
    return np.argsort(-effects, kind="stable")[: int(np.sum(effects > SEPARATING).clip(*bounds))]


def _first_concepts(run: TrainedModel, bags: Sequence[int]) -> list[np.ndarray]:
    sizes = run.data.sizes[run.train]
    starts = np.cumsum(sizes) - sizes
    table = np.full((sizes.sum(), len(run.data.class_names)), np.nan)
    membership = run.data.membership[run.train]
    own = bags_of_each_class(membership, max(_SAMPLE[0], int(_SAMPLE[1] / sizes.mean())))
    scaled, has = (
        run.model._queries([run.data.bags[i] for i in run.train[own]], own),
        membership[own],
    )
    for k, found in concept_sets(run).items():
        members = found.members[_leading_members(detector_of(run, k).embed(scaled), has[:, k])]
        rows = starts[found.bag[members]] + found.instance[members]
        table[rows, k] = found.first_concept[members] + 1
    return np.split(table, starts[1:])


CONCEPT = Quantity(
    "concept",
    "Concepts",
    "What does the model rely on?",
    "The {noun}s of training bags that belong to a concept and tell the class apart best, each "
    "with the number of its first concept.",
    "training",
    "order",
    ("chosen first", "chosen last"),
    _first_concepts,
)
METHOD: Method = Method(
    "milmpc",
    "MILMPC",
    "An SVM on each bag's nearness to multiple-point concepts.",
    MILMPC,
    kind="main",
    usual=True,
    positive_parameter="positive_class",
    stated=("C", "nc", "min_novelty"),
    controls=_CONTROLS,
    grid={"C": (1.0, 3.0, 10.0, 30.0, 100.0), "nc": (1, 3, 5, 10, 30, 100)},
    cost=_cost,
    refit_cost=0.25,
    learned=CONCEPT,
    activation=_activation,
    changes=changes,
    reasons=ConceptReasons,
    codec=CODEC,
)
METHODS: tuple[Method, ...] = (
    METHOD,
    METHOD.variant(
        "milmpc-single",
        "Single-point MILMPC",
        "MILMPC whose concepts are single instances.",
        concept="single",
    ),
)
