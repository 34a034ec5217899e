"""Intermediate results that fits on the same training bags share."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Result = TypeVar("Result")


class FitCache(dict[Hashable, Any]):
    """Results that stay valid while only a parameter such as C changes.

    A key names one stage of the fit, and every parameter that the stage depends on.
    """

    def get_or_compute(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return the result stored under `key`, after computing it if there is none."""
        if key not in self:
            self[key] = compute()
        result: Result = self[key]
        return result
