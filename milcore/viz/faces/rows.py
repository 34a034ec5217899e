"""The faces of unordered rows of numbers: profiles, or points if there are two features."""

from dataclasses import dataclass

import numpy as np

from milcore.data.wording import counted
from milcore.viz.faces import profile
from milcore.viz.faces.contract import (
    DEFAULT,
    STAR,
    WARM,
    BagMap,
    Drawing,
    Face,
    Highlights,
    Look,
    Size,
    tint,
)
from milcore.viz.faces.svg import INK, Box, Canvas, round_ticks
from milcore.viz.scale import format_number

# The layout was chosen by eye, in a gallery and on Inspect. Lengths are in pixels.
BAG_WIDTH = {"small": 320, "large": 500}
_GRID = {"small": (3, 2), "large": (4, 3)}  # columns, and the most lines, of a bag's profiles
_WIDE_GRID = {"small": (2, 2), "large": (2, 4)}  # the same where a profile needs more width
_WIDE_FROM = 60  # features; with more, a narrow profile has under two pixels for each
_TILE_HEIGHT = {"small": 58, "large": 84}  # of one profile
_STRIP_CELLS = {"small": 60, "large": 160}  # keeps each cell about four pixels wide
_MOST_POINTS = {"small": 250, "large": 1000}  # each is an element, which the browser must lay out
_GAP = 4  # pixels between profiles


