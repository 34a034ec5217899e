"""What models have predicted for a data set's bags: one file each, in its `predictions/`."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from milcore.library.checked_json import read_checked
from milcore.library.entries import now

PREDICTIONS = "predictions"


class KeptPrediction(BaseModel, frozen=True):
    """One model's table of predictions. It stays readable after the model is deleted.

    Attributes:
        model: The model and its training data, in words.
        query: The part of an address that opens the model.
        table: The values of each column, with one row per bag.
    """

    key: str
    made: datetime = Field(default_factory=now)
    model: str
    query: dict[str, str]
    table: dict[str, list[Any]]


def read_predictions(home: Path) -> list[KeptPrediction]:
    """Read a data set's predictions, oldest first. Predicting again replaces a damaged one."""
    found = []
    for path in (home / PREDICTIONS).glob("*.json"):
        with suppress(OSError, ValueError):
            found.append(KeptPrediction.model_validate(read_checked(path)))
    return sorted(found, key=lambda prediction: prediction.made)
