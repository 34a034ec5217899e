"""Time, memory and accuracy as the data grows, beside the estimate that the app would show."""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.common import header, row, verdict
from benchmarks.peers import Abmil
from milcore import Dataset, load_dataset
from milcore.cli import main
from milcore.evaluation.cross_validation.cost import fit_cost
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from milcore.models.registry import METHODS

Shape = tuple[int, int, int]  # training bags, instances in each, features
SMALL, LARGE = (1000, 100, 64), (1000, 1000, 384)
TENFOLD = [(10_000, 100, 64), (1000, 1000, 64)]
COHORT = (400, 10_000, 512)  # with the held-out bags
_HELD_OUT, _KINDS = 100, 60


def slides(n_bags: int, size: int, p: int) -> Dataset:
    """Instances of 60 shared kinds, with noise. A positive bag starts with its witnesses: one in
    200 instances, or at least one, of a further kind that is no more unusual than the others."""
    rng = np.random.default_rng(0)
    kinds, y = rng.standard_normal((_KINDS + 1, p), np.float32), np.arange(n_bags) % 2
    bags = []
    for label in y:
        kind = rng.integers(_KINDS, size=size)
        kind[: label * _witnesses(size)] = _KINDS
        bags.append(kinds[kind] + rng.standard_normal((size, p), np.float32))
    return Dataset(bags, y, list(map(str, range(n_bags))), ["0", "1"], list(map(str, range(p))))


