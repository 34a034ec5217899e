"""The face of rows that have a time: a bag is drawn along its time axis."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from milcore.viz.faces import profile
from milcore.viz.faces.contract import DEFAULT, BagMap, Drawing, Highlights, Look, tint
from milcore.viz.faces.rows import BAG_WIDTH, RowFace
from milcore.viz.faces.svg import CHARACTER, INK, Box, Canvas, downsample_line, round_ticks
from milcore.viz.scale import format_number

_HEIGHT = {"small": 130, "large": 240}  # pixels, of a bag; chosen by eye
_LANES = {"small": 3, "large": 5}  # features that are drawn over time, each about 30 pixels high
_NARROWEST_COLUMN, _NARROWEST_TRACE = 4, 20  # pixels: to click, and to make out a shape
_GAP_BAGS, _GAP_INSTANCES = 200, 100  # read to find the usual gap, which takes a millisecond
_OFFSET = re.compile(r"([-+]?\d*\.?\d+) ?(m?s)\b")  # as in "mV at -0.25 s" or "40ms"


@dataclass(eq=False)
class TimelineFace(RowFace):
    """Each instance is a column at its time, tinted by its value, behind one of three drawings.

    Windows of a recording are joined into that recording. A few other traces stand side by side.
    Otherwise, the features in which the leading instance is least ordinary run along the axis.
    """

    times: list[np.ndarray]

    def bag(self, i: int, bag_map: BagMap | None = None, look: Look = DEFAULT) -> Drawing:
        rows, times = self.data.bags[i], np.asarray(self.times[i], dtype=float)
        lit = Highlights(self.data, i, bag_map, look)
        strength, order = lit.strength, lit.chosen_first
        canvas = Canvas(BAG_WIDTH[look.size], _HEIGHT[look.size])
        box = Box(6, 6, canvas.width - 12, canvas.height - 34)
        starts, ends = _spans(times)
        span = float(starts.min()), float(ends.max())
        left, right = box.x(starts, *span), box.x(ends, *span)

        # Where instances are too close to tell apart, the leading one stands for them.
        slots = ((left + right) / 2 // _NARROWEST_COLUMN)[order]
        columns = {}
        for j in order[np.sort(np.unique(slots, return_index=True)[1])][::-1].tolist():
            width = max(right[j] - left[j], _NARROWEST_COLUMN)
            columns[j] = Box((left[j] + right[j] - width) / 2, box.top, width, box.height)
            canvas.rect(columns[j], tint(0.7 * strength[j]))
            foot = columns[j]._replace(top=box.bottom, height=4)
            canvas.rect(foot, lit.colour(j), opacity=abs(strength[j]))

        offsets, inner = self._offsets, box._replace(top=box.top + 4, height=box.height - 8)
        joined = offsets is not None and np.ptp(offsets) >= np.median(ends - starts) / 2
        if offsets is not None and joined:
            moments, signal = _recording(rows, times[:, None] + offsets, span[0], ends)
            kept = downsample_line(signal, box.width)
            x, y = inner.x(moments[kept], *span), inner.y(signal[kept], *self.band.limits(rows))
            canvas.line(x, y, stroke_width=1.1)
        elif self.band.is_trace and np.median(right - left) >= _NARROWEST_TRACE:
            for j, column in columns.items():
                profile.draw(canvas, column.inset(2), self.band, rows[j], self.band.limits(rows), 1)
        else:
            self._lanes(canvas, inner, rows, box.x(times, *span), order[0], _LANES[look.size])

        if len(columns) == len(rows):  # a dot per instance shows the rhythm
            axis = box.bottom + 4
            canvas.uprights(box.x(times, *span), axis, axis, stroke_width=4.5, opacity=0.75)
        _time_axis(canvas, box, span, " s" * bool(joined))
        for j, column in columns.items():
            self.target(canvas, column, i, j, lit)
        return canvas.drawing(self.data.bag_ids[i])

    def tooltip(self, i: int, j: int, note: str) -> str:
        time = float(self.times[i][j])
        when = f"time {time:.10g}" if time > 1e4 else f"time {time:.4g}"
        return super().tooltip(i, j, f"{when} · {note}" if note else when)

    def annotate(self, canvas: Canvas, box: Box) -> None:
        """Mark the instance's own time in a window that starts before it."""
        if (offsets := self._offsets) is not None and offsets[0] < 0 < offsets[-1]:
            x = float(np.interp(0, offsets, profile.feature_places(box, self.band)))
            canvas.uprights(x, box.top + 16, box.bottom, opacity=0.3)
            canvas.label(x, box.top + 12, f"this {self.data.nouns.instance}", "middle")

    def describe(self, i: int, j: int) -> str:
        return f"{self._timing(i, j)} {super().describe(i, j)}".strip()

    def remark(self, i: int, j: int) -> str:
        return self._timing(i, j) or super().remark(i, j)

    def _timing(self, i: int, j: int) -> str:
        """Say if the instance comes unusually early or late."""
        (low, high), gap = self._usual_gap, float(self.times[i][j] - self.times[i][j - 1])
        if j == 0 or low <= gap <= high:
            return ""
        usual = " to ".join(dict.fromkeys([format_number(low), format_number(high)]))
        near = abs(gap - (low + high) / 2) <= profile.UNUSUAL * (high - low) / 2
        if near or usual == format_number(gap):  # evenly spaced times may differ by rounding
            return ""
        unit = " s" * (self._offsets is not None)
        return (
            f"It comes {'early' if gap < low else 'late'}: {format_number(gap)}{unit} after the "
            f"one before, where {usual}{unit} is usual."
        )

    @cached_property
    def _usual_gap(self) -> tuple[float, float]:
        """The band of the times between neighbouring instances."""
        step = -(-len(self.times) // _GAP_BAGS)
        gaps = np.concatenate([np.diff(times[:_GAP_INSTANCES]) for times in self.times[::step]])
        if not len(gaps):
            return -np.inf, np.inf
        low, high = np.quantile(gaps, profile.BAND_QUANTILES)
        return float(low), float(high)

    @cached_property
    def _offsets(self) -> np.ndarray | None:
        """(p,) seconds from an instance's time to each feature, if the features' names say so."""
        found = [match for name in self.band.names if (match := _OFFSET.search(name))]
        if len(found) < max(2, len(self.band.names)):
            return None
        offsets = np.array([float(each[1]) / (1000 if each[2] == "ms" else 1) for each in found])
        return offsets if (np.diff(offsets) > 0).all() else None

    def _lanes(
        self, canvas: Canvas, box: Box, rows: np.ndarray, x: np.ndarray, leader: int, most: int
    ) -> None:
        """Draw the features in which instance `leader` is least ordinary, each over its band."""
        band = self.band
        features = np.sort(np.argsort(-np.abs(band.deviations(rows[leader])), kind="stable")[:most])
        height = box.height / len(features)
        for place, f in enumerate(features):
            lane = Box(box.left, box.top + place * height + 11, box.width, height - 13)
            series = rows[:, f].astype(float)
            limits = min(band.low[f], series.min()), max(band.high[f], series.max())
            top, bottom = lane.y([band.high[f], band.low[f]], *limits)
            canvas.rect(lane._replace(top=top, height=bottom - top), INK, opacity=0.1)
            points = downsample_line(series, box.width / 3)
            across, up = x[points], lane.y(series[points], *limits)
            canvas.line(across, up, stroke_width=1.0, opacity=0.85)
            if len(points) * _NARROWEST_COLUMN * 2 < box.width:
                canvas.uprights(across, up, up, stroke_width=4)
            canvas.label(lane.left + 2, lane.top - 2, band.names[f], room=box.width / 2)


def _recording(
    rows: np.ndarray, moments: np.ndarray, start: float, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Join (n, p) windows into the times and values of one signal.

    Where windows overlap, each is used up to the end of its own instance's span.
    """
    handover = np.minimum(ends, moments[:, -1])
    kept = (moments > np.append(start, handover[:-1])[:, None]) & (moments <= handover[:, None])
    return moments[kept], rows[kept]


def _spans(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each instance the time up to halfway to its neighbours, but not a long pause.

    The times ascend. Instances of one time share its span evenly.
    """
    distinct, first, which, counts = np.unique_all(times)
    gaps = np.diff(distinct)
    usual = float(np.median(gaps)) if len(gaps) else 1.0
    halves = np.minimum([usual, *gaps, usual], 2 * usual) / 2
    widths = ((halves[:-1] + halves[1:]) / counts)[which]
    starts = times - halves[which] + widths * (np.arange(len(times)) - first[which])
    return starts, starts + widths


def _time_axis(canvas: Canvas, box: Box, span: tuple[float, float], unit: str) -> None:
    canvas.line([box.left, box.right], [box.bottom + 4] * 2, opacity=0.3)
    room = (len(f"{span[1]:,.0f}{unit}") + 2) * CHARACTER
    for tick in round_ticks(*span, max(2, int(box.width / room))):
        x, text = float(box.x(tick, *span)), f"{tick:z,.12g}{unit}".replace("-", "−")
        canvas.uprights(x, box.bottom + 4, box.bottom + 8, opacity=0.5)
        half = len(text) * CHARACTER / 2
        canvas.label(float(np.clip(x, half, canvas.width - half)), box.bottom + 20, text, "middle")
