"""Lesson 2: the class-to-bag distance, with nothing learned."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import generate
from milcore.lessons.drawing import (
    COLOURS,
    INK,
    Plane,
    SvgMark,
    circle,
    class_instances,
    glyphs,
    kinds_of,
    line,
    pickable,
    rect,
    text,
)
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, slider
from milcore.models.m3i import M3I

_MOST = 24  # training bags of one class: the most that a slider asks for
_SHOWN = 8  # new bags to choose from, which fill a row
BAG = slider("bag", "New bag", range(1, _SHOWN + 1), 1)
_SIGNS = "−+"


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
    frames = [Frame("Start", opening, draw_matches(train, new, i, model, 0))]
    for upto in range(1, pooled + 1):
        caption = (
            f"The instances of training bag {upto} find their nearest neighbours in bag {bag}."
        )
        frames.append(Frame(f"Join {upto}", caption, draw_matches(train, new, i, model, upto)))
    outcome = "which is right" if nearer == truth else f"though it is {truth}"
    verdict = f"The {nearer} class is nearer, so bag {bag} is called {nearer}, {outcome}."
    frames.append(Frame("Verdict", verdict, draw_matches(train, new, i, model)))
    return LessonScreen(draw_bag_chooser(new, model, i), frames, {"distances": distances})


def draw_bag_chooser(new: Dataset, model: M3I, chosen: int) -> list[SvgMark]:
    """Draw a row of new bags to click, each marked with whether the model is right on it."""
    marks, predicted = [], model.predict(new.bags[:_SHOWN])
    for i, k in enumerate(new.membership[:_SHOWN].argmax(axis=1)):
        plane = Plane.showing((2 + i * 125.5, 2, 117, 70), new.bags[:_SHOWN], 5)
        card = plane.panel(f"card {i}", "chosen" if i == chosen else "")
        marks.append(pickable(card, i + 1, f"Bag {i + 1}"))
        marks += glyphs(f"card {i}", plane(new.bags[i]), kinds_of(new, i), 3.6, fill=COLOURS[k])
        left, right = plane.box[0], predicted[i] == new.class_names[k]
        marks.append(text(f"card {i} name", (left + 3, 86), f"{i + 1} {new.class_names[k]}"))
        verdict, look = ("✓", "end good") if right else ("✗", "end bad")
        marks.append(text(f"card {i} verdict", (left + 114, 86), verdict, f"{look} bold"))
    return marks


def draw_matches(
    train: Dataset, new: Dataset, chosen: int, model: M3I, upto: int | None = None
) -> list:
    """Draw both super-bags, and join the instances of their first `upto` bags to the chosen bag."""
    bag, marks = new.bags[chosen], []
    nearer = model.c2b_distances([bag])[0].argmin() if upto is None else None
    for k, left in ((1, 2), (0, 506)):
        plane = Plane.showing((left, 136, 492, 306), train.bags + new.bags[:_SHOWN])
        (points, kinds), found = class_instances(train, k), model.matches(bag, k)
        owner = model.super_bags_[k].bag
        count = int(np.isin(owner, np.unique(owner)[:upto]).sum())
        title = f"{train.class_names[k].capitalize()} super-bag: {len(points)} instances"
        marks += [
            plane.panel(f"class {k}"),
            text(f"title {k}", (left + 2, 120), title, "bold tinted", color=COLOURS[k]),
        ]
        starts, ends = plane(points), plane(bag[found.position])
        ends[count:] = starts[count:]  # so that a line grows from its instance when it joins
        for j, start in enumerate(starts):
            marks.append(line(f"match {k} {j}", start, ends[j], stroke=COLOURS[k], opacity=0.75))
        marks += [
            *glyphs(f"s {k}", starts, kinds, 5.5, fill=COLOURS[k]),
            *glyphs(f"x {k}", plane(bag), kinds_of(new, chosen), 8.5, fill=INK),
            circle(f"key {k}", (left + 428, 120), 7, fill=INK),
            text(f"key {k} name", (left + 441, 120), f"bag {chosen + 1}"),
            *_formula(model, k, found.distance[:count], left, k == nearer),
        ]
    return marks


def _formula(model: M3I, k: int, terms: np.ndarray, left: float, nearer: bool) -> list[SvgMark]:
    """Write out eq. 5 with nothing learned, so that every w is 1 and M is the identity."""
    scale = model.super_bags_[k].scale
    shown = [f"{term:.1f}" for term in terms]
    listed = " + ".join([*shown[:3], "…", shown[-1]] if len(shown) > 4 else shown) or "0"
    rule = f"D{_SIGNS[k]} = Σ |s − nearest x|²"
    if model.formulation == "balanced":
        size = len(model.super_bags_[k].points)
        divisor = f" / ({size} × {1 / scale / size:.2f})"
        rule, listed = f"{rule} / (count × typical)", f"({listed}){divisor}"
    total = f"= {scale * terms.sum():.{1 if model.formulation == 'paper' else 2}f}"
    frame = "verdict nearer" if nearer else "verdict"
    return [
        rect(f"sum {k}", (left, 450, 492, 68), frame, color=COLOURS[k]),
        text(f"rule {k}", (left + 14, 471), rule, "bold"),
        text(f"terms {k}", (left + 14, 498), f"= {listed}"),
        text(f"total {k}", (left + 480, 485), total, "large end tinted", color=COLOURS[k]),
    ]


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
