"""The contract for methods: all that the app, the command line and Compare know of one."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from milcore.errors import DataError
from milcore.models.cost import Cost, ProblemShape, trivial_cost
from milcore.models.quantities import ACTIVATION, EVIDENCE, Quantity, TrainedModel

if TYPE_CHECKING:
    from milcore.models.base import BagClassifier
    from milcore.models.codec import Codec

Grid = Mapping[str, Sequence[Any]]


def format_setting(value: Any) -> str:
    """Write a setting as it is shown and typed: 1000.0 is "1000"."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Control:
    """A parameter that the sidebar offers.

    Attributes:
        format: How a choice is shown.
        slider: Whether the choices are ordered numbers; if not, they are a list.
        url: Its name in an address; by default the parameter's. Methods that share a name share
            the value.
    """

    parameter: str
    label: str
    help: str
    choices: tuple[Any, ...]
    format: Callable[[Any], str] = format_setting
    slider: bool = True
    advanced: bool = True
    url: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", self.url or self.parameter)


def formatter_with(words: Mapping[Any, str]) -> Callable[[Any], str]:
    """Make a `Control.format` with its own words for some choices."""
    return lambda value: words.get(value, format_setting(value))


COMPONENTS = Control(
    "n_components",
    "Components",
    "Reduce the features by PCA, fitted on the training bags. Automatic reduces more than 256 "
    "features, to between 2 and 48 components.",
    ("auto", None, 8, 16, 32, 48, 64, 128),
    formatter_with({"auto": "Automatic", None: "All"}),
    slider=False,
)
EXACT = Control(
    "exact",
    "Subsampling",
    "A bounded fit lets a fixed number of instances stand for each class, so its time grows only "
    "in step with the data. Automatic is exact up to 12,000 training instances.",
    (None, True, False),
    formatter_with({None: "Automatic", True: "Exact", False: "Bounded"}),
    slider=False,
)
INSTANCES = Control(
    "max_instances",
    "Instances per bag",
    "How many well-spread instances of each training bag may stand for its class. Bags are still "
    "searched whole. A cap saves time and memory.",
    (None, 10, 20, 50, 100, 200, 500),
    formatter_with({None: "All"}),
    slider=False,
)


@dataclass(eq=False)
class Reasons:
    """How the scores of the instances `on` of `bag` come about. A method may add to this.

    Attributes:
        own: The bag's position among the training bags, or -1.
        scores: (K,) their class scores.
        evidence: (n_i, K) for the whole bag's positions, NaN where an instance is not on.
    """

    run: TrainedModel
    bag: np.ndarray
    on: np.ndarray
    own: int
    scores: np.ndarray
    evidence: np.ndarray

    @property
    def model(self) -> Any:
        return self.run.model

    @property
    def instances(self) -> np.ndarray:
        return self.bag[self.on]

    def terms(self, k: int, other: int | None) -> list[tuple[str, float]]:
        """Name the terms that, with the evidence for class k, add up to its lead over `other`."""
        terms = self._own_terms(k, float(self.scores[k] - self.evidence[self.on, k].sum()))
        # Of two classes, or of several labels, a score is already the lead.
        if other is not None and len(self.scores) > 2 and self.scores[other]:
            name = self.run.data.class_names[other]
            terms.append((f"score of {name}", -float(self.scores[other])))
        return terms

    def _own_terms(self, k: int, rest: float) -> list[tuple[str, float]]:
        """Name the `rest` of class k's score, which no instance's evidence accounts for."""
        return [("before any evidence", rest)]


