"""How a method says what of its fitted state is saved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from milcore.models.archive import Archive, Members
from milcore.models.base import BagClassifier


class Part(BaseModel):
    """Base of the pydantic models that validate a saved model's `model.json`.

    A codec subclasses it for the plain values that its method saves. A method that saves only
    arrays uses `Part` itself, which has no fields.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


Estimator = TypeVar("Estimator", bound=BagClassifier)
State = TypeVar("State", bound=Part)


@dataclass(frozen=True)
class Codec(Generic[Estimator, State]):
    """One estimator class as JSON fields and arrays, and back.

    Parameters, classes, scaling and calibration are saved for every method alike.

    Attributes:
        name: What the file calls the method.
        state: The class of the plain values that `write` returns and `read` is given.
        write: Adds the model's arrays to the members, under names that start with `name`, and
            returns the plain values.
        read: Sets the fitted attributes. It trusts nothing in the archive: see `require`.
        trained_on: Whether the model's references to training instances suit bags of these (N,)
            sizes and (N, K) classes.
    """

    name: str
    estimator: type[Estimator]
    state: type[State]
    write: Callable[[Estimator, Members], State]
    read: Callable[[Estimator, State, Archive], None]
    trained_on: Callable[[Estimator, np.ndarray, np.ndarray], bool] = lambda *_: True
