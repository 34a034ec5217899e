"""Lesson 4: MILMPC's candidates, their votes, and the selection among them."""

import numpy as np
from sklearn.metrics import roc_auc_score

from milcore.bags import Bags
from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, WITNESS, generate
from milcore.lessons.figures.candidate import ballots, nearness, tally, web
from milcore.lessons.figures.marks import Mark, circle, pickable, text
from milcore.lessons.figures.plane import COLOURS, Plane, glyph, key_row, pooled
from milcore.lessons.figures.selection import BOX, candidates_of, selecting
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider
from milcore.matching import nearest
from milcore.models.milmpc import MILMPC
from milcore.models.milmpc.detector import Embedding

_POSITIVE_BAGS, _SIZE = 8, 6  # few enough that every vote can be drawn


def bags() -> tuple[Dataset, Dataset]:
    """Generate the training bags, and 100 new ones."""
    count = 2 * _POSITIVE_BAGS
    data = generate("standard", count + 100, _SIZE, 1 / _SIZE, noise=0.8, seed=7)
    return data.subset(np.arange(count)), data.subset(np.arange(count, len(data)))


def draw(view: str, instance: int, novelty: float) -> LessonScreen:
    train, new = bags()
    if view == "selection":
        return selecting(train, new, MILMPC().nc, novelty)
    return _candidate(train, new, instance - 1)


def _candidate(train: Dataset, new: Dataset, x: int) -> LessonScreen:
    candidates, plane = candidates_of(train), Plane.showing(BOX, train.bags, 26)
    (points, kinds), positive = pooled(train, 1), candidates.bags
    places, members, votes = plane(points), candidates.members(x), candidates.votes(x)
    winners = positive.starts + [cast.argmax() for cast in positive.split(votes)]
    m, relevance = len(positive), float(candidates.relevance[x])

    def instances(concept: np.ndarray) -> list[Mark]:
        marks = [*web("member", places, x, concept), circle("picked", places[x], 19, "ring")]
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
        *tally(votes[winners], relevance),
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
        backdrop += nearness(name, top, h, has, auc[-1])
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
            instances(members) + ballots(places, votes, winners),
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
