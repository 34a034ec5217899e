"""The faces of unordered rows of numbers: profiles, or points if there are two features."""

from dataclasses import dataclass

import numpy as np

from milcore.data.wording import counted
from milcore.viz.faces.contract import (
    COOL,
    SMALL,
    STAR,
    WARM,
    Drawing,
    Face,
    Size,
    View,
    ranking,
    strengths,
    tint,
    value_note,
)
from milcore.viz.faces.profile import (
    BAND_SHARE,
    UNUSUAL,
    UNUSUAL_COLOUR,
    Band,
    draw_axes,
    draw_profile,
)
from milcore.viz.faces.svg import INK, Box, Canvas, round_ticks
from milcore.viz.scale import Scale, number

BAG_WIDTH = {"small": 320, "large": 500}
_GRID = {"small": (3, 2), "large": (4, 3)}  # columns, and the most lines, of a bag's profiles
_WIDE_GRID = {"small": (2, 2), "large": (2, 4)}  # the same where a profile needs more width
_WIDE_FROM = 60  # features
_TILE_HEIGHT = {"small": 58, "large": 84}
_STRIP_CELLS = {"small": 60, "large": 160}  # keeps each cell about four pixels wide
_MOST_POINTS = {"small": 250, "large": 1000}  # each is an element, which the browser must lay out
_GAP = 4  # pixels between profiles


