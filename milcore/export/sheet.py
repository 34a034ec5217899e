"""Maps or a chart as one PNG for a talk, with all that is needed to read and cite it."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from milcore.data.wording import counted
from milcore.errors import DataError
from milcore.evaluation.run import Run
from milcore.export.fonts import width, wrap_text, write
from milcore.export.overlays import png_of
from milcore.export.raster import to_image
from milcore.models.milmpc.concepts import ROLES, Concept, members
from milcore.viz.faces import BagMap, Face, Look, face_of
from milcore.viz.faces.text import TextFace
from milcore.viz.overlay import OPACITY
from milcore.viz.scale import Scale, difference, difference_scale, scale_of

SLIDE = (1920, 1080)  # pixels: Full HD
MOST_PANELS = 60  # pictures; more would be too small to see. A judgement
_CONCEPTS, _MEMBERS = 12, 3  # on one sheet; with more, the pictures' credits crowd them out
# The layout was chosen by eye, on sheets of 1 to 60 pictures. All lengths are in pixels.
_MARGIN, _GAP, _BAR = 44, 14, (300, 18)  # around the sheet, between its parts; a colour bar's size
_ROOM = SLIDE[0] - 2 * _MARGIN  # the width within the margins
_LEAST_HEIGHT = 120  # of a picture, below which the sheet grows instead
_MOST_COLUMNS = 12  # which leaves each about 140 pixels
_CAPTION_WIDTH, _CAPTION_GAP = 320, 4  # for a caption under a narrow picture, and above it
_MEMBER_WIDTH, _MEMBER_GAP = 480, 6  # of a concept's member as it is drawn, and between two
_TITLE, _NOTE, _CAPTION, _CREDIT = 40, 20, 17, 13  # sizes of text
_LEADING = 1.35  # the distance between lines, in sizes of their text
_INK, _FAINT = "#1A1C23", "#5B606B"
_LIGHT_INKS = "#E8EAF0", "#A9AEB9"  # the same two on dark paper


class Legend(NamedTuple):
    """A colour bar, and the words at its ends."""

    colours: tuple[str, ...]
    low: str
    high: str


class SheetPanel(NamedTuple):
    """One picture of a sheet. A credit or a legend that several share is shown once."""

    picture: Image.Image
    caption: str = ""
    credit: str = ""
    legend: Legend | None = None


def bag_panel(face: Face, i: int, bag_map: BagMap | None, look: Look, caption: str) -> SheetPanel:
    """Draw bag i, `look.side` pixels wide."""
    picture, legend = to_image(face.bag(i, bag_map, look), look.side or _ROOM), None
    if bag_map:
        colours, low, high = face.legend(bag_map.scale, look)
        legend = Legend(tuple(colours), f"{bag_map.scale.title}:  {low}", high)
    return SheetPanel(picture, caption, face.credit(i), legend)


def instance_panel(face: Face, i: int, j: int, side: int, caption: str = "") -> SheetPanel:
    """Draw an instance, `side` pixels wide. A profile goes without its axes."""
    drawing = face.instance(i, j, "large" if face.is_picture else "small")
    return SheetPanel(to_image(drawing, side), caption, face.credit(i))


def gallery_png(
    run: Run,
    quantity: str,
    shown: Sequence[tuple[int, int]],
    scale: Scale | None = None,
    style: str = "spotlight",
    opacity: float = OPACITY,
    masks: bool = False,
) -> bytes:
    """Lay out the maps of a quantity for some pairs of bag and class, as the gallery does."""
    _check_count(len(shown))
    face, about = face_of(run), run.quantity(quantity)
    look = Look(style, opacity, masks=masks, side=_side(len(shown)))
    maps = [face.values(run, quantity, i, k, look) for i, k in shown]
    scale = (scale or scale_of(run, quantity)).showing(np.concatenate(maps, axis=None))
    panels = [
        bag_panel(face, i, BagMap(values, scale, k), look, _caption(run, i, k))
        for (i, k), values in zip(shown, maps, strict=True)
    ]
    title = f"{about.question} {about.title} for {_classes(run, shown)}"
    truth = f"{'Cyan outlines' if face.is_picture else 'Stars'} mark the truth."
    notes = [_data(run), _settings(run), *[truth] * masks]
    return sheet_png(panels, title, notes)


def bag_png(run: Run, i: int, k: int, style: str = "spotlight") -> bytes:
    """Lay out one bag beside each map that it has for class k."""
    face, look = face_of(run), Look(style, side=_side(len(run.quantities) + 1))
    panels = [bag_panel(face, i, None, look, f"Predicted {run.prediction(i)}")]
    for name, about in run.quantities.items():
        if np.isfinite(values := face.values(run, name, i, k, look)).any():
            bag_map = BagMap(values, scale_of(run.trained or run, name).showing(values), k)
            panels.append(bag_panel(face, i, bag_map, look, f"{about.title}: {about.question}"))
    return sheet_png(panels, _caption(run, i, k), [_data(run), _settings(run)])


def before_after_png(
    before: Run,
    after: Run,
    quantity: str,
    shown: Sequence[tuple[int, int]],
    style: str = "spotlight",
    opacity: float = OPACITY,
) -> bytes:
    """Lay out a column per pair of bag and class: both runs on one scale, and their difference."""
    _check_count(3 * len(shown))
    face, look = face_of(after), Look(style, opacity, side=_side(3 * len(shown)))
    tables = difference(before, after, quantity, [i for i, _ in shown])
    changes = [table[:, k] for table, (_, k) in zip(tables, shown, strict=True)]
    old, new = (
        [face.values(run, quantity, i, k, look) for i, k in shown] for run in (before, after)
    )
    shared = scale_of(after, quantity, before).showing(np.concatenate(old + new, axis=None))
    change = difference_scale(before, after, quantity).showing(np.concatenate(changes))
    panels = []
    for word, run, maps, scale, drawn in (
        ("Before", before, old, shared, look),
        ("After", after, new, shared, look),
        ("Change", after, changes, change, replace(look, style="heat")),
    ):
        for (i, k), values, moved in zip(shown, maps, changes, strict=True):
            predicted = f"predicted {run.names(run.predicted[i])}"
            caption = f"{word}: {run.data.class_names[k] if word == 'Change' else predicted}"
            bag_map = BagMap(values, scale, k)
            panels.append(bag_panel(face_of(run), i, bag_map, drawn.led_by(moved), caption))
    title = f"{shared.title} for {_classes(after, shown)}, before and after"
    notes = [_data(after), f"Before: {_settings(before)}", f"After: {_settings(after)}"]
    return sheet_png(panels, title, notes, columns=len(shown))


def concepts_png(run: Run, k: int, by_contribution: Sequence[Concept]) -> bytes:
    """Lay out MILMPC's leading concepts of class k, each as three of its members."""
    face, panels = face_of(run), []
    for concept in by_contribution[:_CONCEPTS]:
        instances = members(run, k, concept.number)[:_MEMBERS]
        drawn = [instance_panel(face, i, j, _MEMBER_WIDTH).picture for i, j, _ in instances]
        credits = dict.fromkeys(face.credits(one.bag for one in instances).values())
        caption = f"Concept {concept.number}: {concept.contribution:z.0%}"
        caption += f", {ROLES[concept.role]}" * (concept.role != "alone")
        panels.append(
            SheetPanel(_strip(drawn, isinstance(face, TextFace)), caption, "; ".join(credits))
        )
    leading = f"The {_CONCEPTS} leading of {len(by_contribution)} concepts"
    which = leading if len(by_contribution) > _CONCEPTS else "Concepts"
    title = f"{which} of {run.data.class_names[k]}"
    notes = [f"{run.data.name} · {run.description}", "By contribution to the decision."]
    return sheet_png(panels, title, notes)


