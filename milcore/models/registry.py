"""The one list of methods. To add one, describe it as a `Method` and name it here."""

from itertools import product
from typing import Any

from milcore.models.base import BagClassifier
from milcore.models.baselines import abmil, citation_knn, mi_svm, miles, summary
from milcore.models.m3i import method as m3i
from milcore.models.method import Method
from milcore.models.milmpc import method as milmpc

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        *m3i.METHODS,
        *milmpc.METHODS,
        abmil.METHOD,
        citation_knn.METHOD,
        miles.METHOD,
        mi_svm.METHOD,
        *summary.METHODS,
    )
}
CODECS = {method.codec.name: method.codec for method in METHODS.values() if method.codec}
OWN = Method("own", "Your own", "A classifier that is not in this list.", BagClassifier, "variant")


def trainable_methods() -> list[Method]:
    """List the methods that can be trained and inspected here: those of the sidebar."""
    return [method for method in METHODS.values() if method.kind == "main" and method.available]


def method_of(model: Any) -> Method:
    """Find the method of a model, whichever variant of it the model is."""
    for kind, method in product(type(model).__mro__, METHODS.values()):  # a subclass comes first
        if method.kind != "variant" and method.estimator is kind:
            given = model.get_params(deep=False)
            if all(given.get(name) == value for name, value in method.fixed.items()):
                return method
    return OWN
