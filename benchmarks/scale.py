"""Time and memory as the data grows, beside the estimate that the app would show."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.common import header, row
from milcore import Dataset
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from milcore.models.cost import MEMORY_BUDGET, estimate
from milcore.models.registry import METHODS

_REDUCED = {"n_components": 48, "max_instances": 20}
CASES: list[tuple[int, int, int, dict[str, Any]]] = [
    (100, 100, 64, {}),
    (1000, 10, 64, {}),
    (1000, 100, 64, {}),
    (1000, 1000, 384, _REDUCED),
]


def slides(n_bags: int, size: int, p: int) -> Dataset:
    """Instances of 8 shared kinds, with noise. In positive bags a tenth are of a ninth kind."""
    rng = np.random.default_rng(0)
    kinds, y = rng.standard_normal((9, p), np.float32), np.arange(n_bags) % 2
    bags = []
    for label in y:
        kind = rng.integers(8, size=size)
        kind[: label * size // 10] = 8
        bags.append(kinds[kind] + rng.standard_normal((size, p), np.float32))
    return Dataset(bags, y, list(map(str, range(n_bags))), ["0", "1"], list(map(str, range(p))))


def measure(method: str, shape: list[int], settings: dict[str, Any]) -> list[str]:
    """Train as the app does, which also scores and explains a tenth more bags, held out."""
    n_bags, size, p = shape
    data, model = slides(n_bags * 11 // 10, size, p), METHODS[method](**settings)
    train, test = holdout(data, 1 / 11)
    cost = estimate(model, data.sizes[train], p, data.membership[train])
    before, started = _peak(), perf_counter()
    run = train_run(data, model, train, test)
    total = perf_counter() - started
    times = (f"{time:.1f}" for time in (run.seconds, total, cost.seconds))
    sizes = (f"{size / 1024**3:.2f}" for size in (_peak(), _peak() - before, cost.memory))
    return [*times, *sizes, f"{run.accuracy()[0]:.0%}"]


def _peak() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run() -> None:
    print(f"\nThe memory budget is {MEMORY_BUDGET / 1024**3:g} GB.")
    header(
        *("Bags x instances x features", "Method", "Fit, s", "With scoring, s", "Estimate, s"),
        *("Peak, GB", "Above the data, GB", "Estimate, GB", "Accuracy"),
    )
    for *shape, settings in CASES:
        name = " x ".join(f"{side:,}" for side in shape) + (", reduced" if settings else "")
        for method in METHODS:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                row(name, method, *fresh.submit(measure, method, shape, settings).result())
