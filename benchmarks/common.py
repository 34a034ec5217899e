"""Public data, timing and tables."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

from milcore import Dataset, load_dataset

CLASSIC = ("musk1", "musk2", "elephant", "fox", "tiger")
REPEATS = 3


def has_public_data() -> bool:
    if "MILCORE_TEST_DATA" not in os.environ:
        print("Skipped: MILCORE_TEST_DATA does not name the folder of public data.")
    return "MILCORE_TEST_DATA" in os.environ


def public(name: str) -> Dataset:
    return load_dataset(Path(os.environ["MILCORE_TEST_DATA"], "benchmarks", f"{name}.npz"))


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return median(times)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(target: str, met: object) -> str:
    return f"{target}: {'met' if met else '**missed**'}"
