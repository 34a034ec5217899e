"""The sidebar's settings: their ranges, the estimator that they describe, and their URL form."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import isfinite
from typing import Any

from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import Run
from milcore.models.m3i import FORMULATIONS, VARIANTS
from milcore.models.positive import default_positive
from milcore.models.registry import METHODS, Model

METHOD_NAMES = {"m3i": "M3I", "milmpc": "MILMPC"}
_C = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0, 30000.0)

# What each control offers, by section. "both" holds the parameters that the methods share.
CHOICES: dict[str, dict[str, tuple[Any, ...]]] = {
    "m3i": {
        "C": _C[2:],
        "margin": (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0),
        "variant": tuple(VARIANTS),
        "formulation": FORMULATIONS,
        "max_rounds": (1, 2, 3, 5, 10),
        "shrinkage": (None, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
    },
    "milmpc": {
        "C": _C[:9],
        "nc": (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200),
        "min_novelty": (0.0, 0.05, 0.1, 0.2, 0.3, 0.5),
    },
    "both": {
        "n_components": ("auto", None, 8, 16, 32, 48, 64, 128),
        "max_instances": (None, 10, 20, 50, 100, 200, 500),
    },
    "split": {"share": (0.0, 0.1, 0.2, 0.25, 0.33, 0.5), "seed": tuple(range(10))},
}
# Names in the URL, where they differ from the parameter's.
_URL_NAMES = {("milmpc", "C"): "svm_C", ("split", "seed"): "split", ("split", "share"): "held_out"}


def _defaults() -> dict[str, dict[str, Any]]:
    return {
        "m3i": {},
        "milmpc": {},
        "both": {"n_components": "auto", "max_instances": None},
        "split": {"share": 0.25, "seed": 0},
    }


@dataclass
class Settings:
    """For one data set. `positive` is the index of the class that two-class maps are about."""

    values: dict[str, dict[str, Any]] = field(default_factory=_defaults)
    positive: int | None = None

    @classmethod
    def suggested(
        cls,
        class_names: list[str] | None = None,
        own: Mapping[str, Mapping[str, Any]] | None = None,
        positive: str | None = None,
    ) -> "Settings":
        """The defaults, under a sample's `own`. Pass `class_names` for two-class data only."""
        settings = cls()
        for method, estimator in METHODS.items():
            defaults = estimator().get_params()
            chosen = {name: defaults[name] for name in CHOICES[method]}
            settings.values[method] = chosen | dict((own or {}).get(method, {}))
        if class_names:
            settings.positive = (
                class_names.index(positive) if positive else default_positive(class_names)
            )
        return settings

    def model(self, method: str, class_names: list[str]) -> Model:
        """The unfitted estimator."""
        parameters = self.values[method] | self.values["both"]
        if method == "milmpc" and self.positive is not None:
            parameters["positive_class"] = class_names[self.positive]
        return METHODS[method](**parameters)

    def describe(self, run: Run) -> None:
        """Take the values that a loaded run was made with."""
        parameters, usual = run.model.get_params(), type(run.model)().get_params()
        parameters.pop("positive_class", None)
        for name, value in parameters.items():
            section = self.values["both" if name in CHOICES["both"] else run.method]
            if name in section or value != usual[name]:
                section[name] = value
        if len(run.concept_sets) == 1:
            (self.positive,) = run.concept_sets
        share = len(run.test) / len(run.data)
        near = sorted(CHOICES["split"]["share"], key=lambda choice: abs(choice - share))[:3]
        for split in product(near, CHOICES["split"]["seed"]):
            if holdout(run.data, *split)[1].tolist() == run.test.tolist():
                self.values["split"] = dict(zip(("share", "seed"), split, strict=True))
                return
        self.values["split"]["share"] = round(share, 2)

    def key(self, method: str) -> Hashable:
        """Equal for settings that give the same run of `method`."""
        sections = (sorted(self.values[section].items()) for section in (method, "both", "split"))
        return (method, *map(tuple, sections), self.positive if method == "milmpc" else None)

    def as_query(self) -> dict[str, str]:
        query = {
            _URL_NAMES.get((section, name), name): _spelled(self.values[section][name])
            for section, controls in CHOICES.items()
            for name in controls
        }
        return query | {"positive": str(self.positive)}

    def read_query(self, query: Mapping[str, str]) -> None:
        """Take the valid values of a link, and ignore the rest."""
        for section, controls in CHOICES.items():
            for name, choices in controls.items():
                text = query.get(_URL_NAMES.get((section, name), name), "")
                named = [choice for choice in choices if _spelled(choice) == text]
                if named:
                    self.values[section][name] = named[0]
                elif isinstance(choices[0], int | float):
                    with suppress(ValueError):
                        number = type(choices[0])(text)
                        if isfinite(number) and choices[0] <= number <= choices[-1]:
                            self.values[section][name] = number
        if self.positive is not None and query.get("positive") in ("0", "1"):
            self.positive = int(query["positive"])


def _spelled(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
