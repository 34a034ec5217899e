"""M3I as the registry knows it: its controls, cost, significance and variants."""

from collections.abc import Sequence

import numpy as np

from milcore.bags import size_cap
from milcore.data.wording import listed
from milcore.models.cost import Cost, ProblemShape, matching_seconds, scaling_seconds
from milcore.models.m3i.estimator import FORMULATIONS, M3I, STARTS, VARIANTS
from milcore.models.m3i.metric_analysis import is_collapsed
from milcore.models.m3i.reasons import MatchReasons
from milcore.models.m3i.storage import CODEC
from milcore.models.method import COMPONENTS, EXACT, INSTANCES, Control, Method, formatter_with
from milcore.models.quantities import Quantity, TrainedModel
from milcore.models.scaling import working_features
from milcore.models.subsampling import members_per_class, screening_pairs

_IF_FLAT = "Raise C or the margin, and choose a variant that learns significance."
_VARIANT_NAMES = {
    "m3i": "M3I: metric and significance",
    "c2b-m": "C2B-M: metric only",
    "c2b-sc": "C2B-SC: significance only",
    "c2b": "C2B: nothing learned",
}
_CONTROLS = (
    Control(
        "C",
        "C",
        "The price of missing the margin. A larger C fits the training bags more closely.",
        (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0, 30000.0),
        advanced=False,
    ),
    Control(
        "margin",
        "Margin",
        "How much nearer a bag should be to its own class than to another, as a fraction of a "
        "typical distance. With a small margin only borderline bags move significance, and with a "
        "large one every bag does.",
        (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0),
        advanced=False,
    ),
    Control(
        "variant",
        "Variant",
        "What is learned: the four variants of the paper's ablation.",
        tuple(VARIANTS),
        formatter_with(_VARIANT_NAMES),
        slider=False,
    ),
    Control(
        "formulation",
        "Formulation",
        "Paper sums distances, as printed, which favours the smaller class and lets the metric "
        "collapse. Balanced averages them and regularises the metric.",
        FORMULATIONS,
        str.capitalize,
        slider=False,
    ),
    Control(
        "max_rounds",
        "Rounds",
        "How often the metric step and the weight step may alternate.",
        (1, 2, 3, 5, 10),
    ),
    Control(
        "shrinkage",
        "Metric regularisation",
        "How strongly the balanced formulation pulls each metric towards Euclidean. With little "
        "regularisation the metric alone meets the margin, and significance stays flat.",
        (None, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
        formatter_with({None: "Automatic"}),
        slider=False,
    ),
    Control(
        "start",
        "Initialisation",
        "Informed starts significance from likeness, and first weights the features that stand "
        "out. Plain starts from equal weights and the Euclidean metric, as the paper does.",
        STARTS,
        str.capitalize,
        slider=False,
    ),
    COMPONENTS,
    INSTANCES,
    EXACT,
)


def _cost(model: M3I, shape: ProblemShape) -> Cost:
    """Estimate a fit from its counts of matches and matrix entries. The factors are rough."""
    r = working_features(shape.n_features, model.standardize, model.n_components)
    n, n_bags, steps = shape.instances, len(shape.sizes), VARIANTS[model.variant]
    sizes = np.minimum(shape.sizes, model.max_instances or n)
    if model.formulation == "balanced":
        sizes = np.minimum(sizes, size_cap(shape.sizes))
    pools = sizes.astype(float) @ shape.membership
    seconds = scaling_seconds(shape)
    if model.is_bounded(shape.sizes):
        pools = np.minimum(pools, members_per_class(shape.sizes, len(pools)))
        seconds += screening_pairs(shape.sizes, len(pools)) * matching_seconds(r)
    rounds = model.max_rounds if "metric" in steps else 0
    matches, entries = n_bags * pools.sum(), len(pools) * n_bags * r * r / 2
    seconds += (1.5 + rounds) * (matching_seconds(r) * n * pools.sum() + 2e-9 * matches)
    seconds += rounds * (2.5e-10 * matches * r + 2e-8 * entries + 2e-10 * len(pools) * n * r * r)
    if "weight" in steps:
        seconds += max(rounds, 1) * (2.5e-8 * matches + 3e-5 * n_bags * len(pools))
    if model.formulation == "paper":
        seconds *= 40 if rounds else 3
    memory = (
        64 * n + min(8 * n * r, 2**28) + (15 * matches + 8 * entries if rounds else 5 * matches)
    )
    return Cost(float(seconds), float(memory))


def _activation(model: M3I, points: np.ndarray, own: int) -> np.ndarray:
    return np.column_stack([super_bag.activation(points, own) for super_bag in model.super_bags_])


def _significance(run: TrainedModel, bags: Sequence[int]) -> list[np.ndarray]:
    return run.model.significance_


def _warnings(run: TrainedModel) -> list[str]:
    found = []
    weights = np.concatenate([pooled.weights for pooled in run.model.super_bags_])
    if np.isclose(weights.min(), weights.max(), rtol=1e-3):
        found.append(
            f"The weights are flat: every training instance has the same significance. {_IF_FLAT}"
        )
    pairs = zip(run.data.class_names, run.model.super_bags_, strict=True)
    if names := [name for name, own in pairs if len(own.points) and is_collapsed(own.metric)]:
        found.append(
            f"The metric of {listed(names)} has collapsed: it ignores nearly every direction, "
            "so unlike instances can match. Use the balanced formulation."
        )
    return found


SIGNIFICANCE = Quantity(
    "significance",
    "Significance",
    "What does the model rely on?",
    "The weight that M3I gives each {noun} of a training bag.",
    "training",
    "weight",
    ("counts less", "counts more"),
    _significance,
    if_flat=_IF_FLAT,
)
METHOD: Method = Method(
    "m3i",
    "M3I",
    "Class-to-bag distances, with a metric per class and a significance per training instance.",
    M3I,
    kind="main",
    usual=True,
    stated=("formulation", "C", "margin"),
    controls=_CONTROLS,
    grid={"C": (30.0, 100.0, 300.0, 1000.0, 3000.0), "margin": (0.05, 0.1, 0.15, 0.2, 0.3, 0.5)},
    cost=_cost,
    refit_cost=0.6,
    learned=SIGNIFICANCE,
    activation=_activation,
    localised_by=lambda model: (
        "significance" if "weight" in VARIANTS[model.variant] else "evidence"
    ),
    warnings=_warnings,
    reasons=MatchReasons,
    codec=CODEC,
)
METHODS: tuple[Method, ...] = (
    METHOD,
    METHOD.variant("c2b-sc", "C2B-SC", "M3I that learns significance only.", variant="c2b-sc"),
    METHOD.variant("c2b-m", "C2B-M", "M3I that learns the metrics only.", variant="c2b-m"),
    METHOD.variant("c2b", "C2B", "Class-to-bag distances with nothing learned.", variant="c2b"),
    METHOD.variant(
        "m3i-paper",
        "Paper's M3I",
        "M3I exactly as the paper prints it.",
        formulation="paper",
        standardize=False,
    ),
)
