"""The face of text: a bag is its sentences in reading order, highlighted by their values."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from milcore.viz.faces.contract import (
    SMALL,
    STAR,
    Drawing,
    Face,
    Size,
    View,
    ranking,
    strengths,
    tint,
    value_note,
)
from milcore.viz.scale import Scale

# Characters shown. Small drawings come to eight and five lines; a large bag is about 20 pages.
_BAG_LENGTH = {"small": 400, "large": 60_000}
_SENTENCE_LENGTH = {"small": 250, "large": 5_000}
_NEIGHBOUR_LENGTH = 70  # about a line and a half
_FONT = {"small": "font-size:13px;line-height:1.5", "large": "font-size:14px;line-height:1.6"}
_PARAGRAPH = Markup(
    '<div dir="auto" style="{};padding:.5em .7em;text-align:start;overflow-wrap:anywhere">{}</div>'
)
_SENTENCE = Markup(
    '<span data-instance="{}"{} title="{}" style="background:{};border-radius:3px;'
    'padding:.1em 0;unicode-bidi:isolate{}">{}</span>'
)
_GAP = Markup('<span title="{:,} more" style="opacity:.55">[…]</span>')


@dataclass(eq=False)
class TextFace(Face):
    bag_width, instance_width = 300, 260
    texts: list[list[str]]

    def bag(
        self,
        i: int,
        values: np.ndarray | None = None,
        scale: Scale | None = None,
        view: View = SMALL,
    ) -> Drawing:
        """Draw the text, and mark the gaps where it is too long.

        A large drawing keeps the leading sentences. A small one keeps the first of them, between
        the beginnings of its neighbours, against which it stands out.
        """
        texts = self.texts[i]
        strength = strengths(values, scale, len(texts))
        order = ranking(values, scale, len(texts), view)
        leader = order[0] if view.chosen is None else view.chosen
        order = np.append(leader, order[order != leader])
        sentences = [_shortened(text, _SENTENCE_LENGTH[view.size]) for text in texts]
        if (
            view.size == "small"
            and values is not None
            and sum(map(len, sentences)) > _BAG_LENGTH["small"]
        ):
            order = np.argsort(np.abs(np.arange(len(texts)) - leader), kind="stable")
            for j in order[1:]:
                sentences[j] = _shortened(texts[j], _NEIGHBOUR_LENGTH)
        lengths = np.cumsum([len(sentences[j]) + 1 for j in order])
        shown = np.sort(order[: max(1, int((lengths <= _BAG_LENGTH[view.size]).sum()))]).tolist()
        parts = []
        for previous, j in zip([-1, *shown], [*shown, len(sentences)], strict=True):
            if j - previous > 1:
                parts.append(_GAP.format(j - previous - 1))
            if j < len(sentences):
                style = ";text-decoration:underline 2px;text-underline-offset:.25em"
                style *= j == view.chosen
                style += ";text-decoration:line-through;opacity:.5" * (j in view.off)
                note = value_note(values, scale, j)
                text = f"{STAR} {sentences[j]}" if j in view.true else sentences[j]
                chosen = Markup(" data-chosen" * (j == view.chosen))
                parts.append(_SENTENCE.format(j, chosen, note, tint(strength[j]), style, text))
        return Drawing(_PARAGRAPH.format(_FONT[view.size], Markup(" ").join(parts)), None)

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        sentence = _shortened(self.texts[i][j], _SENTENCE_LENGTH[size])
        return Drawing(_PARAGRAPH.format(_FONT[size], sentence), None)

    def describe(self, i: int, j: int) -> str:
        return self.texts[i][j]


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"
