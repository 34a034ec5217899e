"""Small data sets and runs of every kind, for the tests of inspecting, saving and exporting."""

from functools import cache

import numpy as np

from milcore import Dataset, load_dataset, load_sample
from milcore.data.files.sources import Upload
from milcore.data.samples import example_files
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from milcore.models.registry import METHODS
from tests.awkward import odd_names
from tests.planted import planted, planted_labels

KINDS = ("table", "three classes", "multi-label table", "pictures", "multi-label pictures", "tiles")


def example(name):
    return Upload(name, example_files()[name][1])


def table_of(bags, y, class_names=None):
    names = class_names or [f"class {k}" for k in range(y.shape[1] if y.ndim > 1 else y.max() + 1)]
    return Dataset(
        bags,
        y if y.ndim > 1 else np.array(names)[y],
        [f"bag {i}" for i in range(len(bags))],
        names,
        [f"feature {j}" for j in range(bags[0].shape[1])],
    )


@cache
def dataset(kind):
    return {
        "table": lambda: table_of(*planted(n_bags=40)),
        "three classes": lambda: table_of(*planted(n_bags=45, classes=3)),
        "multi-label table": lambda: table_of(*planted_labels()),
        "pictures": lambda: load_sample("scenes").subset(range(32)),
        "multi-label pictures": lambda: load_sample("scenes-multilabel").subset(range(32)),
        "tiles": lambda: load_dataset(example("slide-embeddings.zip")),
        "odd names": odd_names,
    }[kind]()


@cache
def run_of(kind, method="m3i"):
    model = METHODS[method].build(
        **({"nc": 5} if method == "milmpc" else {"C": 100, "margin": 0.3})
    )
    return train_run(dataset(kind), model, *holdout(dataset(kind)))
