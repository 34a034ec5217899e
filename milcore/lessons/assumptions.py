"""Lesson 1: bags, and three ways in which instances can decide a bag's label."""

from milcore.data.dataset import Dataset
from milcore.data.generators import ASSUMPTIONS, BACKGROUND, CENTRES, generate
from milcore.lessons.drawing import COLOURS, Plane, SvgMark, circle, glyph, key_row, kinds_of, text
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider, switch
from milcore.viz.style import NEUTRAL

_RULES = {
    "standard": "Standard: a bag is positive if it holds at least one witness.",
    "generalised": "Generalised: a bag is positive if it holds both part A and part B.",
    "hybrid": "Hybrid: a bag is positive if it holds a witness, or both parts.",
}
_TRY_THIS = {
    "standard": "Find the spot that every positive bag visits and no negative bag does. Check it "
    "with **True labels**. Then choose **Generalised**, where a positive bag needs two spots.",
    "generalised": "Find the two spots that every positive bag visits. A negative bag visits only "
    "one. Check them with **True labels**. Then choose **Hybrid**, which allows either way.",
    "hybrid": "Some positive bags visit one spot that no negative bag does, and the rest visit two "
    "others together. Find all three, and check them with **True labels**.",
}
_HIDDEN = "This is all that a model is given: the points in each bag, and one label per bag."


def draw(
    assumption: str, reveal: bool, rate: float, noise: float, size: int, seed: int
) -> LessonScreen:
    data = generate(assumption, 12, size, rate, noise, seed)
    marks = [
        text(f"class {k}", (left, 14), title, "bold tinted", color=COLOURS[k])
        for k, left, title in ((1, 2, "Positive bags"), (0, 514, "Negative bags"))
    ]
    present = {kind for i in range(len(data)) for kind in kinds_of(data, i)}
    planted = [kind for kind in CENTRES if kind in present]
    for i in range(len(data)):
        marks += _card(data, i, planted if reveal else [])
    if reveal:
        marks += key_row((2, 508), [*planted, BACKGROUND])
    caption = _RULES[assumption] if reveal else _HIDDEN
    return LessonScreen([], [Frame("Bags", caption, marks)], {"data": data}, _TRY_THIS[assumption])


def _card(data: Dataset, i: int, revealed: list[str]) -> list[SvgMark]:
    k = int(data.membership[i].argmax())
    row, column = divmod(i // 2, 2)
    box = ((2 if k else 514) + 246 * column, 32 + 156 * row, 238, 148)
    plane = Plane.showing(box, data.bags, 9)
    marks = [plane.panel(f"bag {i}", "bag", color=COLOURS[k])]
    marks += [
        circle(f"zone {i} {kind}", plane(CENTRES[kind]), 1.25 * plane.zoom, "dashed")
        for kind in revealed
    ]
    for j, (at, kind) in enumerate(zip(plane(data.bags[i]), kinds_of(data, i), strict=True)):
        key = f"instance {i} {j}"
        if not revealed:
            marks.append(glyph(key, at, BACKGROUND, 6, fill=COLOURS[k]))
        elif kind == BACKGROUND:
            marks.append(glyph(key, at, kind, 4.5, fill=NEUTRAL))
        else:
            marks.append(glyph(key, at, kind, 8, fill=COLOURS[k]))
    return marks


LESSON = Lesson(
    "bags",
    "Only the bag has a label",
    "A **bag** is a set of **instances**: the regions of a photograph, or the shapes of a "
    "molecule. Here each card is a bag and each point an instance.\n\n"
    "We are told which bags are positive, but not which instances made them so: the "
    "**witnesses**. An **assumption** is the rule that links the two.",
    _TRY_THIS["standard"],
    (
        choice("assumption", "Assumption", {name: name.capitalize() for name in ASSUMPTIONS}),
        slider("rate", "Witness rate", (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0), 0.2, ".0%"),
        slider("noise", "Noise", (0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.5), 0.4),
        slider("size", "Bag size", (2, 3, 5, 10, 15, 20, 30, 50), 10),
        slider("seed", "Seed", range(10), 0),
        switch("reveal", "True labels", False),
    ),
    draw,
)
