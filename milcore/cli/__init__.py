"""The `milcore` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from milcore.cli import add, evaluate, info, predict, reading, serve, train
from milcore.errors import DataError

# Each module has `add_arguments(parser)` and `run(arguments)`; its docstring is its help. They
# import the engine inside `run`, so that `--help` and the app start at once.
COMMANDS = {"info": info, "add": add, "train": train, "predict": predict, "evaluate": evaluate}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="milcore", description="Without a command, opens MIL Explorer in the browser."
    )
    serve.add_arguments(parser)
    parser.set_defaults(run=serve.run)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        if name in words:  # its flags come from the readers and methods, which are slow to import
            module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.run(arguments)
        print(end="", flush=True)  # at exit, a failed write could no longer be caught
    except BrokenPipeError:  # as after `| head`
        sys.stdout = None
    except (DataError, OSError) as error:
        print(f"milcore: {reading.with_flags(str(error))}", file=sys.stderr)
        return 1
    except MemoryError:
        print("milcore: out of memory. Use fewer instances or features.", file=sys.stderr)
        return 1
    except BrokenExecutor:
        print("milcore: a worker died, perhaps out of memory. Use fewer --jobs.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
