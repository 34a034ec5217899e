"""Match the ids in a table to the names of bags."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from milcore.data.wording import from_cell, listed
from milcore.errors import DataError

# Only these extensions are cut from a bag's name, as in a.ihc. An id in a table loses any.
_KNOWN = (
    r"\.(jpe?g|jfif|png|tiff?|bmp|webp|gif|hei[cf]|h5|hdf5|np[yz]|pth?|[ct]sv|txt|svs|ndpi|mrxs|scn|czi"
    r"|dcm|xlsx|parquet|ome|nii|tar)"
)
_KNOWN_ENDINGS = re.compile(rf"({_KNOWN})+$", re.IGNORECASE)
_ANY_ENDING = re.compile(rf"({_KNOWN})*\.\d?[a-z][a-z\d]{{0,9}}$", re.IGNORECASE)
# R writes TCGA's barcodes with dots, and the letter of a sample's vial is not its slide's.
_BARCODE = re.compile(r"^tcga[._-](\w\w)[._-](\w{4})(?:[._-](\d\d)[a-z]?)?$")


def match_ids(ids: Sequence[str], bags: Sequence[str], table: str) -> dict[str, int]:
    """Return the position in `ids` of each bag that is there.

    Leading folders, extensions and capitals count only where they tell rows apart.
    """
    rows, names = [_tidy(text) for text in ids], {bag: _tidy(bag) for bag in bags}
    exact = {text: row for row, text in enumerate(rows)}
    found = {bag: exact[name] for bag, name in names.items() if name in exact}
    steps: list[tuple[Callable, Callable]] = [(str, str), (_stem, _stem), (_any_stem, _stem)]
    for case, (of_row, of_bag) in product((str, str.casefold), steps):
        taken, by_file = set(found.values()), defaultdict(list)
        left = [bag for bag in bags if bag not in found]
        for row in range(len(rows) if left else 0):
            if row not in taken:
                parts = case(of_row(rows[row])).split("/")
                by_file[parts[-1]].append((row, parts))
        owners: dict[int, str] = {}
        for bag in left:
            own = case(of_bag(names[bag])).split("/")
            fitting = [row for row, parts in by_file.get(own[-1], ()) if _same_tail(parts, own)]
            if len(fitting) > 1:
                raise DataError(
                    f"{table} has several rows that could mean {bag}: "
                    f"{listed(ids[row] for row in fitting)}. Write each bag's full name."
                )
            if fitting and owners.setdefault(fitting[0], bag) != bag:
                raise DataError(
                    f"In {table}, {ids[fitting[0]]} could mean {owners[fitting[0]]} or {bag}. "
                    "Write each bag's full name, with its folder."
                )
        found |= {bag: row for row, bag in owners.items()}
    return found


def match_beginnings(ids: Sequence[str], paths: Mapping[str, str]) -> dict[str, int]:
    """Find the longest id that begins each bag's name, or else that names its innermost folder."""
    rows = {_stem(_tidy(text)).casefold().rstrip("/"): row for row, text in enumerate(ids) if text}
    rows = {_BARCODE.sub(r"tcga-\1-\2-\3", text).rstrip("-"): r for text, r in rows.items()} | rows
    longer = defaultdict(list)  # ids with leading folders that the data lacks
    for text, row in rows.items():
        for tail in _tails(text.split("/"))[1:]:
            longer[tail].append(row)
    found = {}
    for bag, path in paths.items():
        *folders, name = _tidy(path).casefold().split("/")
        beginnings = [name[: end.start()] for end in re.finditer(r"[\W_]|$", name)]
        if name.startswith("tcga-"):  # a sample's barcode stops before the letter of its vial
            beginnings = sorted([*beginnings, name[:15]], key=len)
        fitting = [rows[text] for text in reversed(beginnings) if text in rows]
        for depth in range(len(folders), 0, -1):
            tails = _tails(folders[:depth])
            fitting += [rows[tail] for tail in tails if tail in rows]
            fitting += own if len(own := longer.get(tails[0], [])) == 1 else []
        if fitting:
            found[bag] = fitting[0]
    return found


def match_through(ids: Sequence[str], values: Mapping[str, str]) -> dict[str, int]:
    """Return the position in `ids` of each bag's value, such as its patient."""
    rows = {whole_number(text).casefold(): row for row, text in enumerate(ids) if text}
    rows |= {text: row for row, text in enumerate(ids) if text}
    keys = {bag: t if t in rows else whole_number(t).casefold() for bag, t in values.items()}
    return {bag: rows[text] for bag, text in keys.items() if text in rows}


def _tails(parts: list[str]) -> list[str]:
    return ["/".join(parts[start:]) for start in range(len(parts))]


def whole_number(text: str) -> str:
    """Turn 1.0 into 1, which pandas writes so in a column that has blanks."""
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", from_cell(name)).replace("\\", "/").removeprefix("./")


def _stem(name: str) -> str:
    return whole_number(_KNOWN_ENDINGS.sub("", name))


def _any_stem(name: str) -> str:
    return _ANY_ENDING.sub("", name)


def _same_tail(first: list[str], second: list[str]) -> bool:
    return all(a == b for a, b in zip(first[::-1], second[::-1], strict=False))
