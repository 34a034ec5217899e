"""The text of a file."""

from charset_normalizer import from_bytes

from milcore.data.sources import Entry
from milcore.errors import DataError


def text_of(entry: Entry) -> tuple[str, list[str]]:
    """The decoded content, and a note if its encoding had to be guessed."""
    match = from_bytes(entry.read(), preemptive_behaviour=False).best()
    if match is None:
        raise DataError(f"{entry.path} is not a text file. Check it, or save it again as UTF-8.")
    note = (
        f"{entry.path} is not UTF-8, and was read as {match.encoding}. "
        "If names look wrong, save it again as UTF-8."
    )
    return str(match), [] if match.encoding.startswith(("ascii", "utf")) else [note]
