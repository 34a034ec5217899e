"""Lesson 3: M3I's metric steps and weight steps, replayed from its history."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.generators import BACKGROUND, WITNESS, generate
from milcore.lessons.drawing import (
    COLOURS,
    Plane,
    SvgMark,
    circle,
    class_instances,
    glyph,
    key_row,
    line,
    polygon,
    rect,
    text,
)
from milcore.lessons.lesson import Frame, Lesson, LessonScreen, choice, slider
from milcore.models.m3i import M3I, VARIANTS
from milcore.models.m3i.training import STOP_REASONS

_SHRINKAGE = 0.3  # strong enough that neither ellipse collapses, and weak enough that they move
_CAPTIONS = {
    "start": "Nothing is learned yet: each metric is a circle, and every significance is 1.",
    "metric": "Metric step: each class reshapes its ellipse, and instances are matched again.",
    "weight": "Weight step: significance moves to the instances that widen the leads.",
}
_UNIT, _REACH = 36, 70  # the largest radius of the Euclidean circle, and of an ellipse
_CHART = (690, 246, 308, 240)  # the panel of leads: left, top, width and height


def fit(learns: str, price: float, gap: float) -> tuple[Dataset, M3I]:
    data = generate(n_bags=20, bag_size=6, witness_rate=1 / 6, noise=0.55, seed=0)
    model = M3I(
        price, gap, learns, max_rounds=3, shrinkage=_SHRINKAGE, standardize=False, start="plain"
    )
    return data, model.fit(data.bags, np.asarray(data.y))


def draw(learns: str, price: float, gap: float) -> LessonScreen:
    data, model = fit(learns, price, gap)
    plane = Plane.showing((2, 32, 668, 454), data.bags, 22)
    witness, has = class_instances(data, 1)[1] == WITNESS, data.membership
    leads = np.array([shot.distances[~has] - shot.distances[has] for shot in model.snapshots_])
    # One scale for all frames, on which every ellipse and every lead stays in its panel.
    balls = [unit_ball(metric) for shot in model.snapshots_ for metric in shot.metrics]
    unit = min(_UNIT, _REACH / float(np.abs(balls).max()))
    low, high = min(0, leads.min()), max(gap, leads.max())
    axis = low - 0.05 * (high - low), high + 0.05 * (high - low)
    frames, shares = [], []
    for row, shot, lead in zip(model.history_, model.snapshots_, leads, strict=True):
        shares.append(shot.weights[1][witness].sum() / shot.weights[1].sum())
        share = f"Witnesses hold {shares[-1]:.0%} of positive significance"
        marks = [
            *_significance(plane, data, shot.weights),
            *_ellipses(shot.metrics, data.class_names, unit),
            *_leads(data, lead, shot.violators, gap, axis),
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


def _significance(plane: Plane, data: Dataset, weights: list[np.ndarray]) -> list[SvgMark]:
    """Draw instances with areas proportional to w. A weight of 0 is still a speck."""
    marks = []
    for k, w in enumerate(weights):
        points, kinds = class_instances(data, k)
        for j, at in enumerate(plane(points)):
            radius = max(7 * np.sqrt(w[j]), 1.8)
            drawn = glyph(
                f"s {k} {j}", at, kinds[j], radius, fill=COLOURS[k], fill_opacity=(0.5, 0.9)[k]
            )
            marks.append(drawn | {"title": f"Significance {w[j]:.2f}"})
    return marks


def unit_ball(metric: np.ndarray) -> np.ndarray:
    """Return points v with v' M v = 1. A direction that M ignores is drawn 10 long."""
    values, vectors = np.linalg.eigh(metric)
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    inverse_root = vectors / np.sqrt(values.clip(1e-2)) @ vectors.T
    return np.column_stack([np.cos(angles), np.sin(angles)]) @ inverse_root


def _ellipses(metrics: list[np.ndarray], names: list[str], unit: float) -> list[SvgMark]:
    marks = [text("metrics", (690, 14), "Metric: what counts as distance 1", "bold")]
    for k, left in ((1, 690), (0, 848)):
        plane, colour = Plane((left, 32, 150, 150), unit), COLOURS[k]
        outline = plane(unit_ball(metrics[k]))
        marks += [
            plane.panel(f"metric {k}"),
            polygon(f"ellipse {k}", outline, "region", color=colour),
            circle(f"euclidean {k}", plane((0, 0)), unit, "dashed"),
            text(f"metric {k} name", (left + 75, 195), names[k], "middle tinted", color=colour),
        ]
    return marks


def _leads(
    data: Dataset, lead: np.ndarray, violators: np.ndarray, margin: float, axis: tuple[float, float]
) -> list[SvgMark]:
    """Draw one bar per training bag, against the margin."""
    left, top, width, height = _CHART

    def level(value: float) -> float:
        return float(np.interp(value, axis, (top + height, top)))

    marks = [
        text("leads", (left, top - 16), "Each bag's lead: other D − own D", "bold"),
        rect("leads panel", _CHART, "panel"),
    ]
    classes = data.membership.argmax(axis=1)
    pitch = (width - 16) / len(data)
    for place, i in enumerate(np.argsort(-classes, kind="stable")):
        x, ends = left + 8 + pitch * (place + 0.5), sorted((level(0), level(lead[i])))
        box = (x - pitch * 0.35, ends[0], pitch * 0.7, ends[1] - ends[0])
        missed, tip = i in violators, (x, level(lead[i]))
        marks += [
            rect(f"lead {i}", box, "", 2, fill=COLOURS[classes[i]]),
            line(f"slack {i}", tip, (x, level(margin)) if missed else tip, "slack"),
            circle(f"violator {i}", tip, 4.5 * missed, "bad"),
        ]
    y = level(margin)
    missing = f"{len(violators)} of {len(data)} miss it"
    return [
        *marks,
        line("zero", (left, level(0)), (left + width, level(0)), "rule"),
        line("margin", (left, y), (left + width, y), "dashed strong"),
        line("margin key", (left, 505), (left + 26, 505), "dashed strong"),
        text("margin name", (left + 34, 505), f"margin {margin:g}"),
        circle("violator key", (left + 172, 505), 4.5, "bad"),
        text("violators", (left + 184, 505), missing, "bad bold"),
    ]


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
