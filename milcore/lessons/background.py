"""Lesson 5, second failure: background that every bag shares wins MILMPC's vote."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import generate, with_artefact
from milcore.lessons.figures.selection import selecting
from milcore.lessons.lesson import Lesson, LessonScreen, slider, switch
from milcore.models.milmpc import MILMPC

SKY = "sky"
_TRAINING = 16  # bags: few enough to draw every instance


def bags(sky: bool) -> tuple[Dataset, Dataset]:
    """Generate the training bags, and 100 new ones."""
    data = generate(n_bags=_TRAINING + 100, bag_size=6, witness_rate=1 / 3, seed=0)
    data = with_artefact(data, SKY, (-4.0, 2.3), 0.45, np.full(len(data), sky))
    return data.subset(np.arange(_TRAINING)), data.subset(np.arange(_TRAINING, len(data)))


def draw(limit: int, sky: bool) -> LessonScreen:
    return selecting(*bags(sky), limit, MILMPC().min_novelty)


LESSON = Lesson(
    "background",
    "Background wins the vote",
    "Every bag, positive or negative, now holds much the same patch of **sky**. Relevance never "
    "looks at negative bags, so the sky wins the vote outright.\n\n"
    "With the sky as its only concept, the classifier does about as well as a guess.",
    "Raise **nc** to 2. Novelty pushes the next concept on to the witnesses, and accuracy "
    "recovers. Or take the **sky** away.",
    (slider("limit", "Concept limit nc", range(1, 7), 1), switch("sky", "Sky in every bag", True)),
    draw,
)
