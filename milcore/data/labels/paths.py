"""What a bag's path says: by the conventions for folders, or by the user's `pattern=`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from milcore.data.labels.classes import Texts
from milcore.data.labels.names import FOLD_NAME, part_named, part_within, without_part
from milcore.errors import DataError, Remedy

FOLDER, SUBFOLDER, SPLIT_FOLDER = "folder", "subfolder", "split folder"
_ID = re.compile(r"^(\d{4,}$|TCGA-|(patient|case|subject|slide|mouse)[\W_]*\d)", re.IGNORECASE)
_UNLABELLED = re.compile(r"(^|[\W_])(pred(ict(ion)?)?|unlabell?ed)$", re.IGNORECASE)
_CONTAINER = re.compile(r"(jpeg)?images?|imgs?|photos|pictures|data(set)?|fold[\W_]?\d+", re.I)
_ALSO_CLASSES = {"train", "valid", "photos"}  # where they stand beside bus, invalid or drawings
FIELDS = {"{label}": "label", "{group}": "group", "{fold}": "fold", "{bag}": "bag"}
_WILDCARD = re.compile(r"(\{[^{}]*\}|\*+)")
_ANY_FOLDERS = "**/"


def without_common_folders(paths: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    """Return the paths below the folders that all of them share."""
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [PurePosixPath(*path.parts[depth:]) for path in paths]


def folder_columns(files: Mapping[str, PurePosixPath], stated: Sequence[Texts]) -> dict[str, Texts]:
    """Return the class, the part of a split and the group of each bag whose folders name one.

    A folder to which the user's pattern gives a role, in `stated`, is no part of a split.
    """
    paths = _with_plain_parts(list(files.values()))
    named = [_naming_folders(path) for path in without_common_folders(paths)]
    named = named if any(named) else [_naming_folders(path)[-1:] for path in paths]  # a lone class
    if {len(names) for names in named} == {2}:
        outer, inner = map(set, zip(*named, strict=True))
        if 1 < len(inner) <= len(outer) / 2 and all(map(_ID.search, outer)):  # patient/class/tile
            named = [names[::-1] for names in named]
    with_classes = {p.parent.parent for p in paths if _naming_folders(p)[-1:] == [p.parent.name]}
    columns: dict[str, Texts] = {FOLDER: {}, SUBFOLDER: {}}
    above = {bag: list(path.parts[-2::-1]) for bag, path in zip(files, paths, strict=True)}
    for bag, path, names in zip(files, paths, named, strict=True):
        folder = path.parent
        if not names and folder.parent in with_classes and folder.name.lower() in _ALSO_CLASSES:
            names = [folder.name]
        for column, name in zip(columns.values(), names, strict=False):
            column[bag] = name
        for name in {*names, *(field[bag] for field in stated)} & set(above[bag]):
            above[bag].remove(name)  # only the innermost: train/train/ is a class in a part
    return {name: own for name, own in (columns | {SPLIT_FOLDER: _parts(above)}).items() if own}


def _parts(above: Mapping[str, Sequence[str]]) -> Texts:
    """Read each bag's part or fold. Folds that hold parts are rounds, and the first is used."""
    parts = {bag: part for bag, own in above.items() for part in map(part_named, own[::-1]) if part}
    folds = {bag: m[1] for bag, own in above.items() for m in map(FOLD_NAME.fullmatch, own) if m}
    if folds.keys() != parts.keys() or len(set(parts.values())) < 2:
        return parts | folds
    first = min(folds.values(), key=int)
    return {bag: part if folds[bag] == first else "unused" for bag, part in parts.items()}


def _with_plain_parts(paths: list[PurePosixPath]) -> list[PurePosixPath]:
    """Rename `seg_train` beside `seg_test` as `train`, and `cats_train` as `train/cats`."""
    names = {name for path in paths for name in path.parts[:-1]}
    pairs = {name: (part_within(name), without_part(name)) for name in names if part_within(name)}
    counts = Counter(rest for _, rest in set(pairs.values()))
    stems = {rest for rest, count in counts.items() if count > 1}
    plain = {
        name: f"{part}/{rest}" if len(stems - {""}) > 1 else part
        for name, (part, rest) in pairs.items()
        if rest in stems and not part_named(name)
    }
    plain |= {name: "" for name in names if plain and _UNLABELLED.search(name)}
    return [PurePosixPath(*(plain.get(n, n) for n in p.parts[:-1]), p.name) for p in paths]


def _naming_folders(path: PurePosixPath) -> list[str]:
    """List the folders that could name a class or a group."""
    return [f for f in path.parts[:-1] if not _CONTAINER.fullmatch(f) and not part_named(f)]


def match_all(pattern: str, paths: Sequence[str]) -> list[re.Match[str]]:
    """Match every path. The pattern may leave out shared folders, and then train/ and test/.

    >>> match_all("{label}/{group}_*", ["eyes/ill/31_left.png"])[0].groupdict()
    {'label': 'ill', 'group': '31'}
    """
    regex, shared = compile_pattern(pattern), _shared_folders(paths)
    attempts = [[start] * len(paths) for start in shared]
    outer = [path[shared[0] :].partition("/")[0] for path in paths]
    if "{fold}" not in pattern and pattern[0] != "*" and all(map(part_named, outer)):
        attempts.insert(0, [shared[0] + len(folder) + 1 for folder in outer])
    for starts in attempts:
        if len(matches := list(filter(None, map(regex.fullmatch, paths, starts)))) == len(paths):
            return matches
    odd = next(path for path in paths if not regex.fullmatch(path))
    raise DataError(
        f"The pattern {pattern} does not fit {odd}. Correct the pattern, or that name.",
        Remedy("pattern"),
    )


def _shared_folders(paths: Sequence[str]) -> list[int]:
    """List where each folder ends that all the paths begin with, from the innermost, and 0."""
    first, last = min(paths), max(paths)
    ends = [slash.end() for slash in re.finditer("/", first)]
    return [*(end for end in reversed(ends) if last.startswith(first[:end])), 0]


def compile_pattern(pattern: str) -> re.Pattern[str]:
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
    """Name each match's bag by its {bag}, with the folders and fields before it if needed."""
    short = [match["bag"] for match in matches]
    start = _shared_folders([match.string[: match.end("bag")] for match in matches])[0]
    full = []
    for match in matches:
        folders = match.string[: match.string.rfind("/", 0, match.start("bag")) + 1]
        own = [f for f in match.groupdict() if len(folders) <= match.start(f) <= match.start("bag")]
        full.append(folders[start:] + "_".join(match[name] for name in own))
    return short if len(set(short)) == len(set(full)) else full


def for_new_files(pattern: str, matches: Sequence[re.Match[str]]) -> str:
    """Reduce a pattern to what finds the bags among new files, which have no class folders."""
    before, _, after = pattern.partition("{bag}")
    tail = re.sub(r"\{(?!bag\})\w+\}", "*", f"{before.rpartition('/')[2]}{{bag}}{after}")
    depth = min(match.string.count("/", match.end("bag")) for match in matches)
    return _ANY_FOLDERS + tail + "/*" * (depth - after.count("/"))
