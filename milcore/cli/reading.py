"""The arguments that say how to read data, which every command shares."""

import argparse
import re
import shlex
from typing import TYPE_CHECKING, Any

from milcore.errors import DataError

if TYPE_CHECKING:
    from milcore.data.dataset import Dataset
    from milcore.data.options import OptionControl

_METAVARS = {"integer": "N", "number": "X", "file": "PATH"}
_TYPES = {"integer": int, "number": float}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """PATH, and a flag for each option of each reader."""
    parser.add_argument("path", metavar="PATH", help="a file, a folder, a ZIP, or sample:NAME")
    for title, offered in _controls().items():
        add = parser.add_argument_group(title).add_argument
        for control in offered:
            flag, about = f"--{control.name.replace('_', '-')}", control.help.replace("%", "%%")
            if control.kind == "roles":
                add("--column", action="append", metavar="NAME=ROLE", help=about)
            elif control.kind == "flag":
                add(flag, action=argparse.BooleanOptionalAction, help=about)
            elif control.kind == "choice":
                choices = list(control.choices)
                add(flag, choices=choices, metavar="|".join(choices), help=about)
            else:
                add(
                    flag,
                    action="append" if control.name == "labels" else "store",
                    type=_TYPES.get(control.kind, str),
                    metavar=_METAVARS.get(control.kind),
                    help=about,
                )


def _controls() -> dict[str, list["OptionControl"]]:
    """List every option once, under the first reader that has it."""
    from milcore.data.load import readers
    from milcore.data.options import Options, controls

    models = {"reading any data": Options} | {r.title.lower(): r.Options for r in readers()}
    seen: set[str] = set()
    found = {}
    for title, model in models.items():
        found[title] = [control for control in controls(model) if control.name not in seen]
        seen |= set(model.model_fields)
    return found


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the `load_dataset` options that were given."""
    names = [control.name for offered in _controls().values() for control in offered]
    given = {n: value for n in names if (value := getattr(arguments, n, None)) is not None}
    if len(given.get("labels", ())) == 1:
        given["labels"] = given["labels"][0]
    for pair in arguments.column or ():
        name, equals, role = pair.rpartition("=")
        if not equals:
            raise DataError(f"--column {pair} is not of the form NAME=ROLE.")
        given.setdefault("columns", {})[name] = role
    return given


def with_flags(message: str) -> str:
    """Write the keywords of `load_dataset` in a message as flags.

    >>> with_flags('Choose, as in columns={"Subject ID": "bag"}, or drop them (missing="drop").')
    "Choose, as in --column 'Subject ID=bag', or drop them (--missing drop)."
    """

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2] or ""
        if name == "columns":
            pairs = re.findall(r'"(.*?)": "(.*?)"', value)
            return " ".join(f"--column {shlex.quote('='.join(p))}" for p in pairs) or "--column"
        if value in ("True", "False"):
            return f"--{'no-' * (value == 'False')}{name}"
        return f"--{name} {shlex.quote(value[1:-1])}" if value else f"--{name}"

    if "=" not in message:
        return message
    names = "|".join(control.name for offered in _controls().values() for control in offered)
    return re.sub(rf'(?<![\w-])({names})=(\{{.*?"\}}|".*?"|True|False|(?=\)))', flag, message)


def read(arguments: argparse.Namespace, **more: Any) -> "Dataset":
    """Read the data set that the arguments name."""
    from milcore import load_dataset, load_sample

    if arguments.path.startswith("sample:"):
        return load_sample(arguments.path.removeprefix("sample:"))
    return load_dataset(arguments.path, **options(arguments), **more)
