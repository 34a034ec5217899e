"""Text on a picture, in whichever of this machine's fonts has each character."""

import os
import re
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from PIL import ImageDraw, ImageFont

_FOLDERS = (
    "/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts",
    "/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", "$WINDIR/Fonts",
)  # fmt: skip
_PREFERRED = ("segoeui", "helveticaneue", "notosans-regular", "dejavusans", "arial")
_STYLED = re.compile("bold|italic|oblique|light|thin|black|condensed|mono|serif|math|lastresort")
_NO_CHARACTER = "\U0010ffff"


def width(text: str, size: int) -> float:
    return sum(font.getlength(part) for font, part in _runs(text, size))


def write(pen: ImageDraw.ImageDraw, x: float, y: float, text: str, size: int, fill: str) -> None:
    """Draw one line, whose top left corner is at x and y."""
    for font, part in _runs(text, size):
        pen.text((x, y + size), part, fill, font, anchor="ls")
        x += font.getlength(part)


def wrap_text(text: str, size: int, room: float) -> list[str]:
    """Wrap text to lines no wider than `room`. Only a word that is wider by itself is broken."""
    lines: list[str] = []
    for word in text.split():
        if lines and width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        elif width(word, size) <= room:
            lines.append(word)
        else:
            lines.append(word[0])
            for character in word[1:]:
                if width(lines[-1] + character, size) > room:
                    lines.append("")
                lines[-1] += character
    return lines


def _runs(text: str, size: int) -> list[tuple[ImageFont.FreeTypeFont, str]]:
    """Split text by font. One font is used if possible, since shaping works within a font."""
    text = text.encode(errors="replace").decode()
    letters = [character for character in set(text) if character.isprintable()]
    for file in dict.fromkeys(map(_file_for, text)):
        if all(_has(file, character) for character in letters):
            return [(_font(file, size), text)]
    return [(_font(file, size), "".join(part)) for file, part in groupby(text, _file_for)]


@lru_cache(4096)
def _file_for(character: str) -> Path | None:
    return next((file for file in _files() if _has(file, character)), _files()[0])


@lru_cache(16384)
def _has(file: Path | None, character: str) -> bool:
    with suppress(OSError):  # a font that FreeType cannot open, or cannot scale
        own, box = (bytes(_font(file, 16).getmask(c)) for c in (character, _NO_CHARACTER))
        return character == " " or own != box
    return False


@lru_cache(32)
def _font(file: Path | None, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@cache
def _files() -> list[Path | None]:
    """List the fonts, plain ones first. None is Pillow's own, which has little but ASCII."""

    def rank(file: Path) -> tuple[int, bool, str]:
        name = file.stem.lower()
        return (*_PREFERRED, name).index(name), bool(_STYLED.search(name)), name

    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in _FOLDERS)
    found = (file for folder in folders for file in folder.rglob("*.[ot]t[fc]"))
    return [*sorted(found, key=rank), None]