@dataclass(eq=False)
class RowFace(Face):
    """A bag is the profiles of its leading instances, over a strip of all its values."""

    band: profile.Band

    def bag(self, i: int, bag_map: BagMap | None = None, look: Look = DEFAULT) -> Drawing:
        rows, lit = self.data.bags[i], Highlights(self.data, i, bag_map, look)
        columns, most_lines = (_WIDE_GRID if rows.shape[1] >= _WIDE_FROM else _GRID)[look.size]
        strength, shown = lit.strength, lit.order[: columns * most_lines].tolist()
        if look.chosen is not None and look.chosen not in shown:
            shown[-1] = look.chosen
        lines = most_lines if look.size == "small" else -(-len(shown) // columns)
        width, height = BAG_WIDTH[look.size], _TILE_HEIGHT[look.size]
        canvas, pitch = Canvas(width, lines * height + 36), (width - _GAP) / columns
        limits = self.band.limits(rows[shown])
        for place, j in enumerate(shown):
            line, column = divmod(place, columns)
            tile = Box(_GAP + column * pitch, _GAP + line * height, pitch - _GAP, height - _GAP)
            canvas.rect(tile, tint(strength[j] / 2), rx=4, stroke=INK, stroke_opacity=0.15)
            bar = Box(tile.left + 2, tile.bottom - 3, (tile.width - 4) * abs(strength[j]), 3)
            canvas.rect(bar, lit.colour(j), rx=1.5)
            inner = tile.inset(5)
            if look.size == "large":
                name = self.data.instance_name(i, j)
                canvas.label(inner.left, tile.top + 13, name, room=inner.width * 0.6)
                if not np.isnan(lit.values[j]):
                    canvas.label(inner.right, tile.top + 13, format_number(lit.values[j]), "end")
                inner = inner._replace(top=inner.top + 11, height=inner.height - 11)
            profile.draw(canvas, inner, self.band, rows[j], limits, 1.0)
            self.target(canvas, tile, i, j, lit)
        strip = Box(_GAP, lines * height + _GAP + 2, width - 2 * _GAP, 10)
        cells = np.array_split(lit.order, min(len(rows), _STRIP_CELLS[look.size]))
        step = min(strip.width / len(cells), 24)
        for place, (j, *_) in enumerate(cells if bag_map else []):
            cell = strip._replace(left=strip.left + place * step, width=step - 1)
            canvas.rect(cell, INK, opacity=0.08)
            canvas.rect(cell, lit.colour(j), opacity=abs(strength[j]))
            self.target(canvas, cell, i, j, lit)
        ranked = bag_map is not None and not look.first
        caption = _caption(len(shown), len(rows), self.data.nouns.instance, ranked)
        canvas.label(_GAP, strip.bottom + 14, caption)
        return canvas.drawing(self.data.bag_ids[i])

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        row = self.data.bags[i][j]
        if size == "small":
            canvas = Canvas(150, 90)
            profile.draw(canvas, Box(6, 6, 138, 78), self.band, row)
        else:
            canvas, box = Canvas(460, 220), Box(46, 26, 404, 168)
            profile.draw(canvas, box, self.band, row, weight=1.8)
            profile.draw_axes(canvas, box, self.band, row)
            canvas.rect(Box(box.left, 6, 16, 10), INK, opacity=0.16)
            ordinary = f"middle {profile.BAND_SHARE:.0%} of all {self.data.nouns.instance}s"
            canvas.label(box.left + 21, 15, ordinary)
            canvas.rect(Box(box.left + 210, 7, 8, 8), profile.UNUSUAL_COLOUR, rx=4)
            canvas.label(box.left + 223, 15, "far outside it")
            self.annotate(canvas, box)
        return canvas.drawing(self.describe(i, j))

    def annotate(self, canvas: Canvas, box: Box) -> None:
        """Add to the large profile that was drawn in `box`."""

    def describe(self, i: int, j: int) -> str:
        return self.band.describe(self.data.bags[i][j])

    def remark(self, i: int, j: int) -> str:
        unusual = (np.abs(self.band.deviations(self.data.bags[i][j])) > profile.UNUSUAL).any()
        return self.band.describe(self.data.bags[i][j]) if unusual else ""

    def target(self, canvas: Canvas, box: Box, i: int, j: int, lit: Highlights) -> None:
        """Lay the area that stands for an instance over its drawing, to hover and to click."""
        if j in lit.look.off:
            canvas.rect(box, "#808080", opacity=0.45)
            canvas.line([box.left, box.right], [box.bottom, box.top], opacity=0.7)
        if j in lit.starred:
            _star(canvas, box.left + box.width / 2, box.top + min(12, box.height - 1))
        outline = {"stroke": INK, "stroke_width": 1.5, "rx": 3} if j == lit.look.chosen else {}
        canvas.rect(box, "transparent", self.tooltip(i, j, lit.note(j)), data_instance=j, **outline)

    def tooltip(self, i: int, j: int, note: str) -> str:
        name = f"{self.data.nouns.instance.capitalize()} {self.data.instance_name(i, j)}"
        return f"{name} · {note}" if note else name


class PlaneFace(RowFace):
    """With two features, instances are points in the plane, over a cloud of the data's others."""

    bag_width, instance_width, opaque = 240, 100, True

    def bag(self, i: int, bag_map: BagMap | None = None, look: Look = DEFAULT) -> Drawing:
        rows, large = self.data.bags[i], look.size == "large"
        lit = Highlights(self.data, i, bag_map, look)
        strength, order, most = lit.strength, lit.order, _MOST_POINTS[look.size]
        leading = most // 20  # these are always shown, with an even sample of the rest
        rest = order[leading :: max(1, -(-(len(rows) - leading) // (most - leading)))]
        chosen = [] if look.chosen is None else [look.chosen]
        shown = list(dict.fromkeys([*chosen, *order[:leading].tolist(), *rest.tolist()]))[::-1]
        canvas = Canvas(500, 310) if large else Canvas(300, 150)
        x, y = self._plane(canvas, rows, large)
        radius = (7 if large else 5) * float(np.clip(np.sqrt(40 / len(shown)), 0.4, 1))
        for j in shown:
            point = {"cx": x[j], "cy": y[j], "r": radius * (1 + 0.4 * max(strength[j], 0))}
            point |= {"fill": lit.colour(j), "fill_opacity": abs(strength[j])}
            point |= {"stroke": INK, "stroke_width": 2.5 if j == look.chosen else radius / 7}
            point |= {"stroke_opacity": 1 if j == look.chosen else min(1, radius / 6)}
            if j in look.off:
                point |= {"stroke_dasharray": "1 3", "fill_opacity": 0}
            canvas.add("circle", "", self.tooltip(i, j, lit.note(j)), **point, data_instance=j)
            if j in lit.starred:
                _star(canvas, x[j] + 2.5 * radius, max(y[j] - radius, 12))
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
        return " and ".join(f"{name} is {format_number(value)}" for name, value in pairs) + "."

    def _plane(self, canvas: Canvas, rows: np.ndarray, axes: bool) -> tuple[np.ndarray, np.ndarray]:
        """Draw the cloud, and return the places of `rows` in it."""
        box = Box(0, 0, canvas.width, canvas.height).inset(10)
        if axes:
            box = Box(56, 26, canvas.width - 72, canvas.height - 72)
        cloud = self.band.cloud[:: 1 if axes else 2]
        both = np.concatenate([self.band.cloud, rows])
        across, up = zip(both.min(axis=0), both.max(axis=0), strict=True)
        x, y = box.x(cloud[:, 0], *across), box.y(cloud[:, 1], *up)
        canvas.uprights(x, y, y, stroke_width=4 if axes else 2.5, opacity=0.16)
        if axes:
            for tick in round_ticks(*across, 6):
                canvas.label(
                    float(box.x(tick, *across)), box.bottom + 22, format_number(tick), "middle"
                )
            for tick in round_ticks(*up, 5):
                canvas.label(box.left - 14, float(box.y(tick, *up)) + 4, format_number(tick), "end")
            canvas.label(box.right, box.bottom + 38, f"{self.band.names[0]} →", "end", box.width)
            canvas.label(8, 14, f"↑ {self.band.names[1]}", room=box.width / 2)
        return box.x(rows[:, 0], *across), box.y(rows[:, 1], *up)


def _star(canvas: Canvas, x: float, y: float) -> None:
    canvas.add("text", STAR, x=x, y=y, text_anchor="middle", fill=INK, font_size=14)


def _caption(shown: int, count: int, noun: str, ranked: bool) -> str:
    if shown == count:
        return counted(count, noun) + ", highest first" * (ranked and count > 1)
    return f"{'The highest ' * ranked}{shown} of {count:,} {noun}s"
