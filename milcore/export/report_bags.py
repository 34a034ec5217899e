"""The bags that a report lets its reader browse, drawn to fit a file that can be mailed."""

import re
from base64 import b64decode, b64encode
from io import BytesIO
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from PIL import Image

from milcore.evaluation.inspection.browsing import opening_class, ordered
from milcore.evaluation.run import Run
from milcore.viz.faces import View, draw_map, face_of
from milcore.viz.faces.reasons import leading_reason

MOST_BAGS = 200  # that are drawn: with more, `_BYTES` leaves pictures too small to judge
_BYTES = 8_000_000  # for all bags. With Plotly's 5 MB and the examples, a report is under 15 MB
_MOST_CLASSES = 3  # that are mapped in one bag
_SIDES = (720, 560, 440, 360, 280, 200, 120)  # pixels; pictures take the largest that fits
_QUALITY = 68  # of WebP, at which a photograph is about a quarter of the app's JPEG
_JPEG = re.compile(r'(?<=<img src=")data:image/jpeg;base64,([^"]+)')


class ClassMap(NamedTuple):
    """A map of a bag for class k, and its leading instance with that instance's matches."""

    quantity: str
    k: int
    drawing: Markup
    reason: Markup


class ReportedBag(NamedTuple):
    """One bag of the report.

    Attributes:
        card: Its small drawing. Empty if the first of `maps` serves, so that it is stored once.
        original: The bare bag, if a map covers it.
    """

    bag: int
    card: Markup
    original: Markup
    maps: list[ClassMap]
    credits: dict[str, str]

    @property
    def size(self) -> int:
        parts = [
            self.card,
            self.original,
            *(part for each in self.maps for part in (each.drawing, each.reason)),
        ]
        return sum(len(part.encode(errors="replace")) for part in parts)


def default_quantity(run: Run) -> str:
    """Choose the map to show first: where the class is in a picture, and else the evidence."""
    return "activation" if face_of(run).covers and "activation" in run.quantities else "evidence"


def browsing_order(run: Run, bags: np.ndarray) -> list[int]:
    """Put the mistakes first, the most confident leading. In the rest, the classes take turns."""
    return ordered(run, bags[~run.right[bags]], "mistakes") + run.data.mixed(bags[run.right[bags]])


def entries(run: Run, bags: list[int]) -> list[ReportedBag]:
    """Draw the first of these bags: at most `MOST_BAGS`, and no more than fit the file."""
    found: list[ReportedBag] = []
    bags, room = bags[:MOST_BAGS], _BYTES
    sides = _SIDES if len(bags) <= MOST_BAGS / 2 else _SIDES[2:]
    for place, i in enumerate(bags):
        drawn = _entry(run, i, sides[0])
        for side in sides:
            if (entry := _recoded(drawn, side)).size <= room / (len(bags) - place):
                break
        if (room := room - entry.size) < 0 and found:
            break
        found.append(entry)
    return found


def compact(html: Markup, side: int = _SIDES[0]) -> Markup:
    """Recode a drawing's pictures as WebP, at most `side` pixels along the longer side."""

    def recode(match: re.Match[str]) -> str:
        picture, file = Image.open(BytesIO(b64decode(match[1]))), BytesIO()
        picture.thumbnail((side, side))
        picture.save(file, "WEBP", quality=_QUALITY, method=2)
        return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"

    return Markup(_JPEG.sub(recode, str(html)))


def _entry(run: Run, i: int, side: int) -> ReportedBag:
    credits: dict[str, str] = {}
    face, first, maps, classes = face_of(run), default_quantity(run), [], _classes(run, i)
    wanted = [(first, k) for k in classes]
    if first != "evidence" and not run.right[i]:  # a mistake raises the question "why this label?"
        wanted.append(("evidence", classes[0]))
    for quantity, k in wanted:
        reason = leading_reason(run, i, k, quantity)
        view = View("large", None if face.covers else reason.instance, side=side)
        drawing = draw_map(run, quantity, i, k, view=view)
        maps.append(ClassMap(quantity, k, drawing.html, reason.html))
        credits |= reason.credits
    card, original = Markup(), Markup()
    if face.covers:
        original = face.bag(i, view=View(side=side)).html
    else:
        card = draw_map(run, first, i, classes[0]).html
    return ReportedBag(i, card, original, maps, credits)


def _classes(run: Run, i: int) -> list[int]:
    """Choose the classes to map: the one with the witnesses, or those predicted and labelled."""
    if (witness := run.witness_class) is not None:
        return [witness]
    others = np.flatnonzero(run.predicted[i] | run.truth[i]).tolist()
    return list(dict.fromkeys([opening_class(run, i), *others]))[:_MOST_CLASSES]


def _recoded(entry: ReportedBag, side: int) -> ReportedBag:
    maps = [
        each._replace(drawing=compact(each.drawing, side), reason=compact(each.reason, side))
        for each in entry.maps
    ]
    return entry._replace(original=compact(entry.original, side), maps=maps)
