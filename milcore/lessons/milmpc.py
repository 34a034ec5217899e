"""Lesson 4: MILMPC's candidates, their votes, and the selection among them."""

import numpy as np
from sklearn.metrics import roc_auc_score

from milcore.bags import Bags
from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, WITNESS, generate
from milcore.lessons.drawing import (
    COLOURS,
    INK,
    Plane,
    SvgMark,
    circle,
    class_instances,
    glyph,
    glyphs,
    key_row,
    line,
    pickable,
    rect,
    statistic,
    text,
)
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider
from milcore.matching import nearest
from milcore.models.milmpc import MILMPC
from milcore.models.milmpc.candidates import Candidates
from milcore.models.milmpc.detector import Embedding
from milcore.models.milmpc.selection import STOP_REASONS, Selection

_POSITIVE_BAGS, _SIZE = 8, 6  # few enough that every vote can be drawn
_BOX = (2, 32, 668, 454)  # the panel of instances: left, top, width and height


def bags() -> tuple[Dataset, Dataset]:
    """Generate the training bags, and 100 new ones."""
    count = 2 * _POSITIVE_BAGS
    data = generate("standard", count + 100, _SIZE, 1 / _SIZE, noise=0.8, seed=7)
    return data.subset(np.arange(count)), data.subset(np.arange(count, len(data)))


def draw(view: str, instance: int, novelty: float) -> LessonScreen:
    train, new = bags()
    if view == "selection":
        return selection_frames(train, new, MILMPC().nc, novelty)
    return _candidate(train, new, instance - 1)


def _candidate(train: Dataset, new: Dataset, x: int) -> LessonScreen:
    candidates, plane = candidates_of(train), Plane.showing(_BOX, train.bags, 26)
    (points, kinds), positive = class_instances(train, 1), candidates.bags
    places, members, votes = plane(points), candidates.members(x), candidates.votes(x)
    winners = positive.starts + [cast.argmax() for cast in positive.split(votes)]
    m, relevance = len(positive), float(candidates.relevance[x])

    def instances(concept: np.ndarray) -> list[SvgMark]:
        marks = [*_web("member", places, x, concept), circle("picked", places[x], 19, "ring")]
        for j, at in enumerate(places):
            look = "" if j in concept else "open"
            drawn = glyph(f"s {j}", at, kinds[j], 9, look, color=COLOURS[1])
            title = f"Instance {j + 1}: {kinds[j]}, in bag {positive.owner[j] + 1}"
            marks.append(pickable(drawn, j + 1, title))
        return marks

    backdrop = [
        text("title", (2, 14), f"The instances of {m} positive bags. Click one", "bold"),
        plane.panel("plane"),
        *key_row((2, 505), [WITNESS, BACKGROUND]),
        text("filled", (670, 505), "filled: in the concept", "end muted"),
        *_tally(votes[winners], relevance),
        text("contrast", (690, 240), "How near are new bags to it?", "bold"),
        text("far", (690, 505), "far", "muted"),
        text("near", (998, 505), "near", "end muted"),
    ]
    for k, at in ((1, 800), (0, 880)):
        name = new.class_names[k]
        backdrop.append(text(name, (at, 505), name, "middle tinted", color=COLOURS[k]))
    auc = []
    for name, top, concept in (("Single point", 275, [x]), ("Multiple points", 397, members)):
        h, has = _nearness(points[concept], train, new), new.membership[:, 1]
        auc.append(float(roc_auc_score(has, h)))
        backdrop += _nearness_chart(name, top, h, has, auc[-1])
    frames = [
        Frame(
            "One point",
            "A single-point concept is one instance, wherever it happened to fall.",
            instances(np.full(m, x)),
        ),
        Frame(
            "Candidate",
            "A multiple-point concept adds its nearest neighbour in every other positive bag.",
            instances(members),
        ),
        Frame(
            "Votes",
            f"Each member votes for its own neighbour in every bag. Relevance: {relevance:.2f} "
            f"out of {m}.",
            instances(members) + _ballots(places, votes, winners),
        ),
    ]
    return LessonScreen(
        backdrop, frames, {"relevance": relevance, "won": votes[winners], "auc": auc}
    )


def _nearness(concept: np.ndarray, train: Dataset, new: Dataset) -> np.ndarray:
    """Compute, per new bag, the mean of h(B, x) over the concept's members."""
    distances = nearest(concept, Bags.stack(train.bags)).distance
    home = distances.argmin(axis=0)
    widths = Embedding(concept, home, distances, train.membership[:, 1]).widths
    return np.exp(nearest(concept, Bags.stack(new.bags)).distance / -widths).mean(axis=1)


def _web(key: str, places: np.ndarray, x: int, members: np.ndarray) -> list[SvgMark]:
    """Draw a line from instance x to each member."""
    return [
        line(f"{key} {i}", places[x], places[member], stroke=INK, opacity=0.55)
        for i, member in enumerate(members)
    ]


def _ballots(places: np.ndarray, votes: np.ndarray, winners: np.ndarray) -> list[SvgMark]:
    """Write the number of votes beside each instance that has any, stressing each bag's winner."""
    marks = []
    for j in np.flatnonzero(votes):
        at, look = places[j] + (13, -14), "winner" if j in winners else "loser"
        marks.append(circle(f"ballot {j}", at, 10.5, f"ballot {look}"))
        marks.append(text(f"votes {j}", at, str(votes[j]), f"middle small bold {look}"))
    return marks


