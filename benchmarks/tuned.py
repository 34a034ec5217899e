"""Accuracy with nested auto-tuning."""

from benchmarks.accuracy import classic_table
from benchmarks.common import has_public_data
from milcore.evaluation.methods import make_method


def run() -> None:
    if has_public_data():
        # One repeat, since each outer fold costs 150 fits.
        classic_table({"M3I, tuned": (make_method("m3i-tuned"), 85)}, repeats=1)
