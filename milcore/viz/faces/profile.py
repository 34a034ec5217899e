"""One row of numbers as a profile over its features, against the band of ordinary instances."""

import re
from dataclasses import dataclass

import numpy as np

from milcore.data.dataset import Dataset
from milcore.viz.faces.svg import INK, Box, Canvas, downsample_line, round_ticks
from milcore.viz.scale import format_number

BAND_SHARE = 0.9  # of all instances, those inside the band at each feature
BAND_QUANTILES = (1 - BAND_SHARE) / 2, (1 + BAND_SHARE) / 2
_SAMPLE_VALUES = 2_000_000  # the most numbers read to find the band: 16 MB, about 0.1 s
_SAMPLE_ROWS = 20_000  # and the most instances, which leaves 1,000 beyond each end of the band
_CLOUD = 400  # sampled instances that are kept, to draw behind a bag of two features
_FEWEST_IN_TRACE = 8  # fewer features than this are better read by name than as a curve
# Features that are merely numbered are a trace if neighbours correlate this well (median). The
# tables of the benchmarks reach 0.1 to 0.6, and Scene's colour blobs 0.8.
_NEIGHBOURS_ALIKE = 0.75
_REACH = 2.6  # half-widths of the band from its centre to either end of a standardised axis
UNUSUAL = 1.5  # half-widths from the centre beyond which a value is highlighted
UNUSUAL_COLOUR = "#E0318F"  # distinct from the colours of a map
_NUMBER = re.compile(r"[-+]?\d*\.?\d+")


