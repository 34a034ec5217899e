"""Each class's super-bag joined to one bag, over the sum that the lines make."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.lessons.figures.marks import INK, Mark, circle, line, pickable, rect, text
from milcore.lessons.figures.plane import COLOURS, Plane, glyph, kinds_of, pooled
from milcore.models.m3i import M3I

SHOWN = 8  # new bags to choose from
_SIGNS = "−+"


def chooser(new: Dataset, model: M3I, chosen: int) -> list[Mark]:
    """Draw a row of new bags to click, each marked with whether the model is right on it."""
    marks, predicted = [], model.predict(new.bags[:SHOWN])
    for i, k in enumerate(new.membership[:SHOWN].argmax(axis=1)):
        plane = Plane.showing((2 + i * 125.5, 2, 117, 70), new.bags[:SHOWN], 5)
        card = plane.panel(f"card {i}", "chosen" if i == chosen else "")
        marks.append(pickable(card, i + 1, f"Bag {i + 1}"))
        for j, (at, kind) in enumerate(zip(plane(new.bags[i]), kinds_of(new, i), strict=True)):
            marks.append(glyph(f"card {i} {j}", at, kind, 3.6, fill=COLOURS[k]))
        left, right = plane.box[0], predicted[i] == new.class_names[k]
        marks.append(text(f"card {i} name", (left + 3, 86), f"{i + 1} {new.class_names[k]}"))
        verdict, look = ("✓", "end good") if right else ("✗", "end bad")
        marks.append(text(f"card {i} verdict", (left + 114, 86), verdict, f"{look} bold"))
    return marks


def joined(train: Dataset, new: Dataset, chosen: int, model: M3I, upto: int | None = None) -> list:
    """Draw both super-bags, and join the instances of their first `upto` bags to the chosen bag."""
    bag, marks = new.bags[chosen], []
    nearer = model.c2b_distances([bag])[0].argmin() if upto is None else None
    for k, left in ((1, 2), (0, 506)):
        plane = Plane.showing((left, 136, 492, 306), train.bags + new.bags[:SHOWN])
        (points, kinds), found = pooled(train, k), model.matches(bag, k)
        owner = model.super_bags_[k].bag
        count = int(np.isin(owner, np.unique(owner)[:upto]).sum())
        title = f"{train.class_names[k].capitalize()} super-bag: {len(points)} instances"
        marks += [
            plane.panel(f"class {k}"),
            text(f"title {k}", (left + 2, 120), title, "bold tinted", color=COLOURS[k]),
        ]
        for j, (start, end) in enumerate(
            zip(plane(points), plane(bag[found.position]), strict=True)
        ):
            end = end if j < count else start
            marks.append(line(f"match {k} {j}", start, end, stroke=COLOURS[k], opacity=0.75))
        for j, (at, kind) in enumerate(zip(plane(points), kinds, strict=True)):
            marks.append(glyph(f"s {k} {j}", at, kind, 5.5, fill=COLOURS[k]))
        for j, (at, kind) in enumerate(zip(plane(bag), kinds_of(new, chosen), strict=True)):
            marks.append(glyph(f"x {k} {j}", at, kind, 8.5, fill=INK))
        marks += [
            circle(f"key {k}", (left + 428, 120), 7, fill=INK),
            text(f"key {k} name", (left + 441, 120), f"bag {chosen + 1}"),
            *_formula(model, k, found.distance[:count], left, k == nearer),
        ]
    return marks


def _formula(model: M3I, k: int, terms: np.ndarray, left: float, nearer: bool) -> list[Mark]:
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
