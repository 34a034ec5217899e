"""A face's drawing as pixels, for a PNG. It reads only the few elements that faces write."""

import re
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from milcore.export import fonts
from milcore.viz.faces import Drawing
from milcore.viz.faces.svg import FONT_SIZE, INK

_INK, _PAPER = "#1F2430", "#F5F6F9"
_OVERSAMPLING = 2  # Pillow does not smooth the edges of shapes
_LINE_LENGTH, _LEADING = 26, 1.5  # of text, in font sizes: about 50 characters to a line


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    text: list[str]

    def number(self, name: str, default: float = 0) -> float:
        return float(self.attributes.get(name, default))

    def colour(self, part: str) -> tuple[int, ...] | None:
        """Return the RGBA colour of the "fill" or the "stroke", or None if there is none."""
        name = self.attributes.get(part, "none")
        if name in ("none", "transparent"):
            return None
        *rgb, alpha = np.array(ImageColor.getcolor(_INK if name == INK else name, "RGBA")).tolist()
        return *rgb, round(alpha * self.number("opacity", 1) * self.number(f"{part}-opacity", 1))


class _Reader(HTMLParser):
    """Lists the elements of a fragment, each with the text that follows its opening tag."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.elements: list[_Element] = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append(_Element(tag, {name: value or "" for name, value in attrs}, []))

    def handle_data(self, data: str) -> None:
        self.elements[-1].text.append(data)


def to_image(drawing: Drawing, width: int) -> Image.Image:
    """Paint a drawing in dark ink on light paper. A picture keeps its own size."""
    root, *rest = _Reader(str(drawing.html)).elements
    if root.tag == "img":
        return Image.open(BytesIO(b64decode(root.attributes["src"].partition(",")[2])))
    return _shapes(root, rest, width) if root.tag == "svg" else _paragraphs(rest or [root], width)


def _paragraphs(sentences: list[_Element], width: int) -> Image.Image:
    """Set each sentence on lines of its own, over its highlight."""
    length = sum(len(part) for sentence in sentences for part in sentence.text)
    size = max(8, int(width / max(_LINE_LENGTH, length**0.5)))  # long text comes out about square
    pitch, lines = round(size * _LEADING), []
    for sentence in sentences:
        highlight = re.search(r"background:(#\w+)", sentence.attributes["style"])
        text = " ".join("".join(sentence.text).split())
        wrapped = fonts.wrap_text(text, size, width - 2 * size)
        lines += [(line, highlight and highlight[1]) for line in wrapped]
    image = Image.new("RGB", (width, len(lines) * pitch + size), _PAPER)
    pen = ImageDraw.Draw(image, "RGBA")
    for place, (line, colour) in enumerate(lines):
        top = size // 2 + place * pitch
        if colour:
            pen.rectangle((size // 2, top, width - size // 2, top + pitch - 1), colour)
        fonts.write(pen, size, top + size / 10, line, size, _INK)
    return image


def _shapes(root: _Element, shapes: list[_Element], width: int) -> Image.Image:
    across, down = map(float, root.attributes["viewbox"].split()[2:])
    zoom = _OVERSAMPLING * width / across
    image = Image.new("RGB", (round(across * zoom), round(down * zoom)), _PAPER)
    pen = ImageDraw.Draw(image, "RGBA")
    for shape in shapes:
        fill, stroke = shape.colour("fill"), shape.colour("stroke")
        line = max(1, round(zoom * shape.number("stroke-width", 1)))
        x, y, wide, high, cx, cy, r, rx = (
            zoom * shape.number(name)
            for name in ("x", "y", "width", "height", "cx", "cy", "r", "rx")
        )
        if shape.tag == "rect" and (fill or stroke) and min(wide, high) > 0:
            pen.rounded_rectangle((x, y, x + wide, y + high), rx, fill, stroke, line)
        elif shape.tag == "circle":
            pen.circle((cx, cy), r, fill, stroke, line)
        elif shape.tag == "text":
            text, size = "".join(shape.text), round(zoom * FONT_SIZE)
            before = {"start": 0, "middle": 0.5, "end": 1}[shape.attributes["text-anchor"]]
            fonts.write(pen, x - before * fonts.width(text, size), y - size, text, size, _INK)
        elif shape.tag == "path":
            for part in shape.attributes["d"].rstrip("Z").split("M")[1:]:
                points = (zoom * np.array(part.split(), dtype=float)).tolist()
                if fill:
                    pen.polygon(points, fill)
                elif points[:2] == points[-2:] and "stroke-linecap" not in shape.attributes:
                    pen.circle(points[:2], line / 2, stroke)
                else:
                    pen.line(points, stroke, line)
    return image.reduce(_OVERSAMPLING)
