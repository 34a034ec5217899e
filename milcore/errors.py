"""The exceptions that the package raises on purpose."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple


class Remedy(NamedTuple):
    """An option of `load_dataset` that resolves an error.

    `choices` maps a title to a value of the option. It is empty if the user must supply the value.
    """

    option: str
    choices: Mapping[str, Any] = {}

    def applied(self, options: Mapping[str, Any], title: str) -> dict[str, Any]:
        """Return `options` with this choice made. Roles of columns are added to those given."""
        value = self.choices[title]
        if isinstance(value, Mapping):
            value = merge_roles(options.get(self.option) or {}, value)
        return {**options, self.option: value}


class DataError(ValueError):
    """Input that cannot be used. The message names the cause and what to do, in plain text.

    `remedies` holds each option that the message names.
    """

    def __init__(self, message: str, *remedies: Remedy) -> None:
        super().__init__(message)
        self.remedies = remedies


class Question(DataError):
    """Input that can be read in several ways. Each remedy lists the likeliest answer first."""

    def assumed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return `options` with the likeliest answers."""
        for remedy in self.remedies:
            if remedy.choices:
                options = remedy.applied(options, next(iter(remedy.choices)))
        return dict(options)

    @staticmethod
    def together(questions: Sequence["Question"]) -> "Question":
        """Ask all at once, as an exception of the last one's type."""
        joined = copy(questions[-1])
        joined.args = (" ".join(map(str, questions)),)
        joined.remedies = tuple(remedy for each in questions for remedy in each.remedies)
        return joined


def merge_roles(roles: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Add roles of columns. A new bag, label, group or fold replaces the one before it."""
    replaced = set(new.values()) & {"bag", "label", "group", "fold"}
    return {name: role for name, role in roles.items() if role not in replaced} | dict(new)


class Cancelled(Exception):
    """Raise this from a progress callback to abandon the work that called it."""
