"""Train a model on all bags, and save it."""

import argparse
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from milcore.cli import reading
from milcore.errors import DataError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    add = parser.add_argument
    add("--method", choices=("m3i", "milmpc"), default="m3i", help="default: m3i")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--set", action="append", metavar="NAME=VALUE", help="a parameter, such as margin=0.3")
    add("--held-out", type=float, default=0, metavar="SHARE", help="bags to test on; default: 0")
    add("--without-bags", action="store_true", help="a smaller file, which can only predict")


def run(arguments: argparse.Namespace) -> None:
    from milcore.evaluation.holdout import holdout
    from milcore.evaluation.predicting import save_run
    from milcore.evaluation.run import train_run
    from milcore.models.registry import METHODS

    output, model = arguments.output, METHODS[arguments.method]()
    if output.is_dir() or not output.parent.is_dir():
        raise DataError(f"-o {output} is not a file in a folder that exists.")
    if output.resolve() == Path(arguments.path).resolve():
        raise DataError(f"-o {output} would overwrite the data. Choose another name.")
    if not 0 <= arguments.held_out < 1:
        raise DataError(f"--held-out {arguments.held_out:g} is not a share from 0 to below 1.")
    model.set_params(**_parameters(arguments.set or [], list(model.get_params())))
    data = reading.read(arguments)
    if data.y is None:
        raise DataError(f"{data.name} has no labels, and training needs them. See --labels.")
    for note in data.notes:
        print(f"Note: {note}", file=sys.stderr)
    trained = train_run(data, model, *holdout(data, arguments.held_out))
    save_run(trained, output, not arguments.without_bags)
    print(f"Trained {type(model).__name__} on {len(trained.train):,} bags and saved {output}.")
    if len(trained.test):
        accuracy, majority = trained.accuracy()
        print(f"Held-out accuracy: {accuracy:.1%}. Majority-class rate: {majority:.1%}.")


def _parameters(pairs: list[str], known: list[str]) -> dict[str, Any]:
    """A value is a number, true, false or none if it reads as one, and otherwise text."""
    parameters: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or name not in known:
            raise DataError(f"--set {pair} is not NAME=VALUE with one of {', '.join(known)}.")
        parameters[name] = text
        if name != "positive_class":
            with suppress(ValueError):
                parameters[name] = float(text)
            with suppress(ValueError):
                parameters[name] = json.loads(text.lower().replace("none", "null"))
    return parameters
