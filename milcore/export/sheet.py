"""Maps or a chart as one PNG for a talk, with all that is needed to read and cite it."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw
from PIL.PngImagePlugin import PngInfo

from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.export.fonts import width, wrapped, write
from milcore.export.raster import to_image
from milcore.viz.faces import Face, View, face_of
from milcore.viz.look import Look
from milcore.viz.overlay import OPACITY, Style, legend
from milcore.viz.scale import Scale, difference, difference_scale, scale_of

SLIDE = (1920, 1080)  # pixels: Full HD
MOST_PANELS = 60  # pictures; more would be too small to see. A judgement
_MARGIN, _GAP, _LEAST_SIDE, _BAR = 44, 14, 120, (300, 18)  # pixels
_TITLE, _NOTE, _CAPTION, _CREDIT = 40, 20, 17, 13  # sizes of text
_LEADING = 1.35  # the distance between lines, in sizes of their text
_INK, _FAINT = "#1A1C23", "#5B606B"
_LIGHT_INKS = "#E8EAF0", "#A9AEB9"  # the same two on dark paper


class Panel(NamedTuple):
    """One picture of a sheet. Each line of its caption starts a new line."""

    picture: Image.Image
    caption: str = ""
    credit: str | None = None


def gallery_png(
    run: Run,
    quantity: str,
    shown: Sequence[tuple[int, int]],
    scale: Scale | None = None,
    style: Style = "spotlight",
    opacity: float = OPACITY,
    masks: bool = False,
) -> bytes:
    """Lay out the maps of a quantity for some pairs of bag and class, as the gallery does."""
    _check_count(len(shown))
    side, about = _side(len(shown)), run.quantity(quantity)
    maps, look = _maps(run, quantity, shown, side), Look(style, opacity, masks=masks)
    scale = (scale or scale_of(run, quantity)).showing(np.concatenate(maps, axis=None))
    panels = [
        map_panel(run, i, k, values, scale, side, look, _caption(run, i, k))
        for (i, k), values in zip(shown, maps, strict=True)
    ]
    title = f"{about.question} {about.title} for {_classes(run, shown)}"
    notes = [_data(run), _settings(run), *["Cyan outlines or stars mark the truth."] * masks]
    return sheet_png(panels, title, notes, [(scale, style)], face=face_of(run))


def bag_png(run: Run, i: int, k: int, style: Style = "spotlight") -> bytes:
    """Lay out one bag beside each map that it has for class k."""
    side, panels, scales = _side(len(run.quantities) + 1), [], []
    for name, about in run.quantities.items():
        if np.isfinite(values := _maps(run, name, [(i, k)], side)[0]).any():
            scale = scale_of(run.trained or run, name).showing(values)
            caption = f"{about.title}: {about.question}"
            panels.append(map_panel(run, i, k, values, scale, side, Look(style), caption))
            scales.append((scale, style))
    original = map_panel(run, i, k, None, None, side, Look(), f"Predicted {run.prediction(i)}")
    notes = [_data(run), _settings(run)]
    return sheet_png([original, *panels], _caption(run, i, k), notes, scales, face=face_of(run))


def before_after_png(
    before: Run,
    after: Run,
    quantity: str,
    shown: Sequence[tuple[int, int]],
    style: Style = "spotlight",
    opacity: float = OPACITY,
) -> bytes:
    """Lay out a column per pair of bag and class: both runs on one scale, and their difference."""
    _check_count(3 * len(shown))
    side, bags = _side(3 * len(shown)), [i for i, _ in shown]
    tables = difference(before, after, quantity, bags)
    changes = [table[:, k] for table, (_, k) in zip(tables, shown, strict=True)]
    old, new = (_maps(run, quantity, shown, side) for run in (before, after))
    locked = scale_of(after, quantity, before).showing(np.concatenate(old + new, axis=None))
    change = difference_scale(before, after, quantity).showing(np.concatenate(changes))
    rows: list[tuple[str, Run, list[np.ndarray], Scale, Style]] = [
        ("Before", before, old, locked, style),
        ("After", after, new, locked, style),
        ("Change", after, changes, change, "heat"),
    ]
    panels = []
    for word, run, maps, scale, drawn in rows:
        for (i, k), values, moved in zip(shown, maps, changes, strict=True):
            predicted = f"predicted {run.names(run.predicted[i])}"
            said = run.data.class_names[k] if word == "Change" else predicted
            look = Look(drawn, opacity).led_by(moved)
            panels.append(map_panel(run, i, k, values, scale, side, look, f"{word}: {said}"))
    title = f"{locked.title} for {_classes(after, shown)}, before and after"
    notes = [_data(after), f"Before: {_settings(before)}", f"After: {_settings(after)}"]
    scales: list[tuple[Scale, Style]] = [(locked, style), (change, "heat")]
    return sheet_png(panels, title, notes, scales, len(shown), face=face_of(after))


def chart_png(chart: Image.Image, title: str, notes: Sequence[str], credit: str = "") -> bytes:
    """Lay out a chart that the browser drew. On a dark theme's chart, the sheet is dark too."""
    chart = chart.convert("RGB")
    paper = "#{:02X}{:02X}{:02X}".format(*np.asarray(chart)[0, 0])
    return sheet_png([Panel(chart, "", credit)], title, notes, paper=paper)


