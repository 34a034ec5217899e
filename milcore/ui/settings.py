"""The sidebar's settings, as text in a URL and as the parameters of a model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from milcore.evaluation.holdout import SPLIT_CONTROLS, holdout
from milcore.library.entries import Damaged, RunEntry
from milcore.library.source import Source
from milcore.library.store import Library
from milcore.library.tasks.fit import Fit
from milcore.models.method import Control, Method
from milcore.models.registry import METHODS, OWN, trainable_methods
from milcore.ui.page_address import data_query

NO_MARKS = "none"  # written in the URL, so that a link made without marks can notice later ones
_DEFAULT_SPLIT = {"share": 0.25, "seed": 0}


class InheritedSettings(NamedTuple):
    """What later fits take over from a loaded model, the run `key`, that no control offers.

    Attributes:
        parameters: Those of its `method` that have no control and are not the usual ones.
        split: As `Fit.split`. It lists the bags, unless `holdout` can draw the same.
    """

    key: str
    method: str
    parameters: dict[str, Any]
    split: dict[str, Any]

    @property
    def lists_bags(self) -> bool:
        return "test" in self.split


@dataclass(frozen=True)
class Settings:
    """The settings of an address, by each control's name there.

    Attributes:
        defaults: The values that the data opens with.
        unread: The names whose values in the address were not valid.
    """

    source: Source
    method: Method
    values: dict[str, Any]
    defaults: dict[str, Any]
    base: InheritedSettings | None = None
    unread: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def read(
        cls, source: Source, query: Mapping[str, str], base: InheritedSettings | None = None
    ) -> "Settings":
        """Take the valid values of an address, and the suggested ones for the rest."""
        methods, sample = {method.name: method for method in trainable_methods()}, source.sample
        defaults: dict[str, Any] = {"positive": None}
        values, unread = dict(defaults), []
        sections: list[tuple[Any, Any]] = [
            (method.controls, _default_parameters(source, method)) for method in methods.values()
        ]
        for controls, suggested in [*sections, (SPLIT_CONTROLS, _DEFAULT_SPLIT)]:
            for control in controls:
                name = control.url
                values[name] = defaults.setdefault(name, suggested[control.parameter])
                try:
                    if query.get(name):
                        values[name] = _value(control, query[name])
                except ValueError:
                    unread.append(name)
        if is_binary(source):
            places = {name: k for k, name in enumerate(classes_of(source))}
            defaults["positive"] = places.get(sample.positive_class or "") if sample else None
            named = places.get(query.get("positive_class", ""), defaults["positive"])
            by_position = {"0": 0, "1": 1, "None": None}
            values["positive"] = by_position.get(query.get("positive", ""), named)
        method = methods.get(query.get("method", "")) or trainable_methods()[0]
        if query.get("method", "") not in ("", *methods):
            unread.append("method")
        return cls(source, method, values, defaults, base, tuple(dict.fromkeys(unread)))

    @property
    def positive(self) -> int | None:
        """Of two classes, the index of the positive one. None leaves that to the data."""
        return self.values["positive"]

    @property
    def query(self) -> dict[str, str | None]:
        """The data, the method and its main settings, and any other that is not the usual one."""
        source, main = self.source, {c.url for c in self.method.controls if not c.advanced}
        query = data_query(source) | {"method": self.method.name}
        for name, value in self.values.items():
            query[name] = url_text(value) if name in main or value != self.defaults[name] else None
        query["positive_class"] = None
        if query["positive"] and self.positive is not None:
            query |= {"positive": None, "positive_class": classes_of(source)[self.positive]}
        marks = "" if source.predicts_only else source.marks_key
        return query | {"base": self.base.key if self.base else None, "marks": marks or NO_MARKS}

    def parameters(self, method: Method) -> dict[str, Any]:
        """Return the arguments with which to build the method's model."""
        chosen = {control.parameter: self.values[control.url] for control in method.controls}
        if method.positive_parameter and self.positive is not None:
            chosen[method.positive_parameter] = self.source.data.class_names[self.positive]
        inherited = self.base.parameters if self.base and self.base.method == method.name else {}
        return _default_parameters(self.source, method) | inherited | chosen

    def but(self, control: Control, value: Any) -> "Settings":
        return replace(self, values=self.values | {control.url: value})

    def fit(self, method: Method) -> Fit:
        split = {control.parameter: self.values[control.url] for control in SPLIT_CONTROLS}
        if self.base and self.base.lists_bags:
            split = self.base.split
        return Fit(self.source, method.name, self.parameters(method), split, bool(self.base))


