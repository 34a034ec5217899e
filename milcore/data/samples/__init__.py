"""Data sets that come with the package and load offline."""

from milcore.data.samples.catalogue import OPENING_SAMPLE, SAMPLES, Sample, load_sample, sample_of
from milcore.data.samples.drawing.scene import CLASSES as SCENE_CLASSES
from milcore.data.samples.drawing.scene import draw_scene
from milcore.data.samples.examples import example_files

__all__ = [
    "OPENING_SAMPLE",
    "SAMPLES",
    "SCENE_CLASSES",
    "Sample",
    "draw_scene",
    "example_files",
    "load_sample",
    "sample_of",
]
