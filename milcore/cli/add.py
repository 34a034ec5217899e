"""Read data or a saved model into the library, where the app opens it."""

import argparse
from pathlib import Path
from urllib.parse import urlencode

from milcore.cli import reading
from milcore.cli.printing import print_notes
from milcore.errors import DataError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    add = parser.add_argument
    add("--name", help="what to call it; default: the file's name")
    # With a default here, `milcore --home DIR add` would lose its folder.
    add("--home", type=Path, default=argparse.SUPPRESS, metavar="DIR", help="the library's folder")


def run(arguments: argparse.Namespace) -> None:
    from milcore.library import names
    from milcore.library.store import Library, default_home
    from milcore.models.saving import SUFFIX, is_model

    library = Library(getattr(arguments, "home", None) or default_home())
    name = None if arguments.name is None else names.check_name(arguments.name)
    library.prepare()  # reading may take minutes
    before = {entry.id: entry.revision for entry in library.entries()}
    if arguments.path.lower().endswith(SUFFIX) or is_model(arguments.path):
        if reading.options(arguments):
            raise DataError(
                "A saved model says how its data was read. Give only --name and --home."
            )
        entry, _ = library.add_model(arguments.path, name)
    else:
        data = reading.read(arguments, cache=library.cache)
        print_notes(data.notes)
        entry = library.add(data, name)
    what = f"{entry.bags:,} bags" if entry.bags else "a model that can only predict"
    if before.get(entry.id, entry.revision) != entry.revision:
        print(f"Repaired {entry.name} in the library in {library.folder}, with its marks and runs.")
    elif entry.id in before:
        print(f"The library in {library.folder} already has this, as {entry.name}.")
    else:
        if name and entry.name != name:
            print(f"The name {name} is taken, and nothing was replaced.")
        print(f"Added {entry.name} ({what}) to the library in {library.folder}.")
    query = {"data": entry.name}
    if entry.loaded_run and entry.id in before:  # its bags may have come with another model
        query["run"] = entry.loaded_run
    print(f"Start milcore, and open /?{urlencode(query)}")
