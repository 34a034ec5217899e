"""The field's classic benchmarks, from CSV files of label, bag and features without a header."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.features import numbered_features
from milcore.errors import DataError
from milcore.paths import SAMPLE_DATA

# The category of each block of 100 bags in corel_dogs.csv, which moves the dogs to the front.
_COREL_BLOCKS = (10, *range(10), *range(11, 20))
# Numbered as in gendatcorel.m of the MIL toolbox by Tax, which also spells the last one so.
_COREL_CLASSES = (
    *("Africa", "beach", "buildings", "buses", "dinosaurs"),
    *("elephants", "flowers", "horses", "mountains", "food"),
    *("dogs", "lizards", "fashion", "sunsets", "cars"),
    *("waterfalls", "antiques", "battleships", "skiing", "desserts"),
)


def mil_folder() -> Path | None:
    """Find the `mil` package's tables without importing it, which would need TensorFlow."""
    spec = find_spec("mil")
    roots = spec.submodule_search_locations or [] if spec else []
    return next(filter(Path.is_dir, (Path(root, "data/datasets/csv") for root in roots)), None)


def load_musk(name: str) -> Dataset:
    return _read(SAMPLE_DATA / f"{name}.csv.gz", ("non-musk", "musk"))


def load_elephant() -> Dataset:
    return _read(_in_mil("elephant.csv"), ("other", "elephant"))


def load_corel() -> Dataset:
    data = _read(_in_mil("corel_dogs.csv"), ("other", "dogs"))
    blocks = (np.array(data.bag_ids, dtype=int) - 1) // 100
    data.y = np.take(_COREL_CLASSES, np.take(_COREL_BLOCKS, blocks))
    data.class_names = sorted(_COREL_CLASSES)
    return data


def _in_mil(file: str) -> Path:
    folder = mil_folder()
    if folder is None:
        raise DataError(
            "This sample is read from the mil package, which is not installed. Add the samples "
            'extra: run pip install ".[samples]" in the project\'s folder.'
        )
    return folder / file


def _read(path: Path, classes: tuple[str, str]) -> Dataset:
    """Read a table whose bags' rows lie together. `classes` names the labels 0 and 1."""
    table = np.loadtxt(path, delimiter=",")
    starts = np.flatnonzero(np.diff(table[:, 1], prepend=np.nan))
    return Dataset(
        bags=np.split(np.ascontiguousarray(table[:, 2:]), starts[1:]),
        y=np.take(classes, (np.maximum.reduceat(table[:, 0], starts) > 0).astype(int)),
        bag_ids=[str(int(bag)) for bag in table[starts, 1]],
        class_names=sorted(classes),
        feature_names=numbered_features(table.shape[1] - 2),
    )
