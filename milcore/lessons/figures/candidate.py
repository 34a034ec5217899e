"""One candidate concept: its members, their votes, and how well it tells bags apart."""

import numpy as np

from milcore.lessons.figures.marks import INK, Mark, circle, line, rect, text
from milcore.lessons.figures.plane import COLOURS


def web(key: str, places: np.ndarray, x: int, members: np.ndarray) -> list[Mark]:
    """Draw a line from instance x to each member."""
    return [
        line(f"{key} {i}", places[x], places[member], stroke=INK, opacity=0.55)
        for i, member in enumerate(members)
    ]


def ballots(places: np.ndarray, votes: np.ndarray, winners: np.ndarray) -> list[Mark]:
    """Write the number of votes beside each instance that has any, stressing each bag's winner."""
    marks = []
    for j in np.flatnonzero(votes):
        at, look = places[j] + (13, -14), "winner" if j in winners else "loser"
        marks.append(circle(f"ballot {j}", at, 10.5, f"ballot {look}"))
        marks.append(text(f"votes {j}", at, str(votes[j]), f"middle small bold {look}"))
    return marks


def tally(won: np.ndarray, relevance: float) -> list[Mark]:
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


def nearness(name: str, top: float, h: np.ndarray, positive: np.ndarray, auc: float) -> list[Mark]:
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