@cached(LRUCache(256), lambda run, library, source: (source.id, run.key), Lock())
def inherited_settings(run: RunEntry, library: Library, source: Source) -> InheritedSettings:
    """Find what later fits must take over from a loaded model, or from a run that continues one."""
    parameters = {}
    for method in (each for each in trainable_methods() if each.name == run.method):
        defaults, given = _default_parameters(source, method), run.settings.get("parameters", {})
        controlled = {method.positive_parameter, *(c.parameter for c in method.controls)}
        fixed = defaults.keys() - controlled
        parameters = {name: v for name, v in given.items() if name in fixed and v != defaults[name]}
    split = run.settings.get("split") or _as_split(source, *library.split_of(source.id, run))
    return InheritedSettings(run.key, run.method, parameters, split)


def query_of(run: RunEntry, library: Library, source: Source) -> dict[str, str | None]:
    """Write a kept run's settings as a part of an address."""
    kept, query = run.settings, dict[str, str | None](base=None, marks=None)
    query["method"], parameters = kept.get("method", ""), kept.get("parameters", {})
    split = kept.get("split", {})
    if run.is_loaded or kept.get("inherits"):
        with suppress(Damaged):  # opening the run says so
            base = inherited_settings(run, library, source)
            split = base.split
            query["base"] = run.key if base.parameters or base.lists_bags else None
    own = next((m.controls for m in trainable_methods() if m.name == query["method"]), ())
    for controls, given in ((own, parameters), (SPLIT_CONTROLS, split)):
        query |= {c.url: url_text(given[c.parameter]) for c in controls if c.parameter in given}
    if METHODS.get(run.method, OWN).positive_parameter in parameters:
        name = positive_of(run, source)
        query |= {"positive_class": name, "positive": None if name else "None"}
    return query


def positive_of(run: RunEntry, source: Source) -> str | None:
    """Return the present name of the class that a kept run was given as positive."""
    given = run.settings.get("parameters", {}).get(METHODS.get(run.method, OWN).positive_parameter)
    if given is None:
        return None
    return source.entry.present_names.get(str(given)) if source.entry else str(given)


def is_binary(source: Source) -> bool:
    """Tell whether each bag has exactly one of two classes."""
    entry = source.entry
    if entry is None:
        return len(source.data.class_names) == 2 and not source.data.multilabel
    return len(entry.classes) == 2 and not (entry.multilabel or entry.damage) and entry.bags > 0


def url_text(value: Any) -> str:
    """Write a value exactly, so that it reads back as the same number."""
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def classes_of(source: Source) -> list[str]:
    return source.entry.classes if source.entry else source.data.class_names


def _as_split(source: Source, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
    """Find the sidebar's settings that hold out these bags, or else list the bags."""
    shares, seeds = (control.choices for control in SPLIT_CONTROLS)
    nearest = sorted(shares, key=lambda share: abs(share - len(test) / len(source.data)))[:2]
    for share, seed in [tuple(_DEFAULT_SPLIT.values()), *product(nearest, seeds)]:
        drawn = holdout(source.data, share, int(seed))
        if np.array_equal(drawn[0], np.sort(train)) and np.array_equal(drawn[1], np.sort(test)):
            return {"share": share, "seed": seed}
    return {"train": train.tolist(), "test": test.tolist()}


def _default_parameters(source: Source, method: Method) -> dict[str, Any]:
    return method.defaults | (source.sample.settings.get(method.name, {}) if source.sample else {})


def _value(control: Control, text: str) -> Any:
    """Read one of its choices or another number of their kind, or raise `ValueError`."""
    for choice in control.choices:
        if url_text(choice) == text:
            return choice
    kinds = {type(choice) for choice in control.choices}
    for kind in kinds & {float} or kinds & {int}:
        if 0 <= (number := kind(text)) < 2**31:
            return number
    raise ValueError(text)
