"""Lesson 5, third failure: a shortcut gives high accuracy and a wrong map of evidence."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, WITNESS, generate, with_artefact
from milcore.data.marks import Mark as UserMark
from milcore.lessons.figures.marks import Mark, circle, rect, statistic, text
from milcore.lessons.figures.plane import COLOURS, Plane, glyph, key_row, kinds_of
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, switch
from milcore.models.m3i import M3I
from milcore.models.marks import placed
from milcore.viz.style import NEUTRAL

STAMP = "stamp"
_TRAINING, _SHOWN, _MARKED = 40, 9, 3  # training bags, new bags drawn, and stamps marked


def fit(trained: bool, stamped: bool, ignore: bool) -> tuple[M3I, Dataset]:
    """Return the model and 100 new bags. `trained` stamps training bags, and `stamped` new ones.

    With `ignore`, the first few stamps in the training bags are marked so.
    """
    data = generate(n_bags=_TRAINING + 100, bag_size=6, witness_rate=1 / 6, noise=0.6, seed=0)
    in_training = np.arange(len(data)) < _TRAINING
    chosen = data.membership[:, 1] & np.where(in_training, trained, stamped)
    data = with_artefact(data, STAMP, (5.2, 3.4), 0.15, chosen)
    train = data.subset(np.flatnonzero(in_training))
    stamps = [
        UserMark(bag, j, "ignore")
        for i, bag in enumerate(train.bag_ids)
        for j, kind in enumerate(kinds_of(train, i))
        if ignore and kind == STAMP
    ]
    model = M3I(C=100, margin=0.5, variant="c2b-sc", standardize=False)
    model.fit(train.bags, np.asarray(train.y), marks=placed(train.with_marks(stamps[:_MARKED])))
    return model, data.subset(np.flatnonzero(~in_training))


def draw(trained: bool, stamped: bool, ignore: bool) -> LessonScreen:
    model, new = fit(trained, stamped, ignore)
    accuracy = model.score(new.bags, np.asarray(new.y))
    positive = new.subset(np.flatnonzero(new.membership[:, 1]))
    evidence = [table[:, 1] for table in model.explain(positive.bags)]
    tops = np.array([kinds_of(positive, i)[e.argmax()] for i, e in enumerate(evidence)])
    on_witness, on_stamp = (float(np.mean(tops == kind)) for kind in (WITNESS, STAMP))
    marks = [
        text(
            "title",
            (2, 14),
            "New positive bags. Size is C2B-SC's evidence for the label; grey speaks against it",
            "bold",
        ),
        *_cards(positive, evidence[:_SHOWN], model.predict(positive.bags[:_SHOWN])),
        *key_row((2, 508), [WITNESS, STAMP, BACKGROUND]),
        circle("ring key", (400, 508), 9, "ring"),
        text("ring name", (418, 508), "most evidence in the bag", "muted"),
    ]
    for row, (value, label, look) in enumerate(
        (
            (accuracy, f"accuracy on {len(new)} new bags", ""),
            (on_witness, "of maps point at the witness", ""),
            (on_stamp, "of maps point at the stamp", "bad" if on_stamp else ""),
        )
    ):
        top = 32 + 156 * row
        marks.append(rect(f"score {row}", (752, top, 246, 148), "verdict"))
        marks += statistic(f"score {row}", (770, top + 62), f"{value:.0%}", label, look)
    caption = (
        f"Accuracy is {accuracy:.0%}. The most evidence is on the true witness in "
        f"{on_witness:.0%} of the {len(positive)} new positive bags."
    )
    facts = {"accuracy": accuracy, "on_witness": on_witness, "on_stamp": on_stamp}
    return LessonScreen([], [Frame("Evidence", caption, marks)], facts)


def _cards(data: Dataset, evidence: list[np.ndarray], predicted: np.ndarray) -> list[Mark]:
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


LESSON = Lesson(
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
    draw,
)
