"""A contact sheet of concepts, as a figure for a talk."""

from collections.abc import Sequence

from PIL import Image

from milcore.evaluation.run import Run
from milcore.export.sheet import Panel, sheet_png
from milcore.models.milmpc.concepts import ROLES, Concept, members
from milcore.viz.overlay import thumbnail

_MOST, _PER_CONCEPT = 12, 3  # with more, the credits of photographs crowd them out
_SIDE = 200  # pixels


def concepts_png(run: Run, k: int, by_use: Sequence[Concept]) -> bytes:
    """Lay out the leading concepts of class k, each as three of its members' pictures."""
    pictures, panels = run.data.pictures, []
    assert pictures is not None
    for concept in by_use[:_MOST]:
        spots = members(run, k, concept.number)[:_PER_CONCEPT]
        strip = Image.new("RGB", (_PER_CONCEPT * _SIDE, _SIDE), "white")
        for place, (i, j, _) in enumerate(spots):
            strip.paste(thumbnail(pictures, i, j, _SIDE), (place * _SIDE, 0))
        credits = dict.fromkeys(filter(None, (pictures.credit(spot.bag) for spot in spots)))
        caption = f"Concept {concept.number}: {concept.use:z.0%}"
        caption += f", {ROLES[concept.role]}" * (concept.role != "alone")
        panels.append(Panel(strip, caption, "; ".join(credits) or None))
    which = f"The {_MOST} leading of {len(by_use)} concepts" if len(by_use) > _MOST else "Concepts"
    notes = [
        f"{run.data.name} · {run.description}",
        "By contribution to the decision.",
    ]
    return sheet_png(panels, f"{which} of {run.data.class_names[k]}", notes)
