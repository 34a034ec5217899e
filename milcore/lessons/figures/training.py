"""M3I after one step: significance in the plane, metrics as ellipses, and each bag's lead."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.lessons.figures.marks import Mark, circle, line, polygon, rect, text
from milcore.lessons.figures.plane import COLOURS, Plane, glyph, pooled

_UNIT, _REACH = 36, 70  # the largest radius of the Euclidean circle, and of an ellipse
_CHART = (690, 246, 308, 240)  # the panel of leads: left, top, width and height


def significance(plane: Plane, data: Dataset, weights: list[np.ndarray]) -> list[Mark]:
    """Draw instances with areas proportional to w. A weight of 0 is still a speck."""
    marks = []
    for k, w in enumerate(weights):
        points, kinds = pooled(data, k)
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


def fitting_unit(metrics: list[np.ndarray]) -> float:
    """Find the radius of the Euclidean circle at which all ellipses stay in their panels."""
    return min(_UNIT, _REACH / max(float(np.abs(unit_ball(metric)).max()) for metric in metrics))


def ellipses(metrics: list[np.ndarray], names: list[str], unit: float) -> list[Mark]:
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


def lead_range(leads: np.ndarray, margin: float) -> tuple[float, float]:
    """Return an axis that holds 0, the margin and the leads of every step."""
    low, high = min(0, leads.min()), max(margin, leads.max())
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def leads(
    data: Dataset, lead: np.ndarray, violators: np.ndarray, margin: float, axis: tuple[float, float]
) -> list[Mark]:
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
        missed = i in violators
        marks += [
            rect(f"lead {i}", box, "", 2, fill=COLOURS[classes[i]]),
            line(
                f"slack {i}",
                (x, level(lead[i])),
                (x, level(margin if missed else lead[i])),
                "slack",
            ),
            circle(f"violator {i}", (x, level(lead[i])), 4.5 * missed, "bad"),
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