@dataclass(eq=False)
class RowFace(Face):
    """A bag is the profiles of its leading instances, over a strip of all its values."""

    band: Band

    def bag(
        self,
        i: int,
        values: np.ndarray | None = None,
        scale: Scale | None = None,
        view: View = SMALL,
    ) -> Drawing:
        rows = self.data.bags[i]
        columns, most_lines = (_WIDE_GRID if rows.shape[1] >= _WIDE_FROM else _GRID)[view.size]
        strength = strengths(values, scale, len(rows))
        order = ranking(values, scale, len(rows), view)
        shown = order[: columns * most_lines].tolist()
        if view.chosen is not None and view.chosen not in shown:
            shown[-1] = view.chosen
        lines = most_lines if view.size == "small" else -(-len(shown) // columns)
        width, height = BAG_WIDTH[view.size], _TILE_HEIGHT[view.size]
        canvas, pitch = Canvas(width, lines * height + 36), (width - _GAP) / columns
        limits = self.band.limits(rows[shown])
        for place, j in enumerate(shown):
            line, column = divmod(place, columns)
            tile = Box(_GAP + column * pitch, _GAP + line * height, pitch - _GAP, height - _GAP)
            canvas.rect(tile, tint(strength[j] / 2), rx=4, stroke=INK, stroke_opacity=0.15)
            bar = Box(tile.left + 2, tile.bottom - 3, (tile.width - 4) * abs(strength[j]), 3)
            canvas.rect(bar, WARM if strength[j] > 0 else COOL, rx=1.5)
            inner = tile.inset(5)
            if view.size == "large":
                name = self.data.instance_name(i, j)
                canvas.label(inner.left, tile.top + 13, name, room=inner.width * 0.6)
                if values is not None and not np.isnan(values[j]):
                    canvas.label(inner.right, tile.top + 13, number(values[j]), "end")
                inner = inner._replace(top=inner.top + 11, height=inner.height - 11)
            draw_profile(canvas, inner, self.band, rows[j], limits, 1.0)
            self.target(canvas, tile, i, j, value_note(values, scale, j), view)
        strip = Box(_GAP, lines * height + _GAP + 2, width - 2 * _GAP, 10)
        cells = np.array_split(order, min(len(order), _STRIP_CELLS[view.size]))
        step = min(strip.width / len(cells), 24)
        for place, (j, *_) in enumerate(cells if values is not None else []):
            cell = strip._replace(left=strip.left + place * step, width=step - 1)
            canvas.rect(cell, INK, opacity=0.08)
            canvas.rect(cell, WARM if strength[j] > 0 else COOL, opacity=abs(strength[j]))
            self.target(canvas, cell, i, j, value_note(values, scale, j), view)
        ranked = values is not None and not view.first
        caption = _caption(len(shown), len(rows), self.data.nouns.instance, ranked)
        canvas.label(_GAP, strip.bottom + 14, caption)
        return canvas.drawing(self.data.bag_ids[i])

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        row = self.data.bags[i][j]
        if size == "small":
            canvas = Canvas(150, 90)
            draw_profile(canvas, Box(6, 6, 138, 78), self.band, row)
        else:
            canvas, box = Canvas(460, 220), Box(46, 26, 404, 168)
            draw_profile(canvas, box, self.band, row, weight=1.8)
            draw_axes(canvas, box, self.band, row)
            canvas.rect(Box(box.left, 6, 16, 10), INK, opacity=0.16)
            canvas.label(
                box.left + 21, 15, f"middle {BAND_SHARE:.0%} of all {self.data.nouns.instance}s"
            )
            canvas.rect(Box(box.left + 210, 7, 8, 8), UNUSUAL_COLOUR, rx=4)
            canvas.label(box.left + 223, 15, "far outside it")
            self.annotate(canvas, box)
        return canvas.drawing(self.describe(i, j))

    def annotate(self, canvas: Canvas, box: Box) -> None:
        """Add to the large profile that was drawn in `box`."""

    def describe(self, i: int, j: int) -> str:
        return self.band.describe(self.data.bags[i][j])

    def remark(self, i: int, j: int) -> str:
        unusual = (np.abs(self.band.deviations(self.data.bags[i][j])) > UNUSUAL).any()
        return self.band.describe(self.data.bags[i][j]) if unusual else ""

    def target(self, canvas: Canvas, box: Box, i: int, j: int, note: str, view: View) -> None:
        """Lay the area that stands for an instance over its drawing, to hover and to click."""
        if j in view.off:
            canvas.rect(box, "#808080", opacity=0.45)
            canvas.lines([([box.left, box.right], [box.bottom, box.top])], opacity=0.7)
        if j in view.true:
            _star(canvas, box.left + box.width / 2, box.top + min(12, box.height - 1))
        outline = {"stroke": INK, "stroke_width": 1.5, "rx": 3} if j == view.chosen else {}
        canvas.rect(box, "transparent", self.tooltip(i, j, note), data_instance=j, **outline)

    def tooltip(self, i: int, j: int, note: str) -> str:
        name = f"{self.data.nouns.instance.capitalize()} {self.data.instance_name(i, j)}"
        return f"{name} · {note}" if note else name


class PlaneFace(RowFace):
    """With two features, instances are points in the plane, over a cloud of the data's others."""

    bag_width, instance_width = 240, 100

    def bag(
        self,
        i: int,
        values: np.ndarray | None = None,
        scale: Scale | None = None,
        view: View = SMALL,
    ) -> Drawing:
        rows, large = self.data.bags[i], view.size == "large"
        strength = strengths(values, scale, len(rows))
        order = ranking(values, scale, len(rows), view)
        most = _MOST_POINTS[view.size]
        leading = most // 20  # these are always shown, with an even sample of the rest
        rest = order[leading :: max(1, -(-(len(rows) - leading) // (most - leading)))]
        chosen = [] if view.chosen is None else [view.chosen]
        shown = list(dict.fromkeys([*chosen, *order[:leading].tolist(), *rest.tolist()]))[::-1]
        canvas = Canvas(500, 310) if large else Canvas(300, 150)
        x, y = self._plane(canvas, rows, large)
        radius = (7 if large else 5) * float(np.clip(np.sqrt(40 / len(shown)), 0.4, 1))
        for j in shown:
            point = {"cx": x[j], "cy": y[j], "r": radius * (1 + 0.4 * max(strength[j], 0))}
            point |= {"fill": WARM if strength[j] > 0 else COOL, "fill_opacity": abs(strength[j])}
            point |= {"stroke": INK, "stroke_width": 2.5 if j == view.chosen else radius / 7}
            point |= {"stroke_opacity": 1 if j == view.chosen else min(1, radius / 6)}
            if j in view.off:
                point |= {"stroke_dasharray": "1 3", "fill_opacity": 0}
            tooltip = self.tooltip(i, j, value_note(values, scale, j))
            canvas.add("circle", "", tooltip, **point, data_instance=j)
            if j in view.true:
                _star(canvas, x[j] + 2.5 * radius, y[j] - radius)
        if len(shown) < len(rows):
            canvas.label(8, canvas.height - 6, f"{len(shown):,} of {len(rows):,} shown")
        return canvas.drawing(self.data.bag_ids[i])

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        canvas = Canvas(460, 260) if size == "large" else Canvas(120, 90)
        (x,), (y,) = self._plane(canvas, self.data.bags[i][[j]], size == "large")
        canvas.add("circle", cx=x, cy=y, r=7 if size == "large" else 5, fill=WARM, stroke=INK)
        return canvas.drawing(self.describe(i, j))

    def describe(self, i: int, j: int) -> str:
        pairs = zip(self.band.names, self.data.bags[i][j].tolist(), strict=True)
        return " and ".join(f"{name} is {number(value)}" for name, value in pairs) + "."

    def _plane(self, canvas: Canvas, rows: np.ndarray, axes: bool) -> tuple[np.ndarray, np.ndarray]:
        """Draw the cloud, and return the places of `rows` in it."""
        box = Box(0, 0, canvas.width, canvas.height).inset(10)
        if axes:
            box = Box(56, 26, canvas.width - 72, canvas.height - 72)
        cloud = self.band.cloud[:: 1 if axes else 2]
        both = np.concatenate([self.band.cloud, rows])
        across, up = zip(both.min(axis=0), both.max(axis=0), strict=True)
        places = zip(box.x(cloud[:, 0], *across), box.y(cloud[:, 1], *up), strict=True)
        dots = [([x, x], [y, y]) for x, y in places]
        canvas.lines(dots, stroke_width=4 if axes else 2.5, opacity=0.16)
        if axes:
            for tick in round_ticks(*across, 6):
                canvas.label(float(box.x(tick, *across)), box.bottom + 22, number(tick), "middle")
            for tick in round_ticks(*up, 5):
                canvas.label(box.left - 14, float(box.y(tick, *up)) + 4, number(tick), "end")
            canvas.label(box.right, box.bottom + 38, f"{self.band.names[0]} →", "end", box.width)
            canvas.label(8, 14, f"↑ {self.band.names[1]}", room=box.width / 2)
        return box.x(rows[:, 0], *across), box.y(rows[:, 1], *up)


def _star(canvas: Canvas, x: float, y: float) -> None:
    canvas.add("text", STAR, x=x, y=y, text_anchor="middle", fill=INK, font_size=14)


def _caption(shown: int, count: int, noun: str, ranked: bool) -> str:
    if shown == count:
        return counted(count, noun) + ", highest first" * (ranked and count > 1)
    return f"{'The highest ' * ranked}{shown} of {count:,} {noun}s"
