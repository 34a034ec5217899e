"""A contact sheet of concepts, as a figure for a talk."""

from collections.abc import Sequence

from PIL import Image

from milcore.evaluation.run import Run
from milcore.export.raster import to_image
from milcore.export.sheet import Panel, sheet_png
from milcore.models.milmpc.concepts import ROLES, Concept, members
from milcore.viz.faces import face_of

_MOST, _PER_CONCEPT = 12, 3  # with more, the credits of pictures crowd them out
_WIDTH, _GAP = 480, 6  # pixels, of a drawn instance and between two


def concepts_png(run: Run, k: int, by_use: Sequence[Concept]) -> bytes:
    """Lay out the leading concepts of class k, each as three of its members."""
    face, panels = face_of(run), []
    for concept in by_use[:_MOST]:
        spots = members(run, k, concept.number)[:_PER_CONCEPT]
        drawings = [face.instance(i, j, "large" if face.covers else "small") for i, j, _ in spots]
        strip = _joined([to_image(each, _WIDTH) for each in drawings], drawings[0].aspect is None)
        credits = dict.fromkeys(face.credits(spot.bag for spot in spots).values())
        caption = f"Concept {concept.number}: {concept.use:z.0%}"
        caption += f", {ROLES[concept.role]}" * (concept.role != "alone")
        panels.append(Panel(strip, caption, "; ".join(credits) or None))
    which = f"The {_MOST} leading of {len(by_use)} concepts" if len(by_use) > _MOST else "Concepts"
    notes = [
        f"{run.data.name} · {run.description}",
        "By contribution to the decision.",
    ]
    return sheet_png(panels, f"{which} of {run.data.class_names[k]}", notes)


def _joined(images: Sequence[Image.Image], stacked: bool) -> Image.Image:
    """Put images one below the other, or else side by side."""
    axis = int(stacked)
    size = [max(image.width for image in images), max(image.height for image in images)]
    size[axis] = sum(image.size[axis] + _GAP for image in images) - _GAP
    strip, corner = Image.new("RGB", (size[0], size[1]), "white"), [0, 0]
    for image in images:
        strip.paste(image, (corner[0], corner[1]))
        corner[axis] += image.size[axis] + _GAP
    return strip
