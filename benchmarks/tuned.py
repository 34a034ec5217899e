"""Accuracy with nested auto-tuning, beside that of the defaults on the same folds."""

import numpy as np

from benchmarks.common import CLASSIC, has_public_data, header, public, row
from milcore.evaluation.comparison import compare
from milcore.evaluation.folds import Procedure
from milcore.evaluation.methods import COMPARABLE
from milcore.models.registry import trainable_methods


def run() -> None:
    if not has_public_data():
        return
    header("5-fold accuracy, %", *CLASSIC, "Mean", "Folds that left the defaults")
    for method in (each for each in trainable_methods() if each.grid):
        names = [method.name, f"{method.name}-tuned"]
        # One repeat, since each outer fold costs 150 fits.
        found = [compare(public(name), names, Procedure(5, repeats=1)) for name in CLASSIC]
        for name in names:
            scores = [100 * each.interval(name, "accuracy").mean for each in found]
            chosen = [trial.tuned for each in found for trial in each.by_method[name]]
            left = sum(not tuned.items() <= method.defaults.items() for tuned in chosen)
            cells = (f"{score:.1f}" for score in [*scores, np.mean(scores)])
            row(COMPARABLE[name].title, *cells, f"{left} of {len(chosen)}")