def chart_png(chart: Image.Image, title: str, notes: Sequence[str], credit: str = "") -> bytes:
    """Lay out a chart that the browser drew. On a dark theme's chart, the sheet is dark too."""
    chart = chart.convert("RGB")
    paper = "#{:02X}{:02X}{:02X}".format(*np.asarray(chart)[0, 0])
    return sheet_png([SheetPanel(chart, "", credit)], title, notes, paper=paper)


def sheet_png(
    panels: Sequence[SheetPanel],
    title: str,
    notes: Sequence[str] = (),
    columns: int | None = None,
    paper: str = "white",
) -> bytes:
    """Lay out any pictures under a title and notes, over their legends and credits.

    It has the size `SLIDE`, and grows taller only if the text would otherwise be cut. The text is
    also in the PNG's metadata.
    """
    _check_count(len(panels))
    credits = "; ".join(dict.fromkeys(panel.credit for panel in panels if panel.credit))
    legends = dict.fromkeys(panel.legend for panel in panels if panel.legend)
    ink, faint = _LIGHT_INKS if np.mean(ImageColor.getrgb(paper)) < 128 else (_INK, _FAINT)
    gap = Image.new("RGBA", (_ROOM, _GAP))
    head = [_text(title, _TITLE, ink), *(_text(note, _NOTE, faint) for note in notes), gap]
    indent = round(max((width(legend.low, _CAPTION) for legend in legends), default=0)) + _GAP
    foot = [gap, *(_bar(legend, indent, ink) for legend in legends)]
    foot += [_text(f"Credits: {credits}", _CREDIT, faint)] if credits else []
    free = SLIDE[1] - 2 * _MARGIN - sum(part.height for part in head + foot)
    grid = _grid(panels, free, columns, ink)
    sheet, y = Image.new("RGB", (SLIDE[0], SLIDE[1] - free + grid.height), paper), _MARGIN
    for part in (*head, grid, *foot):
        sheet.paste(part, (_MARGIN, y), part)
        y += part.height
    return png_of(sheet, title, "\n".join(notes), credits)


