"""Lesson 5: three ways in which the methods fail."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, WITNESS, generate, with_artefact
from milcore.data.marks import Mark
from milcore.lessons import distance, milmpc
from milcore.lessons.drawing import (
    COLOURS,
    Plane,
    SvgMark,
    circle,
    glyph,
    key_row,
    kinds_of,
    rect,
    statistic,
    text,
)
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider, switch
from milcore.models.m3i import M3I
from milcore.models.marks import index_marks
from milcore.models.milmpc import MILMPC
from milcore.viz.style import NEUTRAL

_POSITIVE_BAGS = 4  # of the small class
_SKY_BAGS = 16  # training bags: few enough to draw every instance
STAMP = "stamp"
_STAMP_BAGS, _SHOWN, _MARKED = 40, 9, 3  # training bags, new bags drawn, and stamps marked


def _sizes(adds: str, negatives: int, bag: int) -> LessonScreen:
    """Show that the paper's summed distance favours the smaller class."""
    train, new = distance.bags(_POSITIVE_BAGS, negatives)
    model = distance.fit(train, adds)
    accuracy = model.score(new.bags, np.asarray(new.y))
    called = float(np.mean(model.predict(new.bags) == new.class_names[1]))
    caption = (
        f"Of {len(new)} new bags, half of them positive, {called:.0%} are called positive. "
        f"Accuracy: {accuracy:.0%}."
    )
    frame = Frame("Verdict", caption, distance.draw_matches(train, new, bag - 1, model))
    backdrop = distance.draw_bag_chooser(new, model, bag - 1)
    return LessonScreen(backdrop, [frame], {"accuracy": accuracy, "called": called})


SIZES = Lesson(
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
        slider(distance.BAG.name, distance.BAG.label, distance.BAG.options, 2),
    ),
    _sizes,
    picks="bag",
)


def sky_bags(sky: bool) -> tuple[Dataset, Dataset]:
    """Generate the training bags, and 100 new ones."""
    data = generate(n_bags=_SKY_BAGS + 100, bag_size=6, witness_rate=1 / 3, seed=0)
    data = with_artefact(data, "sky", (-4.0, 2.3), 0.45, np.full(len(data), sky))
    return data.subset(np.arange(_SKY_BAGS)), data.subset(np.arange(_SKY_BAGS, len(data)))


def _background(limit: int, sky: bool) -> LessonScreen:
    """Show that background which every bag shares wins MILMPC's vote."""
    return milmpc.selection_frames(*sky_bags(sky), limit, MILMPC().min_novelty)


BACKGROUND_WINS = Lesson(
    "background",
    "Background wins the vote",
    "Every bag, positive or negative, now holds much the same patch of **sky**. Relevance never "
    "looks at negative bags, so the sky wins the vote outright.\n\n"
    "With the sky as its only concept, the classifier does about as well as a guess.",
    "Raise **nc** to 2. Novelty pushes the next concept on to the witnesses, and accuracy "
    "recovers. Or take the **sky** away.",
    (slider("limit", "Concept limit nc", range(1, 7), 1), switch("sky", "Sky in every bag", True)),
    _background,
)


def fit_stamped(trained: bool, stamped: bool, ignore: bool) -> tuple[M3I, Dataset]:
    """Return the model and 100 new bags. `trained` stamps training bags, and `stamped` new ones.

    With `ignore`, the first few stamps in the training bags are marked so.
    """
    data = generate(n_bags=_STAMP_BAGS + 100, bag_size=6, witness_rate=1 / 6, noise=0.6, seed=0)
    in_training = np.arange(len(data)) < _STAMP_BAGS
    chosen = data.membership[:, 1] & np.where(in_training, trained, stamped)
    data = with_artefact(data, STAMP, (5.2, 3.4), 0.15, chosen)
    train = data.subset(np.flatnonzero(in_training))
    stamps = [
        Mark(bag, j, "ignore")
        for i, bag in enumerate(train.bag_ids)
        for j, kind in enumerate(kinds_of(train, i))
        if ignore and kind == STAMP
    ]
    model = M3I(C=100, margin=0.5, variant="c2b-sc", standardize=False)
    model.fit(
        train.bags, np.asarray(train.y), marks=index_marks(train.with_marks(stamps[:_MARKED]))
    )
    return model, data.subset(np.flatnonzero(~in_training))


