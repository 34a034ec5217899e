"""Label new bags with a saved model, and print a CSV."""

import argparse

from milcore.cli import reading
from milcore.cli.printing import print_file, print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from milcore train or the app")
    reading.add_arguments(parser)
    rows = parser.add_mutually_exclusive_group().add_argument
    rows("--instances", action="store_true", help="a row per instance: its class and scores")
    rows("--groups", action="store_true", help="a row per patient or other group")


def run(arguments: argparse.Namespace) -> None:
    from milcore.evaluation.predicting import conform, predict_run, read_new, training_run
    from milcore.export import tables
    from milcore.export.spreadsheet import to_csv
    from milcore.models.saving import read_saved

    saved = read_saved(arguments.model, with_bags=arguments.instances)  # for likeness
    if arguments.path.startswith("sample:"):
        data = conform(reading.read(arguments), saved)
    else:
        data = read_new(arguments.path, saved, **reading.options(arguments))
    print_notes(data.notes)
    table = tables.instance_scores if arguments.instances else tables.predictions
    table = tables.group_predictions if arguments.groups else table
    print_file(to_csv(table(predict_run(saved.model, data, training_run(saved)))))
