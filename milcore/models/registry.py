"""The two methods by name."""

from milcore.models.m3i import M3I
from milcore.models.milmpc import MILMPC

Model = M3I | MILMPC
METHODS: dict[str, type[Model]] = {"m3i": M3I, "milmpc": MILMPC}


def method_of(model: Model) -> str:
    """The model's key in `METHODS`."""
    return "m3i" if isinstance(model, M3I) else "milmpc"