def _shortcut(trained: bool, stamped: bool, ignore: bool) -> LessonScreen:
    """Show that a shortcut gives high accuracy and a wrong map of evidence."""
    model, new = fit_stamped(trained, stamped, ignore)
    accuracy = model.score(new.bags, np.asarray(new.y))
    positive = new.subset(np.flatnonzero(new.membership[:, 1]))
    evidence = [table[:, 1] for table in model.explain(positive.bags)]
    tops = np.array([kinds_of(positive, i)[e.argmax()] for i, e in enumerate(evidence)])
    on_witness, on_stamp = (float(np.mean(tops == kind)) for kind in (WITNESS, STAMP))
    title = "New positive bags. Size is C2B-SC's evidence for the label; grey speaks against it"
    marks = [
        text("title", (2, 14), title, "bold"),
        *_cards(positive, evidence[:_SHOWN], model.predict(positive.bags[:_SHOWN])),
        *key_row((2, 508), [WITNESS, STAMP, BACKGROUND]),
        circle("ring key", (400, 508), 9, "ring"),
        text("ring name", (418, 508), "most evidence in the bag", "muted"),
    ]
    scores = [
        (accuracy, f"accuracy on {len(new)} new bags", ""),
        (on_witness, "of maps point at the witness", ""),
        (on_stamp, "of maps point at the stamp", "bad" if on_stamp else ""),
    ]
    for row, (value, label, look) in enumerate(scores):
        top = 32 + 156 * row
        marks.append(rect(f"score {row}", (752, top, 246, 148), "verdict"))
        marks += statistic(f"score {row}", (770, top + 62), f"{value:.0%}", label, look)
    caption = (
        f"Accuracy is {accuracy:.0%}. The most evidence is on the true witness in "
        f"{on_witness:.0%} of the {len(positive)} new positive bags."
    )
    facts = {"accuracy": accuracy, "on_witness": on_witness, "on_stamp": on_stamp}
    return LessonScreen([], [Frame("Evidence", caption, marks)], facts)


def _cards(data: Dataset, evidence: list[np.ndarray], predicted: np.ndarray) -> list[SvgMark]:
    marks, most = [], max(e.max() for e in evidence)
    for i, values in enumerate(evidence):
        left, top = 2 + 246 * (i % 3), 32 + 156 * (i // 3)
        plane = Plane.showing((left, top, 238, 148), data.bags[: len(evidence)], 16)
        places, radii = plane(data.bags[i]), 3.5 + 7 * np.sqrt(values.clip(0) / most)
        marks.append(plane.panel(f"bag {i}"))
        for j, kind in enumerate(kinds_of(data, i)):
            colour = COLOURS[1] if values[j] > 0 else NEUTRAL
            marks.append(glyph(f"x {i} {j}", places[j], kind, radii[j], fill=colour))
        marks.append(circle(f"top {i}", places[values.argmax()], 17, "ring"))
        verdict = ("✓", "good") if predicted[i] == data.class_names[1] else ("✗ missed", "bad")
        marks.append(text(f"verdict {i}", (left + 9, top + 16), verdict[0], f"bold {verdict[1]}"))
    return marks


SHORTCUT = Lesson(
    "shortcut",
    "Right for the wrong reason",
    "Suppose that every positive bag came from one scanner, which leaves a **stamp** in the "
    "corner. The model labels new bags perfectly.\n\n"
    "But its map of **evidence** points at the stamp, and not at the witness. Accuracy alone "
    "would never show it.",
    "Take the stamp off the **new bags**, and accuracy collapses. Then **mark three stamps** as "
    "“ignore”, as you can on Inspect. The model drops all that look like them, and finds the "
    "witness as if the **training bags** were clean.",
    (
        switch("stamped", "Stamp on new bags", True),
        switch("trained", "Stamp on training bags", True),
        switch("ignore", "Mark three stamps “ignore”", False, trained=True),
    ),
    _shortcut,
)