@dataclass(frozen=True, eq=False)
class Band:
    """The range that ordinary instances keep to, feature by feature.

    Attributes:
        low, high: (p,) the ends of the middle `BAND_SHARE` of the values.
        median: (p,) where the bars of a profile start.
        unit: (p,) half the band's width, or the standard deviation where it has none.
        is_trace: Whether the features sample one curve, as those of a beat or a spectrum do. They
            then share an axis in their own units. Other features are standardised.
        cloud: (m, p) a sample of the instances.
    """

    names: list[str]
    low: np.ndarray
    high: np.ndarray
    median: np.ndarray
    unit: np.ndarray
    is_trace: bool
    cloud: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> "Band":
        """Estimate the band from instances that are spread evenly over the data."""
        ends = np.cumsum(data.sizes)
        count = min(ends[-1], max(_CLOUD, _SAMPLE_VALUES // len(data.feature_names)), _SAMPLE_ROWS)
        chosen = np.sort(np.random.default_rng(0).choice(ends[-1], count, replace=False))
        by_bag = np.split(chosen, chosen.searchsorted(ends[:-1]))
        pairs = zip(data.bags, by_bag, ends - data.sizes, strict=True)
        sample = np.concatenate([bag[rows - start] for bag, rows, start in pairs], dtype=float)
        low, high = np.quantile(sample, BAND_QUANTILES, axis=0)
        unit = np.where(high > low, (high - low) / 2, sample.std(axis=0))
        cloud = sample[np.linspace(0, count - 1, min(count, _CLOUD)).astype(int)]
        is_trace = _is_trace(data.feature_names, cloud)
        median, unit = np.median(sample, axis=0), np.where(unit > 0, unit, 1)
        return cls(data.feature_names, low, high, median, unit, is_trace, cloud)

    def deviations(self, rows: np.ndarray) -> np.ndarray:
        """Standardise rows so that the band runs from -1 to 1."""
        return (rows - (self.low + self.high) / 2) / self.unit

    def limits(self, rows: np.ndarray) -> tuple[float, float]:
        """Return the range of a profile's axis. That of a trace holds the band and these rows."""
        if self.is_trace:
            return float(min(self.low.min(), rows.min())), float(max(self.high.max(), rows.max()))
        return -_REACH, _REACH

    def describe(self, row: np.ndarray) -> str:
        """Say where the row is furthest outside the band."""
        distance = np.abs(self.deviations(row))
        f = int(distance.argmax())
        if distance[f] <= UNUSUAL:
            return "No feature is far outside its ordinary range."
        low, high, value = (format_number(float(each[f])) for each in (self.low, self.high, row))
        usual = low if low == high else f"{low} to {high}"
        return f"Least ordinary: {self.names[f]} is {value}, where {usual} is usual."


def _is_trace(names: list[str], rows: np.ndarray) -> bool:
    """Decide whether features sample one curve. Their names must differ only in a running number.

    A measured position, as in "410 nm" and "412 nm", settles it. A count, as in "f1" and "f2",
    does so only if neighbouring features are strongly correlated.
    """
    if len(names) < _FEWEST_IN_TRACE or len({_NUMBER.sub("#", name) for name in names}) > 1:
        return False
    numbers = np.array([_NUMBER.findall(name) for name in names], dtype=float)
    steps = np.diff(numbers[:, np.ptp(numbers, axis=0) > 0], axis=0)
    if steps.shape[1] != 1 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if np.median(np.abs(steps)) != 1:
        return True
    scaled = (rows - rows.mean(axis=0)) / np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
    return bool(np.median((scaled[:, 1:] * scaled[:, :-1]).mean(axis=0)) > _NEIGHBOURS_ALIKE)


def draw(
    canvas: Canvas,
    box: Box,
    band: Band,
    row: np.ndarray,
    limits: tuple[float, float] | None = None,
    weight: float = 1.2,
) -> None:
    """Draw a row in a box, with its unusual values highlighted. Rows may share `limits`."""
    deviations, limits = band.deviations(row), limits or band.limits(row)
    x, unusual = feature_places(box, band), np.abs(deviations) > UNUSUAL
    if band.is_trace:
        y, lower, upper = (box.y(values, *limits) for values in (row, band.low, band.high))
        kept = downsample_line(row, box.width / 2)
        canvas.area(x[kept], lower[kept], upper[kept], 0.16)
        canvas.line(x[kept], y[kept], stroke_width=weight)
        far = kept[unusual[kept]]
        x, y, edge = x[far], y[far], y.clip(upper, lower)[far]
        canvas.uprights(x, edge, y, UNUSUAL_COLOUR, stroke_width=weight, opacity=0.7)
        canvas.uprights(x, y, y, UNUSUAL_COLOUR, stroke_width=3 * weight)
        return
    y = box.y(deviations, *limits)
    top, bottom = box.y([1, -1], *limits)
    medians = box.y(band.deviations(band.median), *limits)
    canvas.rect(Box(box.left, top, box.width, bottom - top), INK, opacity=0.12)
    kept = downsample_line(deviations, box.width / 2)
    width = float(np.clip(0.6 * box.width / len(kept), 0.7, 18))
    for colour, opacity, features in ((INK, 0.55, ~unusual), (UNUSUAL_COLOUR, 1, unusual)):
        bars = kept[features[kept]]
        stroke = {"stroke_width": width, "stroke_linecap": "butt", "opacity": opacity}
        canvas.uprights(x[bars], medians[bars], y[bars], colour, **stroke)


def draw_axes(canvas: Canvas, box: Box, band: Band, row: np.ndarray) -> None:
    """Label a profile that was drawn in `box`: values to its left, and features below it."""
    limits = band.limits(row)
    if band.is_trace:
        ticks = round_ticks(*limits, 5)
        heights = zip(box.y(ticks, *limits), map(format_number, ticks), strict=True)
    else:
        heights = zip(box.y([1.8, 0, -1.8], *limits), ["high", "usual", "low"], strict=True)
    for y, text in heights:
        canvas.label(box.left - 6, y + 4, text, "end")
    x, count = feature_places(box, band), len(row)
    if count <= _FEWEST_IN_TRACE:
        for f, name in enumerate(band.names):
            canvas.label(x[f], box.bottom + 16, name, "middle", box.width / count)
        return
    for f, anchor in ((0, "start"), (count // 2, "middle"), (count - 1, "end")):
        canvas.uprights(x[f], box.bottom + 2, box.bottom + 6, opacity=0.5)
        canvas.label(x[f], box.bottom + 18, band.names[f], anchor, box.width / 3.2)


def feature_places(box: Box, band: Band) -> np.ndarray:
    margin = 0 if band.is_trace else 0.5
    return box.x(np.arange(len(band.low)), -margin, len(band.low) - 1 + margin)