def sheet_png(
    panels: Sequence[Panel],
    title: str,
    notes: Sequence[str] = (),
    scales: Sequence[tuple[Scale, Style]] = (),
    columns: int | None = None,
    paper: str = "white",
    face: Face | None = None,
) -> bytes:
    """Lay out any pictures under a title and notes, over colour bars and credits.

    It has the size `SLIDE`, and grows taller only if the text would otherwise be cut. The text is
    also in the PNG's metadata. The bars have the colours of `face`, or else of maps on pictures.
    """
    _check_count(len(panels))
    room = SLIDE[0] - 2 * _MARGIN
    credits = "; ".join(dict.fromkeys(panel.credit for panel in panels if panel.credit))
    ink, faint = _LIGHT_INKS if np.mean(ImageColor.getrgb(paper)) < 128 else (_INK, _FAINT)
    head = [_text(title, _TITLE, room, ink), *(_text(note, _NOTE, room, faint) for note in notes)]
    foot = [_bar(scale, style, face, room, ink) for scale, style in scales]
    foot += [_text(f"Credits: {credits}", _CREDIT, room, faint)] if credits else []
    free = SLIDE[1] - 2 * _MARGIN - sum(part.height for part in head + foot) - 2 * _GAP
    grid = _grid(panels, room, free, columns, ink)
    sheet = Image.new("RGB", (SLIDE[0], SLIDE[1] - free + grid.height), paper)
    y = _MARGIN
    for part in (*head, grid, *foot):
        sheet.paste(part, (_MARGIN, y + _GAP * (part is grid)), part)
        y += part.height + 2 * _GAP * (part is grid)
    metadata, file = PngInfo(), BytesIO()
    for key, text in {
        "Title": title,
        "Description": "\n".join(notes),
        "Copyright": credits,
    }.items():
        metadata.add_text(key, text.encode(errors="replace").decode())
    sheet.save(file, "PNG", pnginfo=metadata, compress_level=3)
    return file.getvalue()


