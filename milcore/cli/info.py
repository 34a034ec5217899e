"""Print what is read from a file, folder or ZIP."""

import argparse

from milcore.cli import reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    parser.add_argument(
        "--toml", action="store_true", help="print the layout as a milcore.toml to keep beside it"
    )


def run(arguments: argparse.Namespace) -> None:
    from milcore.data.summary import describe_dataset

    print(_toml(arguments) if arguments.toml else describe_dataset(reading.read(arguments)))


def _toml(arguments: argparse.Namespace) -> str:
    """State the options and the roles that follow from them, without any slow reading."""
    from milcore.data.files.options_file import as_toml
    from milcore.data.load import plan_loading, reader_of
    from milcore.errors import Question

    plan = plan_loading(*reader_of(arguments.path, reading.options(arguments)))
    if plan.questions:
        raise Question.together(plan.questions)
    roles = plan.data.recipe.get("columns", {}).items()
    found = plan.layout.roles | {name: role for name, role in roles if role != "ignore"}
    named = {name: role for name, role in found.items() if not name.startswith("{")}
    return as_toml(plan.options.given | {"columns": named | plan.options.columns}).rstrip()