def _witnesses(size: int) -> int:
    return max(1, size // 200)


def measure(method: str, shape: Shape) -> dict[str, float]:
    """Train as the app does, which also scores every bag and makes the held-out bags' maps."""
    n_bags, size, p = shape
    data, model = slides(n_bags + _HELD_OUT, size, p), METHODS[method].build()
    train, test = np.split(np.arange(len(data)), [n_bags])
    cost, started = fit_cost(model, data, train), perf_counter()
    run = train_run(data, model, train, test)
    total = perf_counter() - started
    evidence = run.values("evidence", test[run.truth[test, 1]])
    return {
        "fit": run.seconds,
        "total": total,
        "estimate": cost.seconds,
        "peak": _peak(),
        "accuracy": run.right[test].mean(),
        "pointing": np.mean([e[:, 1].argmax() < _witnesses(size) for e in evidence]).item(),
    }


def measure_abmil(shape: Shape) -> dict[str, float]:
    n_bags, size, p = shape
    data = slides(n_bags + _HELD_OUT, size, p)
    y, started = np.asarray(data.y), perf_counter()
    model = Abmil().fit(data.bags[:n_bags], y[:n_bags])
    fit, bags, truth = perf_counter() - started, data.bags[n_bags:], y[n_bags:]
    tops = model.most_attended([bags[i] for i in np.flatnonzero(truth)])
    return {
        "fit": fit,
        "peak": _peak(),
        "accuracy": model.score(bags, truth),
        "pointing": np.mean(tops < _witnesses(size)).item(),
    }


def write_cohort(folder: Path) -> None:
    """Write slides like those of `slides` in half precision, with noise drawn from one pool."""
    (n_bags, size, p), rng = COHORT, np.random.default_rng(0)
    kinds, noise = (rng.standard_normal((n, p), np.float32) for n in (_KINDS + 1, 10 * size))
    for i in range(n_bags):
        kind = rng.integers(_KINDS, size=size)
        kind[: i % 2 * _witnesses(size)] = _KINDS
        tiles = kinds[kind] + noise[rng.integers(len(noise), size=size)]
        np.save(folder / f"slide{i}.npy", tiles.astype(np.float16))
    rows = "".join(f"slide{i},{i % 2}\n" for i in range(n_bags))
    (folder / "labels.csv").write_text(f"slide,label\n{rows}")


def train_command(method: str, folder: Path) -> tuple[float, float]:
    """Run `milcore train` with a held-out quarter, and return its seconds and peak GB."""
    started, output = perf_counter(), str(folder.with_name("model.milcore"))
    options = ["--method", method, "--held-out", "0.25", "--without-bags", "-o", output]
    with redirect_stdout(None):
        if main(["train", str(folder), *options]):
            raise RuntimeError("milcore train failed.")
    return perf_counter() - started, _peak()


def move_slider(method: str, folder: Path) -> dict[str, float]:
    """Train as the app does, and then again with a tenth of C."""
    data, model = load_dataset(folder), METHODS[method].build()
    memory: dict[str, Any] = {}
    first = train_run(data, model, *holdout(data, 0.25), maps=False, memory=memory)
    moved = clone(model).set_params(C=model.C / 10)
    second = train_run(data, moved, first.train, first.test, maps=False, memory=memory)
    evidence = first.values("evidence", first.test[first.truth[first.test, 1]])
    return {
        "first": first.seconds,
        "second": second.seconds,
        "accuracy": first.right[first.test].mean(),
        "pointing": np.mean([e[:, 1].argmax() < _witnesses(COHORT[1]) for e in evidence]).item(),
    }


def cohort() -> None:
    header(
        *(" x ".join(f"{side:,}" for side in COHORT), "milcore train, s", "Peak, GB"),
        *("First fit, s", "With another C, s", "Accuracy", "Top instance is a witness", "Target"),
    )
    with TemporaryDirectory() as temporary:
        (folder := Path(temporary, "cohort")).mkdir()
        write_cohort(folder)
        for method in ("m3i", "milmpc"):
            seconds, peak = _in_new_process(train_command, method, folder)
            found = _in_new_process(move_slider, method, folder)
            row(
                *(method, f"{seconds:.0f}", f"{peak:.2f}"),
                *(f"{found[key]:.1f}" for key in ("first", "second")),
                *(f"{found[key]:.0%}" for key in ("accuracy", "pointing")),
                verdict("120 s and 2 GB", seconds <= 120 and peak <= 2),
            )


def _in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(work, *arguments).result()


def _peak() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**3


def _row(shape: Shape, name: str, work: Callable[..., Any], *arguments: Any) -> dict[str, float]:
    found: dict[str, float] = _in_new_process(work, *arguments)
    row(
        " x ".join(f"{side:,}" for side in shape),
        name,
        *(f"{found[key]:.1f}" if key in found else "" for key in ("fit", "total", "estimate")),
        f"{found['peak']:.2f}",
        *(f"{found[key]:.0%}" for key in ("accuracy", "pointing")),
    )
    return found


def run() -> None:
    header(
        *("Bags x instances x features", "Method", "Fit, s", "With held-out maps, s"),
        *("Estimate, s", "Peak, GB", "Accuracy", "Top instance is a witness"),
    )
    found = {
        (method, shape): _row(shape, method, measure, method, shape)
        for shape in ((100, 100, 64), SMALL, *TENFOLD, LARGE)
        for method in ("m3i", "milmpc")
    }
    peer = _row(LARGE, "torchmil's ABMIL", measure_abmil, LARGE)
    header("Method", "Small fit", "Large, with maps", "Tenfold", "Rare witnesses", "Against ABMIL")
    for method in ("m3i", "milmpc"):
        small, large = found[method, SMALL], found[method, LARGE]
        growth = max(found[method, shape]["fit"] for shape in TENFOLD) / small["fit"]
        share = large["fit"] / peer["fit"]
        row(
            method,
            verdict("5 s", small["fit"] <= 5),
            verdict("30 s and 3 GB", large["total"] <= 30 and large["peak"] <= 3),
            verdict(f"{growth:.1f}, target 12", growth <= 12),
            verdict("95%", min(large["accuracy"], large["pointing"]) >= 0.95),
            verdict(
                f"{share:.2f}, target 0.2", share <= 0.2 and large["accuracy"] >= peer["accuracy"]
            ),
        )
    cohort()
