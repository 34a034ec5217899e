"""Whether maps find sentences, beats, small targets and objects; what marks add; what it costs."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle, islice, product
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from PIL import Image
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

from benchmarks.common import has_public_data, header, row, verdict
from milcore import M3I, MILMPC, load_dataset, load_sample
from milcore.data.images import dinov2
from milcore.data.images.cutting import ImageRecipe, cut
from milcore.data.media.patches import Patches
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import Run, train_run
from milcore.models.registry import METHODS
from milcore.viz.overlay import draw

_GALLERY, _MANY, _LARGE = 12, 1000, (4000, 3000)
_SEEDS = (0, 1, 2)  # of the folds


def run() -> None:
    sequences()
    if not has_public_data():
        return
    public = Path(os.environ["MILCORE_TEST_DATA"])
    dinov2.download()
    small_targets(public)
    localisation(public)
    marks(public)
    cost(public / "msrc8/images")


def sequences() -> None:
    """Measure the text and signal samples. A company's passages stay in one fold."""
    columns = ("Balanced accuracy", "Top evidence is a witness", "Lit with", "Lit without")
    header(f"5-fold, held out, {len(_SEEDS)} repeats", "Method", *columns)
    for data in map(load_sample, ("terms", "heartbeats")):
        units = np.arange(len(data)) if data.groups is None else data.groups
        splitters = (StratifiedGroupKFold(5, shuffle=True, random_state=seed) for seed in _SEEDS)
        splits = [split for each in splitters for split in each.split(units, data.y, units)]
        for method in (METHODS[name] for name in ("m3i", "milmpc", "mean-svm", "minmax-svm")):
            runs = [train_run(data, method.build(), *split) for split in splits]
            right = np.concatenate([run.right[run.test] for run in runs])
            labels = np.concatenate([run.truth[run.test] for run in runs])
            figures = [np.mean([right[has].mean() for has in labels.T])]
            figures += _found_instances(runs) if method.activation else []
            row(data.name, method.title, *[*(f"{x:.2f}" for x in figures), "", "", ""][:4])


def _found_instances(runs: list[Run]) -> list[float]:
    """Return how often the top instance is a witness, and a bag is lit with and without one."""
    truths = runs[0].data.instance_truth
    assert truths is not None
    classes = np.flatnonzero(np.nansum(np.concatenate(truths), axis=0))
    hits, lit, has = [], [], []
    for run in runs:
        for i, k in product(run.test, classes):
            has.append(run.truth[i, k])
            lit.append(run.values("activation", [i])[0][:, k].max() > 0)
            if has[-1]:
                hits.append(truths[i][run.values("evidence", [i])[0][:, k].argmax(), k])
    return [np.mean(hits), np.mean(lit, where=has), np.mean(lit, where=~np.array(has))]


def small_targets(public: Path) -> None:
    from tests import localising

    columns = ("Peak on the target", "Bag AUC", "Lit with it", "Lit without")
    header(f"Small targets, 4-fold, held out, {len(_SEEDS)} repeats", "Method", *columns)
    sets = {
        "tiles": (localising.small(public, "tiles"), "defect"),
        "platelets": (localising.small(public, "platelets"), "platelet"),
        "signs planted on flowers": (localising.planted_signs(), "a"),
    }
    others = []
    for title, (data, name) in sets.items():
        for method, floor in (("m3i", 0.8), ("milmpc", 0.75), ("abmil", None)):
            if not METHODS[method].available:
                continue
            model = METHODS[method].build()
            runs = [run for seed in _SEEDS for run in localising.runs_of(data, model, 4, seed)]
            found = localising.small_targets(runs, name)
            cells = [f"{value:.2f}" for value in found]
            if floor:
                targets = (floor, 0.88, floor, "at most 0.2")
                met = (*(found[:3] >= targets[:3]), found[3] <= 0.2)
                verdicts = map(verdict, map(str, targets), met)
                cells = [f"{cell} ({said})" for cell, said in zip(cells, verdicts, strict=True)]
            row(title, METHODS[method].title, *cells)
            if method == "m3i":
                hits = localising.significance_hits(runs, name)
                right = np.mean([run.witness_class == data.class_index(name) for run in runs])
                noise = replace(data, y=np.random.default_rng(0).permutation(data.y))
                lit = [
                    values[:, run.witness_class].max() > 0
                    for run in localising.runs_of(noise, model, 4)
                    for values in run.values("activation", run.test)
                ]
                touching = f"{hits:.2f} ({verdict('0.65', hits >= 0.65)})"
                others.append((title, touching, f"{right:.2f}", f"{np.mean(lit):.2f}"))
    touches = "Top significance region touches the target"
    header("The same, M3I", touches, "Witness class found", "Lit with shuffled labels")
    for other in others:
        row(*other)


