"""Accuracy with nested auto-tuning, beside the simplest baseline that competes."""

from benchmarks.accuracy import classic_table
from benchmarks.common import has_public_data
from milcore.evaluation.methods import make_method


def run() -> None:
    if has_public_data():
        classic_table(
            {
                "M3I, defaults": (make_method("m3i"), None),
                "Min-max SVM": (make_method("minmax-svm"), None),
                "M3I, tuned": (make_method("m3i-tuned"), 85),
            },
            repeats=1,  # each outer fold costs 150 fits
        )
