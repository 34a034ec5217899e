"""Lesson 3: M3I's metric steps and weight steps, replayed from its history."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, WITNESS, generate
from milcore.lessons.figures import training
from milcore.lessons.figures.marks import text
from milcore.lessons.figures.plane import Plane, key_row, pooled
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider
from milcore.models.m3i import M3I, VARIANTS
from milcore.models.m3i.training import STOP_REASONS

_SHRINKAGE = 0.3  # strong enough that neither ellipse collapses, and weak enough that they move
_CAPTIONS = {
    "start": "Nothing is learned yet: each metric is a circle, and every significance is 1.",
    "metric": "Metric step: each class reshapes its ellipse, and instances are matched again.",
    "weight": "Weight step: significance moves to the instances that widen the leads.",
}


def fit(learns: str, price: float, gap: float) -> tuple[Dataset, M3I]:
    data = generate(n_bags=20, bag_size=6, witness_rate=1 / 6, noise=0.55, seed=0)
    model = M3I(
        price, gap, learns, max_rounds=3, shrinkage=_SHRINKAGE, standardize=False, start="plain"
    )
    return data, model.fit(data.bags, np.asarray(data.y))


def draw(learns: str, price: float, gap: float) -> LessonScreen:
    data, model = fit(learns, price, gap)
    plane = Plane.showing((2, 32, 668, 454), data.bags, 22)
    witness, has = pooled(data, 1)[1] == WITNESS, data.membership
    leads = np.array([shot.distances[~has] - shot.distances[has] for shot in model.snapshots_])
    unit = training.fitting_unit([metric for shot in model.snapshots_ for metric in shot.metrics])
    frames, shares = [], []
    for row, shot, lead in zip(model.history_, model.snapshots_, leads, strict=True):
        shares.append(shot.weights[1][witness].sum() / shot.weights[1].sum())
        share = f"Witnesses hold {shares[-1]:.0%} of positive significance"
        marks = [
            *training.significance(plane, data, shot.weights),
            *training.ellipses(shot.metrics, data.class_names, unit),
            *training.leads(data, lead, shot.violators, gap, training.lead_range(leads, gap)),
            text("share", (670, 505), share, "end bold"),
        ]
        caption = _CAPTIONS[row["step"]]
        if row is model.history_[-1]:
            caption += f" {STOP_REASONS[model.stop_reason_]}"
        frames.append(Frame(f"Round {row['round']}" if row["round"] else "Start", caption, marks))
    backdrop = [
        text("title", (2, 14), "Both super-bags. The area of a point is its significance", "bold"),
        plane.panel("plane"),
        *key_row((2, 505), [WITNESS, BACKGROUND]),
    ]
    return LessonScreen(backdrop, frames, {"shares": shares, "leads": leads})


LESSON = Lesson(
    "m3i",
    "M3I learns what matters",
    "Each bag should be nearer to its own class by a **margin**, and **C** is the price of "
    "falling short.\n\n"
    "M3I takes two steps in turn. It reshapes each class's **metric**, then gives each instance "
    "a weight, its **significance**. It is never told which instances are witnesses.\n\n"
    "C2B-M takes only the first step, C2B-SC only the second, and C2B neither.",
    "Press **Play** and watch the stars grow. Then lower the **margin** to 0.05: significance "
    "scatters over the background. Raise it to 1, and the stars take most of it.",
    (
        choice("learns", "Variant", {name: name.upper() for name in VARIANTS}),
        slider("price", "C", (1, 3, 10, 30, 100, 300, 1000), 300),
        slider("gap", "Margin", (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0), 0.5),
    ),
    draw,
    opens_at=0,
)
