"""Fit times beside the peers', and the cost of the parts that fits are made of."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.accuracy import accuracy
from benchmarks.common import has_public_data, header, public, row, seconds, verdict
from benchmarks.convex import optimum
from benchmarks.peers import Abmil, Miles
from milcore import M3I, MILMPC, load_dataset, load_sample
from milcore.bags import Bags
from milcore.data.samples import SCENE_CLASSES, draw_scene
from milcore.matching import nearest
from milcore.models.scaling import BagScaler


def fits() -> None:
    header(
        "Fit on all bags, s",
        "M3I",
        "MILMPC",
        "MILES",
        "ABMIL",
        "M3I / MILES",
        "MILMPC / MILES",
        "M3I < ABMIL",
        "Held-out accuracy of each, %",
    )
    for name, share in (("elephant", 1), ("musk2", 0.33)):
        data = public(name)
        models: list[Any] = [M3I(), MILMPC(), Miles(), Abmil()]
        m3i, milmpc, miles, abmil = (
            seconds(partial(model.fit, data.bags, data.y), repeats)
            for model, repeats in zip(models, (5, 5, 1, 3), strict=True)  # MILES takes a minute
        )
        row(
            name,
            *(f"{time:.3f}" for time in (m3i, milmpc, miles, abmil)),
            verdict(f"{m3i / miles:.2f}, target {share}", m3i <= share * miles),
            verdict(f"{milmpc / miles:.3f}, target 0.1", milmpc <= 0.1 * miles),
            verdict(f"{m3i / abmil:.2f}", m3i < abmil),
            ", ".join(f"{accuracy(model, data, 2, 1):.0f}" for model in models),
        )


def sweeps() -> None:
    limits = [{"nc": nc} for nc in (1, 2, 3, 5, 7, 10, 20, 30, 50, 100)]
    header("Sweep over 10 values of nc", "In fits")
    for name in ("scenes", "musk2", "elephant"):
        data = load_sample(name)
        one = seconds(partial(MILMPC().fit, data.bags, data.y), 9)
        ten = seconds(lambda d=data: list(MILMPC().sweep(d.bags, d.y, limits)), 9)  # type: ignore[misc]
        row(name, verdict(f"{ten / one:.1f}, target 3", ten < 3 * one))


def convex() -> None:
    data = load_sample("musk1")
    scaled = BagScaler(n_components=20).fit_transform(data.bags)
    bags, y = scaled.split(scaled.instances.astype(float) / 10), data.membership[:, 0].astype(int)
    header("Paper formulation, MUSK1 in 20 components", "Ours, s", "cvxpy, s", "Above the optimum")
    for step, variant in (("metric", "c2b-m"), ("weight", "c2b-sc")):
        model = M3I(10, 1, variant, "paper", max_rounds=1, standardize=False)
        ours = seconds(partial(model.fit, bags, y), 3)
        solve = partial(optimum, step, bags, y, 10, 1)
        excess = model.history_[-1]["objective"] / solve() - 1
        row(f"{step} step", f"{ours:.2f}", f"{seconds(solve, 3):.2f}", f"{excess:.2%}")


def matching() -> None:
    points = np.random.default_rng(0).normal(size=(20_000, 128)).astype(np.float32)
    product = seconds(partial(np.matmul, points, points.T.copy()))
    nearest(points, Bags(points, np.full(20, 1000)))  # compiles the search
    header("Matching 20,000 x 128", "s", f"Against one float32 product ({product:.2f} s)")
    for size in (5, 20, 100, 1000):
        time = seconds(partial(nearest, points, Bags(points, np.full(len(points) // size, size))))
        row(
            f"bags of {size}",
            f"{time:.2f}",
            verdict(f"{time / product:.2f}, target 1.4", time <= 1.4 * product),
        )


def photographs() -> None:
    drawn = [draw_scene(seed, [SCENE_CLASSES[seed % 2]], 640)[0] for seed in range(20)]
    with TemporaryDirectory() as folder:
        for i in range(1000):
            path = Path(folder, SCENE_CLASSES[i % 2], f"{i}.jpg")
            path.parent.mkdir(exist_ok=True)
            drawn[i % len(drawn)].save(path, comment=str(i))
        started = perf_counter()
        count = len(load_dataset(folder, features="classic"))
        time = perf_counter() - started
    header("Pictures to bags, classic features", "s")
    row(f"{count:,} JPEGs of 640 x 480", verdict(f"{time:.1f}, target 20", time <= 20))


def run() -> None:
    if has_public_data():
        fits()
    sweeps()
    convex()
    matching()
    photographs()