def _grid(panels: Sequence[SheetPanel], free: int, columns: int | None, ink: str) -> Image.Image:
    """Arrange the panels in a height of `free` pixels, or more if they would be too small."""
    aspect = float(np.median([panel.picture.width / panel.picture.height for panel in panels]))
    lines = max(len(panel.caption.splitlines()) for panel in panels)

    def cell(across: int, caption_height: int) -> tuple[int, int]:
        """Return the width and height that are left for a picture, with so many columns."""
        rows = ceil(len(panels) / across)
        return (_ROOM + _GAP) // across - _GAP, (free + _GAP) // rows - _GAP - caption_height

    def picture_height(across: int) -> float:
        wide, tall = cell(across, int(lines * _CAPTION * _LEADING) + _CAPTION_GAP)
        return min(wide / aspect, tall)

    choices = range(1, min(len(panels), _MOST_COLUMNS) + 1)  # a near tie goes to fewer columns
    across = columns or max(choices, key=lambda count: picture_height(count) - 3 * count)
    wide = min(cell(across, 0)[0], max(_CAPTION_WIDTH, round(picture_height(across) * aspect)))
    captions = [_text(panel.caption, _CAPTION, ink, wide) for panel in panels]
    below = max(caption.height for caption in captions) + _CAPTION_GAP
    tall = min(round(wide / aspect), max(_LEAST_HEIGHT, cell(across, below)[1]))
    pitch, rows = (wide + _GAP, tall + below + _GAP), ceil(len(panels) / across)
    grid = Image.new("RGBA", (_ROOM, max(free, rows * pitch[1] - _GAP)))
    left, top = (np.add(grid.size, _GAP) - np.multiply(pitch, (across, rows))) // 2
    for j, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        x, y = left + j % across * pitch[0], top + j // across * pitch[1]
        zoom = min(wide / panel.picture.width, tall / panel.picture.height)
        size = [max(1, round(zoom * length)) for length in panel.picture.size]
        picture = panel.picture.resize(size, Image.Resampling.LANCZOS)
        grid.paste(picture, (x, y + tall - picture.height))
        grid.paste(caption, (x, y + tall + _CAPTION_GAP))
    return grid


def _strip(images: Sequence[Image.Image], stacked: bool) -> Image.Image:
    """Put images one below the other, or else side by side."""
    axis = int(stacked)
    size = [max(image.width for image in images), max(image.height for image in images)]
    size[axis] = sum(image.size[axis] + _MEMBER_GAP for image in images) - _MEMBER_GAP
    strip, corner = Image.new("RGB", (size[0], size[1]), "white"), [0, 0]
    for image in images:
        strip.paste(image, (corner[0], corner[1]))
        corner[axis] += image.size[axis] + _MEMBER_GAP
    return strip


def _text(text: str, size: int, fill: str, room: int = _ROOM) -> Image.Image:
    lines = [line for given in text.splitlines() for line in wrap_text(given, size, room - 2)]
    block = Image.new("RGBA", (room, int(len(lines) * size * _LEADING)))
    for j, line in enumerate(lines):
        write(ImageDraw.Draw(block), 1, j * size * _LEADING, line, size, fill)
    return block


def _bar(legend: Legend, x: int, ink: str) -> Image.Image:
    """Draw a legend whose colour bar starts at x."""
    block = Image.new("RGBA", (_ROOM, 2 * _CAPTION))
    pen = ImageDraw.Draw(block)
    write(pen, 1, 0, legend.low, _CAPTION, ink)
    stops = np.array([ImageColor.getcolor(colour, "RGBA") for colour in legend.colours])
    places = np.linspace(0, len(stops) - 1, _BAR[0])
    ramp = np.column_stack([np.interp(places, range(len(stops)), channel) for channel in stops.T])
    block.paste(Image.fromarray(ramp[None].astype(np.uint8)).resize(_BAR), (x, 4))
    write(pen, x + _BAR[0] + _GAP, 0, legend.high, _CAPTION, ink)
    return block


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