@dataclass(frozen=True, eq=False)
class Method:
    """A way to classify bags. Only the first four members are needed for Compare.

    Attributes:
        name: What it is called on the command line, in an address and in a saved model.
        summary: What it is, in a sentence.
        estimator: The class of its models.
        kind: A "main" method is offered in the sidebar and can be trained and inspected. The
            others are for Compare.
        usual: Whether a comparison includes it by default.
        family: For a variant, the name of the main method whose settings it takes.
        fixed: The parameters that make it this method and not another of the same estimator.
        stated: The parameters that `describe` always lists, even at their default values.
        positive_parameter: The one that names the positive of two classes, if it has one. A fitted
            model may give the class that it took under that name with a `_` at the end.
        extra: The pip extra that it needs, if any.
        module: A module that the extra installs, whose presence shows that it is `available`.
        grid: What tuning searches: each parameter's values, in order.
        cost: Of fitting a model to training bags of some shape, and scoring them once.
        refit_cost: The time of one more setting in a sweep, as a share of the first fit's.
        learned: What it learns per instance, such as M3I's significance, if anything.
        activation: What class maps are drawn from: a model's (q, K) scores of at least 0 for (q, r)
            scaled points. It also takes their training bag, which it leaves out, or -1.
        localised_by: The quantity whose map tuning compares with the true instances.
        warnings: Lists the signs of an uninformative fit, in sentences with a next step.
        changes: Says how what it learned differs between two runs, for one class or all.
        reasons: Takes one bag's scores apart.
        codec: Saves and loads its models. Without one they cannot be saved.
    """

    name: str
    title: str
    summary: str
    estimator: Callable[..., BagClassifier]
    kind: Literal["main", "variant", "baseline"] = "baseline"
    usual: bool = False
    family: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    stated: tuple[str, ...] = ()
    positive_parameter: str = ""
    extra: str | None = None
    module: str | None = None
    controls: tuple[Control, ...] = ()
    grid: Grid | None = None
    cost: Callable[[Any, ProblemShape], Cost] = trivial_cost
    refit_cost: float = 1.0
    learned: Quantity | None = None
    activation: Callable[[Any, np.ndarray, int], np.ndarray] | None = None
    localised_by: Callable[[Any], str] = lambda model: EVIDENCE.name
    warnings: Callable[[TrainedModel], list[str]] = lambda run: []
    changes: Callable[[TrainedModel, TrainedModel, int | None], list[str]] = lambda *_: []
    reasons: type[Reasons] = Reasons
    codec: Codec | None = None

    @cached_property
    def available(self) -> bool:
        return self.module is None or find_spec(self.module) is not None

    @property
    def install(self) -> str:
        """What to do if it is not `available`."""
        return f"{self.title} needs an extra: pip install 'mil-explorer[{self.extra}]'."

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every parameter, with the value that `build` gives it."""
        return self.estimator(**self.fixed).get_params(deep=False)

    @property
    def quantities(self) -> dict[str, Quantity]:
        """What its models say of single instances."""
        known = [EVIDENCE, self.learned] if self.learned else [EVIDENCE] * (self.kind == "main")
        return {each.name: each for each in [ACTIVATION] * bool(self.activation) + known}

    def build(self, **parameters: Any) -> BagClassifier:
        """Make an unfitted model."""
        if not self.available:
            raise DataError(self.install)
        if unknown := [name for name in parameters if name not in self.defaults]:
            known = ", ".join(self.defaults) or "none"
            raise DataError(f"{self.name} has no parameter {unknown[0]}. It has {known}.")
        return self.estimator(**{**self.fixed, **parameters})

    def variant(self, name: str, title: str, summary: str, **fixed: Any) -> Method:
        """Copy this method with some parameters fixed, as a row of its own in Compare."""
        about: dict[str, Any] = {"name": name, "title": title, "summary": summary}
        return replace(self, **about, kind="variant", usual=False, family=self.name, fixed=fixed)

    def settings(self, model: BagClassifier, without: Container[str] = ()) -> str:
        """List the `stated` parameters and all that differ from the estimator's defaults."""
        usual = self.estimator().get_params(deep=False)
        given = model.get_params(deep=False)
        named = dict.fromkeys([*self.stated, *(n for n, v in given.items() if v != usual.get(n))])
        return ", ".join(
            f"{name}={format_setting(given[name])}" for name in named if name not in without
        )

    def describe(self, model: BagClassifier) -> str:
        """Name a model, as in "M3I (formulation=balanced, C=1000, margin=0.1)"."""
        return f"{self.title} ({settings})" if (settings := self.settings(model)) else self.title
