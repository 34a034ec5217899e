"""An estimator's parameters, as they are typed on the command line."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from milcore.errors import DataError

_SWITCH = {"true": True, "false": False, "1": True, "0": False}


def read_settings(pairs: Iterable[str], defaults: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Parse NAME=VALUE pairs. `defaults` has every parameter, and `where` starts a message."""
    settings = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise DataError(f"{where}{pair} is not of the form NAME=VALUE.")
        if name not in defaults:
            known = ", ".join(defaults) or "none"
            raise DataError(f"{where}{pair}: the method has no parameter {name}. It has {known}.")
        settings[name] = _value(name, text, defaults[name])
    return settings


def _value(name: str, text: str, default: object) -> object:
    """Parse a value. The estimator checks numbers and choices, but takes any text for true."""
    if isinstance(default, bool):
        if text.lower() not in _SWITCH:
            raise DataError(f"{name} must be true or false, not {text!r}.")
        return _SWITCH[text.lower()]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if name == "positive_class":  # a class may be called 01, or none
        return text
    if text.lower() in ("none", "null"):
        return None
    with suppress(ValueError):
        number = float(text)
        return int(number) if number.is_integer() and not isinstance(default, float) else number
    return text
