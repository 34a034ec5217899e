"""The face of text: a bag is its sentences in reading order, highlighted by their values."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from milcore.viz.faces.contract import (
    DEFAULT,
    STAR,
    BagMap,
    Drawing,
    Face,
    Highlights,
    Look,
    Size,
    tint,
)

# Characters shown. Small drawings come to eight and five lines; a large bag is about 20 pages.
_BAG_LENGTH = {"small": 400, "large": 60_000}
_SENTENCE_LENGTH = {"small": 250, "large": 5_000}
_NEIGHBOUR_LENGTH = 70  # about a line and a half
_LONGEST_WORD = 20  # few English words are longer
_FONT = {"small": "font-size:13px;line-height:1.5", "large": "font-size:14px;line-height:1.6"}
_PARAGRAPH = Markup(
    '<div dir="auto" style="{};padding:.5em .7em;text-align:start;overflow-wrap:anywhere">{}</div>'
)
_SENTENCE = Markup(
    '<span data-instance="{}"{} title="{}" style="background:{};border-radius:3px;'
    'padding:.1em 0;unicode-bidi:isolate{}">{}</span>'
)
_UNDERLINED = ";text-decoration:underline 2px;text-underline-offset:.25em"
_STRUCK_OUT = ";text-decoration:line-through;opacity:.5"
_GAP = Markup('<span title="{:,} more" style="opacity:.55">[…]</span>')


@dataclass(eq=False)
class TextFace(Face):
    bag_width, instance_width = 300, 260
    texts: list[list[str]]

    def bag(self, i: int, bag_map: BagMap | None = None, look: Look = DEFAULT) -> Drawing:
        """Draw the text, and mark the gaps where it is too long.

        A large drawing keeps the leading sentences. A small one keeps the first of them, between
        the beginnings of its neighbours, against which it stands out.
        """
        texts, lit = self.texts[i], Highlights(self.data, i, bag_map, look)
        sentences = [_shorten(text, _SENTENCE_LENGTH[look.size]) for text in texts]
        order = lit.chosen_first
        if look.size == "small" and bag_map and sum(map(len, sentences)) > _BAG_LENGTH["small"]:
            order = np.argsort(np.abs(np.arange(len(texts)) - order[0]), kind="stable")
            for j in order[1:]:
                sentences[j] = _shorten(texts[j], _NEIGHBOUR_LENGTH)
        lengths = np.cumsum([len(sentences[j]) + 1 for j in order])
        shown = np.sort(order[: max(1, int((lengths <= _BAG_LENGTH[look.size]).sum()))]).tolist()
        parts = []
        for previous, j in zip([-1, *shown], [*shown, len(sentences)], strict=True):
            if j - previous > 1:
                parts.append(_GAP.format(j - previous - 1))
            if j < len(sentences):
                parts.append(_sentence(j, sentences[j], lit))
        return Drawing(_PARAGRAPH.format(_FONT[look.size], Markup(" ").join(parts)), None)

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        sentence = _shorten(self.texts[i][j], _SENTENCE_LENGTH[size])
        return Drawing(_PARAGRAPH.format(_FONT[size], sentence), None)

    def describe(self, i: int, j: int) -> str:
        return self.texts[i][j]


def _sentence(j: int, text: str, lit: Highlights) -> Markup:
    chosen = j == lit.look.chosen
    style = _UNDERLINED * chosen + _STRUCK_OUT * (j in lit.look.off)
    text = f"{STAR}\N{NO-BREAK SPACE}{text}" if j in lit.starred else text
    return _SENTENCE.format(
        j, " data-chosen" * chosen, lit.note(j), tint(lit.strength[j]), style, text
    )


def _shorten(text: str, length: int) -> str:
    """Cut text after a whole word, unless it has no space near the limit."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length - _LONGEST_WORD, length)
    return f"{text[: space if space > 0 else length - 1].rstrip()}…"
