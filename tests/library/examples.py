"""Data and runs to keep, and ways to compare what comes back."""

import os
from dataclasses import fields, replace
from functools import cache

import numpy as np

from milcore import M3I, MILMPC, Dataset, load_dataset
from milcore.data.files.sources import Upload
from milcore.data.media.pictures import Pictures
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from tests.planted import planted
from tests.runs import table_of


def table(seed=0, classes=("ant", "bee", "cow"), name="table"):
    bags, y = planted(seed, n_bags=8 * len(classes), classes=len(classes))
    return replace(table_of(bags, y, list(classes)), name=name)


@cache
def trained(method="m3i", classes=("ant", "bee", "cow")):
    data = table(classes=classes)
    return train_run(data, M3I() if method == "m3i" else MILMPC(nc=3), *holdout(data))


def cohort():
    """Twelve bags with two outcomes, each of which some bags lack."""
    rng = np.random.default_rng(0)
    rows = [f"s{i},{a:.3f},{b:.3f}" for i in range(12) for a, b in rng.normal(size=(3, 2))]
    status = ["sick", "well"] * 5 + ["", ""]
    grade = ["", *["low", "low", "high", "high"] * 2, "low", "high", "high"]
    labels = [f"s{i},{a},{b}" for i, (a, b) in enumerate(zip(status, grade, strict=True))]
    return load_dataset(
        Upload("cohort.csv", "\n".join(["bag,f1,f2", *rows]).encode()),
        labels=Upload("labels.csv", "\n".join(["bag,status,grade", *labels]).encode()),
        columns={"status": "label"},
        missing="drop",
    )


def assert_same(found, expected, where="data"):
    """Equal in type and in value, all the way down."""
    assert type(found) is type(expected), where
    if isinstance(expected, Dataset):
        for name in (field.name for field in fields(Dataset)):
            if (where, name) != ("data.whole", "name"):
                assert_same(getattr(found, name), getattr(expected, name), f"{where}.{name}")
        for i in range(len(expected))[:3] if expected.pictures else ():
            assert found.pictures.full_size(i) == expected.pictures.full_size(i)
            for method in ("image", "region_map", "boxes"):
                pair = (getattr(data.pictures, method)(i) for data in (found, expected))
                np.testing.assert_array_equal(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, where, strict=True)
    elif isinstance(expected, list | tuple):
        for i, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{where}[{i}]")
    elif not isinstance(expected, Pictures):
        assert found == expected, where


def contents(library):
    """All that a user could see of a library, with every entry and run opened."""
    seen = {}
    for entry in library.entries():
        assert not entry.damage
        if not entry.bags:
            seen[entry.name] = library.saved(entry.id).class_names
            continue
        data = library.data(entry.id)
        runs = {
            run.key: (
                run.name,
                run.shared and entry.shared,
                library.run(entry.id, run.key, data).scores.sum(),
            )
            for run in library.runs(entry.id)
        }
        seen[entry.name] = (entry.shared, data.y.tolist(), data.marks, data.bags[-1].sum(), runs)
    return seen, library.marks("scenes"), [run.key for run in library.runs("scenes")]


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x80
    path.write_bytes(content)


HARMS = {"emptied": lambda path: path.write_bytes(b""), "lost": os.remove, "flipped": flip}


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