def localisation(public: Path) -> None:
    from tests import localising

    header("msrc8, 2-fold, held out", "Features", "Pointing", "AP", "IoU", "Target")
    for features in ("classic", "dinov2"):
        data, masks = localising.msrc8(public, features)
        runs = localising.runs_of(data)
        for title, shown, quantity, floors in [
            ("M3I's pixel map", runs, None, [0.95, 0.9, 0.7]),
            ("MILMPC's pixel map", localising.runs_of(data, MILMPC()), None, []),
            ("M3I's evidence", runs, "evidence", [0.82]),
            ("Likeness of regions", runs, "likeness", []),
        ]:
            scores = localising.held_out_agreement(shown, masks, quantity)
            met = (scores[: len(floors)] >= floors).all()
            target = (
                verdict(", ".join(map(str, floors)), met) * bool(floors) * (features == "dinov2")
            )
            row(title, features, *(f"{score:.3f}" for score in scores), target)
    header("The same, with DINOv2 and M3I", "Result", "Target")
    for title, result, floor in [
        ("Pointing in 100 pairs", localising.pointing_in_pairs(runs, masks, 100), 0.9),
        ("IoU of what is lit", localising.lit_iou(runs, masks), None),
        ("Significance: AUC against the masks", localising.significance_auc(runs), 0.85),
        ("Accuracy", localising.accuracy(runs), 0.97),
    ]:
        row(title, f"{result:.3f}", verdict(str(floor), result >= floor) if floor else "")


def marks(public: Path) -> None:
    from tests import localising

    data, masks = localising.msrc8(public, "classic")
    header("Simulated marks, classic features", "Without", "With", "Target")
    before, *draws = (
        localising.held_out_agreement(runs, masks, "likeness")[0]
        for runs in (localising.runs_of(data), *(localising.marked_runs(data, s) for s in range(5)))
    )
    after = f"{np.mean(draws):.3f} ({min(draws):.3f} to {max(draws):.3f} in five draws)"
    title = "Six marks a class: pointing of likeness on msrc8"
    row(title, f"{before:.3f}", after, verdict("0.85", np.mean(draws) >= 0.85))
    before, *draws = (
        localising.held_out_agreement(runs, masks)[0]
        for runs in (
            localising.runs_of(data),
            *(localising.marked_runs(data, seed, M3I()) for seed in range(3)),
        )
    )
    row("The same, of M3I's pixel map", f"{before:.3f}", f"{np.mean(draws):.3f}", "")
    for source, names in ((load_sample("flowers"), ("rose", "tulip")), (data, ("cow", "sheep"))):
        clean, tricked, cured = localising.badge_accuracies(localising.two_classes(source, *names))
        title = f'Three "ignore" marks on a badge: {" or ".join(names)}, {clean:.0%} with no badge'
        target = verdict("half of the loss", cured >= (clean + tricked) / 2)
        row(title, f"{tricked:.0%}", f"{cured:.0%}", target)


