"""Lesson 2: the class-to-bag distance, with nothing learned."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import generate
from milcore.lessons.figures.matching import SHOWN, chooser, joined
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, slider
from milcore.models.m3i import M3I

_MOST = 24  # training bags of one class
BAG = slider("bag", "New bag", range(1, SHOWN + 1), 1)


def bags(positive: int, negative: int) -> tuple[Dataset, Dataset]:
    """Generate the given number of training bags of each class, and 100 new bags."""
    data = generate(n_bags=2 * _MOST + 100, bag_size=6, witness_rate=1 / 3, seed=1)
    train = [*range(0, 2 * positive, 2), *range(1, 2 * negative, 2)]
    return data.subset(train), data.subset(np.arange(2 * _MOST, len(data)))


def fit(train: Dataset, formulation: str) -> M3I:
    return M3I(variant="c2b", formulation=formulation, standardize=False).fit(
        train.bags, np.asarray(train.y)
    )


def draw(bag: int, pooled: int) -> LessonScreen:
    train, new = bags(pooled, pooled)
    model, i = fit(train, "paper"), bag - 1
    distances = model.c2b_distances([new.bags[i]])[0]
    nearer, truth = (new.class_names[k] for k in (distances.argmin(), new.membership[i].argmax()))
    opening = f"Each class pools its training bags. How far is each from bag {bag}?"
    frames = [Frame("Start", opening, joined(train, new, i, model, 0))]
    for upto in range(1, pooled + 1):
        caption = (
            f"The instances of training bag {upto} find their nearest neighbours in bag {bag}."
        )
        frames.append(Frame(f"Join {upto}", caption, joined(train, new, i, model, upto)))
    outcome = "which is right" if nearer == truth else f"though it is {truth}"
    verdict = f"The {nearer} class is nearer, so bag {bag} is called {nearer}, {outcome}."
    frames.append(Frame("Verdict", verdict, joined(train, new, i, model)))
    return LessonScreen(chooser(new, model, i), frames, {"distances": distances})


LESSON = Lesson(
    "distance",
    "How far is a class from a bag?",
    "Pool the training bags of a class into one **super-bag**. Join each of its instances *s* to "
    "the nearest instance *x* of a new bag, and add up the squared lengths.\n\n"
    "That sum is the **class-to-bag distance** D. The new bag takes the label of the nearer "
    "class. Stars are witnesses, which the model is not told.",
    "Click **bag 2**. It has no witness, so the stars of the positive super-bag must reach a long "
    "way, and D+ becomes the larger distance.",
    (BAG, slider("pooled", "Training bags per class", range(1, 9), 4)),
    draw,
    picks="bag",
)
