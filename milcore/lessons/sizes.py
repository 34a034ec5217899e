"""Lesson 5, first failure: the paper's summed distance favours the smaller class."""

import numpy as np

from milcore.lessons.distance import BAG, bags, fit
from milcore.lessons.figures.matching import chooser, joined
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider

_POSITIVE_BAGS = 4  # the small class


def draw(adds: str, negatives: int, bag: int) -> LessonScreen:
    train, new = bags(_POSITIVE_BAGS, negatives)
    model = fit(train, adds)
    accuracy = model.score(new.bags, np.asarray(new.y))
    called = float(np.mean(model.predict(new.bags) == new.class_names[1]))
    caption = (
        f"Of {len(new)} new bags, half of them positive, {called:.0%} are called positive. "
        f"Accuracy: {accuracy:.0%}."
    )
    frame = Frame("Verdict", caption, joined(train, new, bag - 1, model))
    return LessonScreen(
        chooser(new, model, bag - 1), [frame], {"accuracy": accuracy, "called": called}
    )


LESSON = Lesson(
    "sizes",
    "A sum favours the small class",
    "The paper's distance adds one term for each instance of a super-bag. A class with more "
    "training bags has more terms, so it looks far from everything.\n\n"
    "Here nothing is learned, and the new bags all go to the small, positive class.",
    f"Lower the **negative bags** to {_POSITIVE_BAGS}, to match the positive ones. Or switch to "
    "the **mean**, this app's default. Either repairs it. Click any **bag** to see its sums.",
    (
        choice("adds", "Distance", {"paper": "Sum (paper)", "balanced": "Mean (balanced)"}),
        slider("negatives", "Negative bags", (4, 6, 8, 12, 16, 20, 24), 20),
        slider(BAG.name, BAG.label, BAG.options, 2),
    ),
    draw,
    picks="bag",
)
