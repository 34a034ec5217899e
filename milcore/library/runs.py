"""A `Run` as files, without its bags, and back."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.marks import Mark
from milcore.evaluation.measures import score
from milcore.evaluation.run import Run
from milcore.library.datasets import renamed_marks
from milcore.library.entries import ENTRY, RunEntry, digest, now, seal_draft
from milcore.library.folder import sync
from milcore.models.saving import load_model, save_model
from milcore.storage.arrays import read_arrays, write_arrays

MODEL = "model.milcore"


def write_run(run: Run, folder: Path, settings: Mapping[str, Any], name: str) -> RunEntry:
    """Write the model, its split, scores and marks, and the run's entry, into a draft."""
    with (folder / MODEL).open("wb") as file:
        save_model(run.model, file)
    tree = {
        "train": np.asarray(run.train),
        "test": np.asarray(run.test),
        "scores": run.scores,
        "seconds": run.seconds,
        "values": dict(run.known),
        "marks": list(run.data.marks),
        "class_names": run.data.class_names,
        "membership": run.data.membership,
    }
    write_arrays(tree, folder / "run")
    entry = RunEntry(
        name=name,
        files=seal_draft(folder),
        made=now(),
        method=run.method.name,
        settings=dict(settings),
        scores=_held_out_scores(run),
        trained_on=fingerprint(run.data),
    )
    (folder / ENTRY).touch(0o600)
    (folder / ENTRY).write_bytes(entry.dump())
    sync(folder / ENTRY)
    return entry


def read_run(folder: Path, data: Dataset) -> Run:
    """Read a run on `data`, whose classes may have been renamed, and so reordered, since.

    A class is recognised by its bags, so `data` may be kept in another library.
    """
    kept, model = read_arrays(folder / "run", mapped=False), load_model(folder / MODEL)
    # Format 1 stored per-instance values as "known". They are computed again, as defined now.
    scores, known = kept["scores"], kept.get("values", {})
    names = data.class_names
    if data.y is not None and not data.multilabel:
        labels = data.y[kept["membership"].argmax(axis=0)]
        names = labels.astype(str).tolist()
        if names != kept["class_names"]:
            model, order = model.renamed(labels), [names.index(name) for name in data.class_names]
            scores = scores[:, order]
            known = {key: values[:, order] for key, values in known.items()}
    present = dict(zip(kept["class_names"], names, strict=True))
    marks = renamed_marks((Mark(*mark) for mark in kept["marks"]), present)
    if marks != data.marks:  # runs on one `Dataset` share its likeness and its drawn maps
        data = replace(data, marks=marks)
    return Run(data, model, kept["train"], kept["test"], scores, kept["seconds"], known=known)


def read_split(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Read the indices of the run's training bags and of its held-out ones."""
    kept = read_arrays(folder / "run", mapped=False)
    return kept["train"], kept["test"]


def fingerprint(data: Dataset) -> str:
    """Hash enough of the data to tell it from other bags, whatever its classes are called."""
    member = data.membership
    if member.size and not data.multilabel:
        member = member[:, np.argsort(member.argmax(axis=0))]
    probes = [bag[0].astype(np.float32).tobytes() for bag in data.bags[:: len(data) // 16 + 1]]
    return digest(data.bag_ids, data.sizes.tolist(), member.tobytes(), probes)


def _held_out_scores(run: Run) -> dict[str, float]:
    if not len(run.test):
        return {}
    test = run.test
    scores = score(run.truth[test], run.scores[test], run.predicted[test], run.data.multilabel)
    return {measure: value for measure, value in scores.items() if np.isfinite(value)}
