"""`pattern=`, which names the parts of a bag's path or id."""

import re
from collections.abc import Sequence

from milcore.errors import DataError, Remedy

FIELDS = {"{label}": "label", "{group}": "group", "{fold}": "fold", "{bag}": "bag"}
_WILDCARD = re.compile(r"(\{[^{}]*\}|\*+)")
_ANY_FOLDERS = "**/"


def match_all(pattern: str, paths: Sequence[str]) -> list[re.Match[str]]:
    """Match every path. Folders that all the paths share may be left out of the pattern.

    >>> match_all("{label}/{group}_*", ["eyes/ill/31_left.png"])[0].groupdict()
    {'label': 'ill', 'group': '31'}
    """
    regex = compiled(pattern)
    first, last = min(paths), max(paths)
    slashes = [slash.end() for slash in re.finditer("/", first)]
    for start in [*(end for end in reversed(slashes) if last.startswith(first[:end])), 0]:
        matches = [match for path in paths if (match := regex.fullmatch(path, start))]
        if len(matches) == len(paths):
            return matches
    odd = next(path for path in paths if not regex.fullmatch(path))
    raise DataError(
        f"The pattern {pattern} does not fit {odd}. Correct the pattern, or that name.",
        Remedy("pattern"),
    )


def compiled(pattern: str) -> re.Pattern[str]:
    """Translate a pattern. One that ends in `/*` begins at the outermost folder."""
    body = pattern.replace("\\", "/").removeprefix(_ANY_FOLDERS)
    first, *rest = _WILDCARD.split(body)
    fields = [wildcard for wildcard in rest[::2] if wildcard[0] == "{"]
    if not fields or len(FIELDS.keys() & fields) < len(fields):
        raise DataError(
            f"The pattern {pattern[:80]} needs one or more of {', '.join(FIELDS)}, each at most "
            "once, and * for the rest.",
            Remedy("pattern"),
        )
    steps = [
        (f"(?P<{FIELDS[wildcard]}>[^/]+?)" if wildcard in FIELDS else "[^/]*?") + re.escape(text)
        for wildcard, text in zip(rest[::2], rest[1::2], strict=True)
    ]
    open_ended = body.endswith("/*")
    start = "" if open_ended and not pattern.startswith(_ANY_FOLDERS) else "(?:.*/)?"
    end = ".*" if open_ended else steps[-1] + r"(?:\.[A-Za-z]\w*)?"
    # Atomic groups, as in fnmatch, keep the time linear in the number of wildcards.
    return re.compile(start + re.escape(first) + "".join(f"(?>{s})" for s in steps[:-1]) + end)


def bag_names(matches: Sequence[re.Match[str]]) -> list[str]:
    """Name each match's bag by its {bag}, or by all up to there if those names repeat."""
    short = [match["bag"] for match in matches]
    full = [match.string[match.pos : match.end("bag")] for match in matches]
    return short if len(set(short)) == len(set(full)) else full


def for_new_files(pattern: str, matches: Sequence[re.Match[str]]) -> str:
    """Reduce a pattern to what finds the bags among new files, which have no class folders."""
    before, _, after = pattern.partition("{bag}")
    tail = re.sub(r"\{(?!bag\})\w+\}", "*", f"{before.rpartition('/')[2]}{{bag}}{after}")
    depth = min(match.string.count("/", match.end("bag")) for match in matches)
    return _ANY_FOLDERS + tail + "/*" * (depth - after.count("/"))
