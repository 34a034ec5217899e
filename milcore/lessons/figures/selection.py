"""MILMPC's selection, one concept at a time."""

import numpy as np

from milcore.bags import Bags
from milcore.data.dataset import Dataset
from milcore.lessons.figures.candidate import web
from milcore.lessons.figures.marks import Mark, rect, statistic, text
from milcore.lessons.figures.plane import COLOURS, Plane, glyph, key_row, pooled
from milcore.lessons.lesson import Frame, LessonScreen
from milcore.models.milmpc import MILMPC
from milcore.models.milmpc.candidates import Candidates
from milcore.models.milmpc.selection import STOP_REASONS, Selection

BOX = (2, 32, 668, 454)  # the panel of instances: left, top, width and height


def candidates_of(data: Dataset) -> Candidates:
    return Candidates.of(Bags.stack(data.subset(np.flatnonzero(data.membership[:, 1])).bags))


def selecting(train: Dataset, new: Dataset, nc: int, min_novelty: float) -> LessonScreen:
    """Draw a frame before any concept and one after each, with the accuracy on `new` bags."""
    candidates, plane = candidates_of(train), Plane.showing(BOX, train.bags, 20)
    history, stop = Selection(candidates, min_novelty).first(nc)
    limits = [{"nc": step["iteration"]} for step in history]
    models = MILMPC(min_novelty=min_novelty, standardize=False).sweep(
        train.bags, np.asarray(train.y), limits
    )
    accuracy = [model.score(new.bags, np.asarray(new.y)) for model in models]
    (points, kinds), m = pooled(train, 1), len(candidates.bags)
    places, selection, frames = plane(points), Selection(candidates, min_novelty), []
    for done in range(len(history) + 1):
        selection.first(done)
        marks, name = [], "Start"
        caption = "Every candidate is wholly new, so the most relevant one will be chosen first."
        if done:
            step, name = history[done - 1], f"Concept {done}"
            marks = web(name, places, step["seed"], candidates.members(step["seed"]))
            caption = f"Concept {done}: relevance {step['relevance']:.2f}, and {step['novelty']} "
            caption += f"of its {m} members are new."
            value = f"{accuracy[done - 1]:.0%}"
            marks += statistic(
                "accuracy", (690, 462), value, f"of {len(new)} new bags are labelled rightly"
            )
        if done == len(history):
            caption += f" Stop. {STOP_REASONS[stop]}"
        merit = selection.merit() / m**3  # from 0 to 1
        for j, taken in enumerate(selection.selected):
            radius = 8 if taken else 3 + 8 * merit[j]
            drawn = glyph(
                f"s {j}", places[j], kinds[j], radius, "" if taken else "open", color=COLOURS[1]
            )
            title = f"Relevance {candidates.relevance[j]:.2f}, novelty {selection.novelty[j]}"
            marks.append(drawn | {"title": title})
        frames.append(Frame(name, caption, marks + _table(history[:done], len(history), m)))
    others, other_kinds = pooled(train, 0)
    backdrop = [
        text("title", (2, 14), "Filled: selected. Hollow: sized by relevance × novelty", "bold"),
        plane.panel("plane"),
        *(
            glyph(f"negative {j}", at, other_kinds[j], 5.5, fill=COLOURS[0], opacity=0.8)
            for j, at in enumerate(plane(others))
        ),
        *key_row((2, 505), sorted(set(kinds.tolist()), reverse=True)),
        text(
            "negative",
            (670, 505),
            "blue: instances of negative bags",
            "end tinted",
            color=COLOURS[0],
        ),
        text("table", (690, 14), "Concepts: relevance × novelty", "bold"),
        rect("table panel", (690, 32, 308, 394), "panel"),
    ]
    seeds = [str(kinds[step["seed"]]) for step in history]
    facts = {"history": history, "stop": stop, "accuracy": accuracy, "seeds": seeds}
    return LessonScreen(backdrop, frames, facts)


def _table(history: list[dict], rows: int, m: int) -> list[Mark]:
    marks, pitch = [], min(42, 382 / rows)
    for i, step in enumerate(history):
        y, (r, d) = 38 + pitch * (i + 0.5), (step["relevance"], step["novelty"])
        box = (728, y - pitch * 0.33, 180 * r * d / m**2, pitch * 0.66)
        marks += [
            text(f"row {i}", (718, y), str(i + 1), "end"),
            rect(
                f"merit {i}", box, "", 3, fill=COLOURS[1], opacity=1 if step is history[-1] else 0.5
            ),
            text(f"merit {i} value", (736 + box[2], y), f"{r:.2f} × {d}"),
        ]
    return marks
