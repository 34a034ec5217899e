"""A bag's map with its reason: the leading instance, beside the training instances it matched."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from milcore.data.wording import counted
from milcore.evaluation.explanation import Explanation
from milcore.evaluation.run import Run
from milcore.viz.faces import Drawing, Face, Look, draw_map, face_of, leading_instance
from milcore.viz.scale import Scale, format_number, scale_of

_MATCHES = 4  # training instances shown, which fill one line of a notebook
_GRID = Markup(
    '<div style="display:grid;gap:8px;grid-template-columns:repeat(auto-fill,minmax({}px,1fr))">'
    "{}</div>"
)
_FIGURE = Markup(
    '<div style="min-width:0"><div style="background:#88888818;border-radius:6px;overflow:hidden">'
    '{0}</div><div title="{1}" style="font-size:12px;opacity:.8;{2}">{1}</div></div>'
)
_ONE_LINE = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap"
_LEAST_CELL = 90  # pixels, which leaves room for a caption
_WORDS = Markup('<div style="margin:.6em 0 .3em">{}</div>')
_BAR = Markup(
    '<div style="font-size:12px;opacity:.85;margin:.3em 0">{} <span style="display:inline-block;'
    "width:9em;height:.8em;margin:0 .3em;border:1px solid #8885;border-radius:3px;"
    'background:linear-gradient(to right,{})"></span> {}</div>'
)


class ExplainedMap(NamedTuple):
    """A bag's map of a quantity for class k, as the report and a notebook show it.

    Attributes:
        instance: The one that leads the map.
        reason: That instance and its matches, with a sentence on each.
        credits: Whom to credit for the pictures in it, by the name of their bag.
    """

    quantity: str
    k: int
    drawing: Drawing
    instance: int
    reason: Markup
    credits: dict[str, str]


def default_quantity(run: Run) -> str:
    """Choose the map to show first: where the class is in a picture, and else the evidence."""
    return (
        "activation" if face_of(run).is_picture and "activation" in run.quantities else "evidence"
    )


def _training_matches(why: Explanation, j: int, k: int) -> list[tuple[int, int]]:
    """List the training instances behind instance j's evidence for class k, the strongest first.

    Each is a bag of the run's data and a position in it. A method that matches none gives none.
    """
    if not why.run.truth[why.run.train, k].any():
        return []
    if hasattr(why.reasons, "matched"):
        found = why.reasons.matched(j, k)
        return list(zip(found.bag.tolist(), found.instance.tolist(), strict=True))
    answers = why.reasons.answers(j, k) if hasattr(why.reasons, "answers") else []
    return [(one.bag, one.instance) for answer in answers for one in answer.members]


def explained_map(run: Run, quantity: str, i: int, k: int, side: int | None = None) -> ExplainedMap:
    """Draw bag i's map on the training run's scale. `side` is as in `Look`."""
    trained = run.trained or run
    why, face, training = Explanation(trained, run, i), face_of(run), face_of(trained)
    if (j := leading_instance(run, quantity, i, k)) is None:
        j = int(why.ranked(k)[0])
    noun, evidence = run.data.nouns.instance, float(np.nan_to_num(why.evidence[j, k]))
    verb = "speaks for" if evidence > 0 else "does not speak for"
    if 0 < evidence <= scale_of(trained, "evidence").cutoff:
        verb = "speaks only slightly for"
    name = f"{noun.capitalize()} {run.data.instance_name(i, j)}"
    opening = Markup("<b>{}</b> {} {} (evidence {}).").format(
        name, verb, run.data.class_names[k], format_number(evidence)
    )
    parts, matches = [_WORDS.format(opening)], _training_matches(why, j, k)
    if face.is_picture:  # the bag's own picture already shows it large
        parts.append(_grid(face, [(face.instance(i, j), "")]))
    else:
        parts.append(_FIGURE.format(face.instance(i, j, "large"), face.remark(i, j), ""))
    firsts = {bag: (bag, instance) for bag, instance in reversed(matches)}
    shown = sorted(firsts.values(), key=matches.index)[:_MATCHES]  # one from each bag, for variety
    if shown:
        count = counted(len(matches), f"training {noun}")
        such = ", such as" * (len(matches) > len(shown))
        sentence = f"It is this {run.data.nouns.bag}'s best match for {count}{such}:"
        parts.append(_WORDS.format(sentence))
        figures = [(training.instance(*one), _source(trained, one[0])) for one in shown]
        parts.append(_grid(training, figures))
    credits = face.credits([i]) | training.credits(bag for bag, _ in shown)
    look = Look(size="large", side=side, chosen=None if face.is_picture else j)
    drawing = draw_map(run, quantity, i, k, scale_of(trained, quantity), look)
    return ExplainedMap(quantity, k, drawing, j, Markup().join(parts), credits)


def legend_html(face: Face, scale: Scale) -> Markup:
    colours, low, high = face.legend(scale)
    return _BAR.format(low, ",".join(colours), high)


def _source(run: Run, i: int) -> str:
    """Name a training bag and its label."""
    name, label = run.data.bag_ids[i], run.names(run.truth[i])
    return f"{label}: {name.removeprefix(f'{label}/')}"


def _grid(face: Face, figures: list[tuple[Drawing, str]]) -> Markup:
    cells = Markup().join(
        _FIGURE.format(drawing, caption, _ONE_LINE) for drawing, caption in figures
    )
    return _GRID.format(max(face.instance_width, _LEAST_CELL), cells)
