"""Cross-validate methods and baselines on identical folds."""

import argparse
import json
from math import isnan
from typing import TYPE_CHECKING, Any

from milcore.cli import reading
from milcore.cli.printing import print_file, print_notes, shown_progress
from milcore.cli.settings import read_settings
from milcore.errors import DataError

if TYPE_CHECKING:
    from milcore.evaluation.comparison import Comparison

_METHODS = (
    "a method, perhaps with settings as in m3i:C=100,margin=0.3. Repeat it to compare. Default: "
    "both methods and the quick baselines"
)


class _ListMethods(argparse.Action):
    """--list, kept out of --help so that the help need not import the engine."""

    def __call__(self, parser: argparse.ArgumentParser, *given: Any, **named: Any) -> None:
        from milcore.evaluation.methods import COMPARABLE

        for name, method in COMPARABLE.items():
            print(f"{name:<15}{method.summary}", *[method.install] * (not method.available))
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", action="append", metavar="NAME", help=_METHODS)
    add("--list", action=_ListMethods, nargs=0, help="name the methods, and exit")
    add("--folds", type=int, metavar="K", help="default: the data's fold column, else up to 10")
    add("--repeats", type=int, default=3, metavar="R", help="default: 3")
    add("--seed", type=int, default=0, help="fixes the folds; default: 0")
    add("--shuffle-labels", action="store_true", help="a control, which should score at chance")
    add("--jobs", type=int, metavar="N", help="folds to run at once; default: what saves time")
    add("--dask", metavar="ADDRESS", help="run the folds on the cluster of this Dask scheduler")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print each method's scores as JSON")
    form("--csv", action="store_true", help="print the table as CSV")
    form("--latex", action="store_true", help="print the table as LaTeX")
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from milcore.evaluation.comparison import compare
    from milcore.evaluation.folds import Procedure
    from milcore.evaluation.methods import USUAL, method_named
    from milcore.export.comparison import to_latex, to_text
    from milcore.export.spreadsheet import to_csv

    if arguments.jobs == 0:
        raise DataError("--jobs must not be 0. Give a number of processes, or -1 for every core.")
    methods = {}
    for text in arguments.method or USUAL:
        name, _, pairs = text.partition(":")
        method = method_named(name.lower())
        settings = read_settings(
            filter(None, pairs.split(",")), method.defaults, f"--method {name}:"
        )
        methods[text] = method.build(**settings)
    own_folds = arguments.folds is None
    procedure = Procedure(
        arguments.folds, arguments.repeats, arguments.seed, own_folds, arguments.shuffle_labels
    )
    data = reading.read(arguments)
    print_notes(data.notes)
    with shown_progress() as progress:
        comparison = compare(data, methods, procedure, arguments.jobs, progress, arguments.dask)
    if arguments.json:
        scores = {name: _scores(comparison, name) for name in methods}
        print(json.dumps(scores, indent=2, allow_nan=False))
    elif arguments.csv or arguments.latex:
        print_file(to_csv(comparison.table()) if arguments.csv else to_latex(comparison))
    else:
        print(to_text(comparison))


def _scores(comparison: "Comparison", name: str) -> dict[str, Any]:
    """Collect a method's scores for JSON, with null for one that no fold defines."""
    found = {
        measure: [None if isnan(v) else v for v in comparison.interval(name, measure)[:3]]
        for measure in comparison.measures
    }
    return {measure: mean for measure, (mean, *_) in found.items()} | {
        "fit_seconds": comparison.fit_seconds(name),
        "settings": comparison.settings(name),
        "folds": len(comparison.splits),
        "intervals": {measure: ends for measure, (_, *ends) in found.items()},
    }
