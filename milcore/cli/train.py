"""Train a model, and save it. Bags that the data marks as test are held out."""

import argparse
from pathlib import Path

from milcore.cli import reading
from milcore.cli.printing import print_notes, shown_progress
from milcore.cli.settings import read_settings
from milcore.errors import DataError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    add = parser.add_argument
    add("--method", default="m3i", metavar="NAME", help="such as milmpc; default: m3i")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--set", action="append", metavar="NAME=VALUE", help="a parameter, such as margin=0.3")
    add("--held-out", type=float, default=0, metavar="SHARE", help="bags to test on; default: 0")
    add("--without-bags", action="store_true", help="a smaller file, which can only predict")


def run(arguments: argparse.Namespace) -> None:
    from milcore.evaluation.holdout import has_own_split, holdout
    from milcore.evaluation.inspection.claims import claims, shortcut_claims
    from milcore.evaluation.predicting import save_run
    from milcore.evaluation.run import train_run
    from milcore.models.registry import METHODS
    from milcore.models.saving import check_destination

    savable = {name: method for name, method in METHODS.items() if method.codec}
    if (method := savable.get(arguments.method.lower())) is None:
        raise DataError(f"--method {arguments.method} is not one of {', '.join(savable)}.")
    check_destination(arguments.output)
    if not 0 <= arguments.held_out < 1:
        raise DataError(f"--held-out {arguments.held_out:g} is not a share from 0 to below 1.")
    model = method.build(**read_settings(arguments.set or [], method.defaults, "--set "))
    data = reading.read(arguments)
    if data.y is None:
        raise DataError(f"{data.name} has no labels, and training needs them. See --labels.")
    print_notes(data.notes)
    if has_own_split(data):
        unused = ", and --held-out is not used" * bool(arguments.held_out)
        print_notes([f"The data has its own split. Its test bags are held out{unused}."])
    with shown_progress() as progress:
        trained = train_run(data, model, *holdout(data, arguments.held_out), progress, maps=False)
    save_run(trained, arguments.output, not arguments.without_bags)
    count = len(trained.train)
    print(f"Trained {trained.description} on {count:,} bags and saved {arguments.output}.")
    for choice in trained.choices:
        print(choice)
    for shortcut in shortcut_claims(trained):
        print(shortcut)
    if len(trained.test):
        accuracy, majority = trained.accuracy()
        print(f"Held-out accuracy: {accuracy:.1%}. Majority-class rate: {majority:.1%}.")
        if by_group := trained.group_accuracy():
            print(f"Held-out groups right: {by_group[0]:,} of {by_group[1]:,}.")
        doubts = (claim for claim in claims(trained) if claim.caution)
        print_notes(str(claim) for claim in doubts if claim.kind != "shortcut")
    print_notes(trained.warnings)
