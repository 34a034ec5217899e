"""Print what is read from a file, folder or ZIP."""

import argparse

from milcore.cli import reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from milcore.data.summary import describe

    print(describe(reading.read(arguments)))