def cost(folder: Path) -> None:
    header("Cost", "Result", "Target")
    wall, cpu, _ = _in_new_process(folder)
    title = f"240 photographs to {_GALLERY} maps, in a new process"
    row(title, f"{wall:.1f} s ({cpu:.1f} CPU s)", verdict("30 s", wall <= 30))
    paths = sorted(folder.glob("*/*"))
    new, old = np.median([_reading_seconds(path) for path in paths[::4]], axis=0)
    result = f"{new:.3f} against {old:.3f} ({new / old:.2f})"
    title = "CPU s to read a picture with feature regions, and with slic"
    row(title, result, verdict("1.3 times", new <= 1.3 * old))
    if find_spec("torch") and find_spec("transformers"):
        ours, theirs = _beside_torch(paths[::8])
        result = f"{ours:.3f} against {theirs:.3f} ({ours / theirs:.2f})"
        row(
            "CPU s a picture for features, and torch's", result, verdict("half", 2 * ours <= theirs)
        )
    with tempfile.TemporaryDirectory() as many:
        rng = np.random.default_rng(0)
        grain = Image.fromarray(rng.integers(0, 256, (*_LARGE[::-1], 3), dtype=np.uint8))
        for path in paths[::10]:
            Path(many, path.parent.name).mkdir(exist_ok=True)
            large = Image.blend(Image.open(path).resize(_LARGE), grain, 0.06)
            large.save(Path(many, path.parent.name, path.name), quality=90)
        originals = sorted(Path(many).glob("*/*"))
        for i, path in enumerate(islice(cycle(originals), _MANY - len(originals))):
            path.with_stem(f"copy {i}").hardlink_to(path)
        size = sum(path.stat().st_size for path in Path(many).glob("*/*"))
        peak = _in_new_process(Path(many))[2]
    title = f"Peak memory for {_MANY:,} photographs of 12 megapixels, {size / 1e9:.1f} GB in all"
    row(title, f"{peak / 1e9:.2f} GB", verdict("1.5 GB", peak < 1.5e9))


def _reading_seconds(path: Path) -> list[float]:
    seconds = []
    for regions in ("features", "slic"):
        started = process_time()
        cut(path.read_bytes(), path.name, ImageRecipe(regions, features="dinov2"))
        seconds.append(process_time() - started)
    return seconds


def _beside_torch(paths: list[Path]) -> list[float]:
    """One thread each, in turns. Ours includes packing the tokens, and torch is only run."""
    import torch
    from transformers import Dinov2Model

    torch.set_num_threads(1)
    model = Dinov2Model.from_pretrained(dinov2.MODEL, revision=dinov2.REVISION).eval()

    def ours(picture: Image.Image) -> None:
        Patches.from_tokens(dinov2.tokens(picture)).pack()

    def theirs(picture: Image.Image) -> None:
        size = [14 * round(20 * side / max(picture.size)) for side in picture.size]
        pixels = torch.from_numpy(np.asarray(picture.resize(size), dtype=np.float32) / 255)
        with torch.inference_mode():
            model(pixel_values=pixels.permute(2, 0, 1)[None])

    def timed(work: Callable[[Image.Image], None], path: Path) -> float:
        picture, started = Image.open(path).convert("RGB"), process_time()
        work(picture)
        return process_time() - started

    with threadpool_limits(1):
        times = [[timed(work, path) for work in (ours, theirs)] for path in paths]
    return np.median(times, axis=0).tolist()


def _in_new_process(folder: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak bytes from a folder of photographs to a gallery."""
    started = perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "benchmarks.maps", str(folder)])
    cpu, peak = map(float, output.split())
    return perf_counter() - started, cpu, peak


def _to_gallery(folder: str) -> None:
    data = load_dataset(folder)
    trained = train_run(data, M3I(), *holdout(data))
    for i in data.mixed(trained.test)[:_GALLERY]:
        draw(trained, "activation", i, int(trained.predicted[i].argmax()), max_side=480)
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak
    print(process_time(), 1024 * int(status.split("VmHWM:")[1].split()[0]))


if __name__ == "__main__":
    _to_gallery(sys.argv[1])