def _tally(won: np.ndarray, relevance: float) -> list[SvgMark]:
    """Chart the votes for each positive bag's winner, and their mean."""
    m, pitch = len(won), 292 / len(won)
    marks = [
        text("tally", (690, 14), "Votes for each bag's winner", "bold"),
        rect("tally panel", (690, 32, 308, 122), "panel"),
    ]
    for i, votes in enumerate(won):
        left, height = 698 + pitch * i, 88 * votes / m
        marks.append(
            rect(f"won {i}", (left + 4, 146 - height, pitch - 8, height), "", 3, fill=COLOURS[1])
        )
        marks.append(text(f"won {i} count", (left + pitch / 2, 135 - height), str(votes), "middle"))
    return [
        *marks,
        text("relevance sum", (690, 182), f"Relevance = {won.sum()} / {m} bags"),
        text("relevance", (998, 182), f"= {relevance:.2f}", "large end"),
    ]


def _nearness_chart(
    name: str, top: float, h: np.ndarray, positive: np.ndarray, auc: float
) -> list[SvgMark]:
    """Plot new bags by their nearness from 0 to 1, with positive ones in the upper row."""
    marks = [
        text(f"{name} title", (690, top), name),
        text(f"{name} auc", (998, top), f"AUC {auc:.2f}", "end bold"),
        rect(f"{name} panel", (690, top + 15, 308, 74), "panel"),
    ]
    for i, (value, k) in enumerate(zip(h, positive.astype(int), strict=True)):
        at = (702 + 284 * value, top + 60 - 33 * k + i // 2 % 5 * 4)
        marks.append(circle(f"{name} {i}", at, 4.5, fill=COLOURS[k], fill_opacity=0.8))
    return marks


def candidates_of(data: Dataset) -> Candidates:
    return Candidates.of(Bags.stack(data.subset(np.flatnonzero(data.membership[:, 1])).bags))


def selection_frames(train: Dataset, new: Dataset, nc: int, min_novelty: float) -> LessonScreen:
    """Draw a frame before any concept and one after each, with the accuracy on `new` bags."""
    candidates, plane = candidates_of(train), Plane.showing(_BOX, train.bags, 20)
    history, stop = Selection(candidates, min_novelty).first(nc)
    limits = [{"nc": step["iteration"]} for step in history]
    models = MILMPC(min_novelty=min_novelty, standardize=False).sweep(
        train.bags, np.asarray(train.y), limits
    )
    accuracy = [model.score(new.bags, np.asarray(new.y)) for model in models]
    (points, kinds), m = class_instances(train, 1), len(candidates.bags)
    places, selection, frames = plane(points), Selection(candidates, min_novelty), []
    for done in range(len(history) + 1):
        selection.first(done)
        marks, name = [], "Start"
        caption = "Every candidate is wholly new, so the most relevant one will be chosen first."
        if done:
            step, name = history[done - 1], f"Concept {done}"
            marks = _web(name, places, step["seed"], candidates.members(step["seed"]))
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
    (others, other_kinds), negative = class_instances(train, 0), "blue: instances of negative bags"
    backdrop = [
        text("title", (2, 14), "Filled: selected. Hollow: sized by relevance × novelty", "bold"),
        plane.panel("plane"),
        *glyphs("negative", plane(others), other_kinds, 5.5, fill=COLOURS[0], opacity=0.8),
        *key_row((2, 505), sorted(set(kinds.tolist()), reverse=True)),
        text("negative", (670, 505), negative, "end tinted", color=COLOURS[0]),
        text("table", (690, 14), "Concepts: relevance × novelty", "bold"),
        rect("table panel", (690, 32, 308, 394), "panel"),
    ]
    seeds = [str(kinds[step["seed"]]) for step in history]
    facts = {"history": history, "stop": stop, "accuracy": accuracy, "seeds": seeds}
    return LessonScreen(backdrop, frames, facts)


def _table(history: list[dict], rows: int, m: int) -> list[SvgMark]:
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


LESSON = Lesson(
    "milmpc",
    "MILMPC lets the bags vote",
    "An instance and its nearest neighbour in each other positive bag form a **candidate "
    "concept**. Its members vote for their own neighbours, and the more they agree, the higher "
    "its **relevance**.\n\n"
    "MILMPC keeps taking the best relevance × **novelty** (members not yet taken), until no "
    "candidate is new enough.",
    "In **One candidate**, the ringed star is an outlier: its group tells bags apart better than "
    "it does alone. Click **another star**, then a **dot**, and relevance falls. Then play "
    "**Selection**, which takes the stars first.",
    (
        choice("view", "Show", {"candidate": "One candidate", "selection": "Selection"}),
        slider("instance", "Instance", range(1, _POSITIVE_BAGS * _SIZE + 1), 3, view="candidate"),
        slider(
            "novelty", "Least novelty", (0.0, 0.25, 0.5, 0.75, 1.0), 0.5, ".0%", view="selection"
        ),
    ),
    draw,
    picks="instance",
)
