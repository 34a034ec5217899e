"""Everything that can be compared, by name: the registry's methods and their tuned forms."""

from typing import Any

from milcore.errors import DataError
from milcore.evaluation.tuned import Tuned
from milcore.models import registry
from milcore.models.base import BagClassifier
from milcore.models.method import Method
from milcore.models.registry import OWN, method_of


class TunedMethod(Method):
    """A method that searches its grid inside each fold. Its parameters are those of the method."""

    def build(self, **parameters: Any) -> BagClassifier:
        return Tuned(super().build(**parameters))


def _tune(method: Method) -> Method:
    summary = f"{method.title}, with {' and '.join(method.grid or ())} tuned inside each fold."
    plain = method.variant(f"{method.name}-tuned", f"Tuned {method.title}", summary)
    return TunedMethod(**vars(plain))


_TUNED = [_tune(each) for each in registry.METHODS.values() if each.kind == "main" and each.grid]
COMPARABLE: dict[str, Method] = {
    method.name: method
    for method in sorted([*registry.METHODS.values(), *_TUNED], key=lambda m: m.kind == "baseline")
}
BASELINES = tuple(name for name, method in COMPARABLE.items() if method.kind == "baseline")
USUAL = tuple(name for name, method in COMPARABLE.items() if method.usual)


def method_named(name: str) -> Method:
    if name not in COMPARABLE:
        raise DataError(f"There is no method named {name!r}. Choose from {', '.join(COMPARABLE)}.")
    return COMPARABLE[name]


def make_method(name: str, **parameters: Any) -> BagClassifier:
    """Build an unfitted estimator. A tuned method passes `parameters` to the one inside it."""
    return method_named(name).build(**parameters)


def title_of(name: str) -> str:
    return COMPARABLE[name].title if name in COMPARABLE else name


def is_baseline(model: Any) -> bool:
    return method_of(model).kind == "baseline"


def settings_of(model: Any) -> str:
    """Describe an estimator's settings, such as "formulation=balanced, C=1000"."""
    if isinstance(model, Tuned):
        inner, grid = method_of(model.estimator), model.searched
        kept = inner.settings(model.estimator, without=grid)
        return ", ".join(filter(None, [kept, f"{' and '.join(grid)} tuned"]))
    method = method_of(model)
    return " ".join(repr(model).split()) if method is OWN else method.settings(model)