def _grid(
    panels: Sequence[Panel], room: int, free: int, columns: int | None, ink: str
) -> Image.Image:
    """Arrange the panels in `room` by `free` pixels, or taller if they would be too small."""
    aspect = float(np.median([panel.picture.width / panel.picture.height for panel in panels]))

    def layout(across: int, caption_lines: int) -> tuple[int, int]:
        rows = -(-len(panels) // across)
        tall = (free + _GAP) // rows - _GAP - int(caption_lines * _CAPTION * _LEADING) - 4
        return (room + _GAP) // across - _GAP, tall

    def picture_height(across: int) -> float:
        wide, tall = layout(across, max(len(panel.caption.splitlines()) for panel in panels))
        return min(wide / aspect, tall)

    choices = range(1, min(len(panels), 12) + 1)  # of two that are level, the taller fills better
    across = columns or max(choices, key=lambda count: picture_height(count) - 3 * count)
    wide = min(layout(across, 0)[0], max(320, round(picture_height(across) * aspect)))
    captions = [_text(panel.caption, _CAPTION, wide, ink) for panel in panels]
    below, rows = max(caption.height for caption in captions) + 4, -(-len(panels) // across)
    tall = min(round(wide / aspect), max(_LEAST_SIDE, (free + _GAP) // rows - _GAP - below))
    pitch = wide + _GAP, tall + below + _GAP
    grid = Image.new("RGBA", (room, max(free, rows * pitch[1] - _GAP)))
    left, top = (np.add(grid.size, _GAP) - np.multiply(pitch, (across, rows))) // 2
    for j, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        x, y = left + j % across * pitch[0], top + j // across * pitch[1]
        size = np.array(panel.picture.size) * min(np.divide((wide, tall), panel.picture.size))
        picture = panel.picture.resize(
            size.round().clip(1).astype(int).tolist(), Image.Resampling.LANCZOS
        )
        grid.paste(picture, (x, y + tall - picture.height))
        grid.paste(caption, (x, y + tall + 4))
    return grid


def _text(text: str, size: int, room: int, fill: str) -> Image.Image:
    lines = [line for given in text.splitlines() for line in wrapped(given, size, room - 2)]
    block = Image.new("RGBA", (room, int(len(lines) * size * _LEADING)))
    for j, line in enumerate(lines):
        write(ImageDraw.Draw(block), 1, j * size * _LEADING, line, size, fill)
    return block


def _bar(scale: Scale, style: Style, face: Face | None, room: int, ink: str) -> Image.Image:
    view = View(overlay={"style": style})
    colours, low, high = face.legend(scale, view) if face else legend(scale, style)
    start = f"{scale.title}:  {low}"
    block = Image.new("RGBA", (room, 2 * _CAPTION))
    pen, x = ImageDraw.Draw(block), round(width(start, _CAPTION)) + _GAP
    write(pen, 1, 0, start, _CAPTION, ink)
    stops = np.array([ImageColor.getcolor(colour, "RGBA") for colour in colours])
    places = np.linspace(0, len(stops) - 1, _BAR[0])
    ramp = np.column_stack([np.interp(places, range(len(stops)), channel) for channel in stops.T])
    block.paste(Image.fromarray(ramp[None].astype(np.uint8)).resize(_BAR), (x, 4))
    write(pen, x + _BAR[0] + _GAP, 0, high, _CAPTION, ink)
    return block


def map_panel(
    run: Run,
    i: int,
    k: int,
    values: np.ndarray | None,
    scale: Scale | None,
    side: int,
    look: Look,
    caption: str,
) -> Panel:
    """Draw bag i, `side` pixels wide, under these values for class k."""
    face = face_of(run)
    drawing = face.bag(i, values, scale, look.view(run.data, i, k, side))
    return Panel(to_image(drawing, side), caption, face.credit(i))


def _maps(run: Run, quantity: str, shown: Sequence[tuple[int, int]], side: int) -> list[np.ndarray]:
    return [face_of(run).values(run, quantity, i, k, View(side=side)) for i, k in shown]


def _check_count(panels: int) -> None:
    if not 1 <= panels <= MOST_PANELS:
        raise DataError(f"A sheet holds 1 to {MOST_PANELS} pictures, and this would be {panels}.")


def _side(panels: int) -> int:
    """Return a longer side, in pixels, that is enough for each of so many pictures."""
    return int(SLIDE[0] / panels**0.5)


def _caption(run: Run, i: int, k: int) -> str:
    name = run.data.class_names[k]
    if run.data.y is not None and not run.truth[i, k]:
        return f"{name} in {run.data.bag_ids[i]}, labelled {run.names(run.truth[i])}"
    return f"{name} · {run.data.bag_ids[i].removeprefix(f'{name}/')}"


def _classes(run: Run, shown: Sequence[tuple[int, int]]) -> str:
    first, *others = {k for _, k in shown}
    return f"each {run.data.nouns.bag}'s class" if others else run.data.class_names[first]


def _data(run: Run) -> str:
    """Name the data set and its features."""
    features = {"dinov2": ", DINOv2 features", "classic": ", classic features"}
    described = features.get(run.data.recipe.get("features", ""), "")
    return f"{run.data.name}: {counted(len(run.data), run.data.nouns.bag)}{described}"


def _settings(run: Run) -> str:
    parts = [run.description]
    if len(run.test) and run.data.y is not None:
        parts.append(f"{run.right[run.test].mean():.0%} right of {len(run.test):,} held out")
    return "; ".join(parts)
