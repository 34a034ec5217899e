"""The text of a file."""

from milcore.data.sources import Entry


def text_of(entry: Entry) -> tuple[str, list[str]]:
    """The decoded content, and a note if its encoding had to be assumed."""
    from bs4 import UnicodeDammit  # slow to import, and the first picture does without it

    decoded = UnicodeDammit(entry.read(), user_encodings=["utf-8", "windows-1252"])
    encoding = decoded.original_encoding or "utf-8"
    note = (
        f"{entry.path} is not UTF-8, and was read as {encoding}. "
        "If names look wrong, save it again as UTF-8."
    )
    return decoded.unicode_markup or "", [] if encoding.startswith("utf") else [note]
