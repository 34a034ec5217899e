"""Users' text in Streamlit elements, nearly all of which read Markdown."""

import re

from milcore.ui.page_address import PageAddress

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit turns these into emoji, icons, links and arrows even when they are escaped.
_REPLACED = re.compile(r":(?=[\w+/-]+:|//)|@|(?<=www)\.|[<>~-](?=[-=>](?:>?\s|>?$))")
_WORD_JOINER = "\u2060"


def md(text: object) -> str:
    """Escape `text` for Markdown. Select boxes and data frames need no escaping."""
    joined = _REPLACED.sub(lambda found: _WORD_JOINER + found[0] + _WORD_JOINER, str(text))
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(joined.split()))


def format_duration(seconds: float) -> str:
    """Write a rough time, such as "40 s" or "3 min"."""
    if seconds < 90:
        return f"{max(1, float(f'{seconds:.1g}')):g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def format_signed(value: float) -> str:
    """Write a value with its sign, to three significant digits."""
    return f"{value:+.3g}".replace("-", "−") if value else "0"


def link(words: str, there: PageAddress) -> str:
    """Write a Markdown link to a screen. `words` is Markdown too."""
    return f"[{words}](./{there.url})"


def format_bytes(count: float) -> str:
    """Write a number of bytes, such as "3.4 MB"."""
    for unit in ("kB", "MB", "GB"):
        if (count := count / 1000) < 999.5 or unit == "GB":
            break
    return f"{count:.1f} {unit}" if count < 10 else f"{count:.0f} {unit}"
