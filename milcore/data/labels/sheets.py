"""Tables about bags: find each one's column of ids, and lay its other columns against the bags."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile, entries_of
from milcore.data.labels.classes import Texts
from milcore.data.labels.ids import match_beginnings, match_ids, whole_number
from milcore.data.labels.names import NAMES, WEAK_BAG_NAMES, is_id, is_known, key, matching
from milcore.data.labels.splits import PARTS, part_named, part_of_file, part_within, without_part
from milcore.data.options import Options
from milcore.data.tables.files import open_table
from milcore.data.tables.table import Column, Table
from milcore.data.wording import counted, listed, natural_order
from milcore.errors import DataError, Remedy

_LABEL_FILE = re.compile(r"label|target|classes", re.IGNORECASE)


class Opened(NamedTuple):
    """A table or why it cannot be read, and whether the user gave it or it lay beside the data."""

    entry: SourceFile
    table: Table | DataError
    given: bool

    @property
    def titles(self) -> list[str]:
        return list(self.table.columns) if isinstance(self.table, Table) else []

    @property
    def meant(self) -> bool:
        """Whether its name, or a column's, says that it holds labels."""
        named = _LABEL_FILE.search(self.entry.path.stem) or matching(self.titles, NAMES["label"])
        return self.given or bool(named)


class Rank(IntEnum):
    """Where columns come from. Of two with one name, the earlier rank wins."""

    GIVEN = 0
    BESIDE = 1
    DATA = 2
    PATHS = 3


@dataclass(eq=False)
class BagTable:
    """What one table, the data itself or its paths say about the bags.

    Attributes:
        columns: Each column's text for the bags that have a row. It may be empty.
        groups: The columns that gather the bags by convention.
        key: A table's column of ids.
        titles: All of a table's columns, empty or not.
        rows: The bags that have a row in a table.
        part: The part of a split that a table's name gives to all its bags.
        meant: Whether a table is meant to hold labels.
        listing: Whether a table lists the parts of a split side by side.
        clashes: Why a column cannot be used, if the rows of one bag disagree in it.
    """

    name: str
    rank: Rank
    columns: dict[str, Texts]
    groups: Sequence[str] = ()
    key: str = ""
    titles: Sequence[str] = ()
    rows: Sequence[str] = ()
    part: str = ""
    meant: bool = False
    listing: bool = False
    clashes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def open_tables(beside: Sequence[SourceFile], options: Options) -> list[Opened]:
    """The tables that were given and then those beside the data, with splits_2 before splits_10."""
    given = [e for source in options.label_sources for e in entries_of(source, options.encoding)]
    given = [entry for entry in given if entry.suffix != ".xml"]  # MIML's, for its reader
    if len(given) > 1:
        given = [entry for entry in given if entry.suffix in TABLE_SUFFIXES] or given
    names = {(entry.path.name, entry.size) for entry in given}
    found = [e for e in beside if e.suffix in TABLE_SUFFIXES and (e.path.name, e.size) not in names]
    found = [e for e in found if "submission" not in e.path.stem]  # Kaggle's has made-up labels
    found.sort(key=lambda e: natural_order(str(e.path.with_suffix(""))))
    opened = [Opened(entry, open_table(entry), True) for entry in given]
    for entry in found:
        try:
            opened.append(Opened(entry, open_table(entry), False))
        except DataError as error:
            opened.append(Opened(entry, error, False))
    return opened


def sheets_of(
    tables: Sequence[Opened], bags: Mapping[str, str], own: BagTable, options: Options
) -> tuple[list[BagTable], list[tuple[Opened, DataError]]]:
    """Join the tables that name these bags, and say what is wrong with the others.

    `bags` has each one's path. A table of patients is joined through a column that the data's `own`
    sheet or another table has.
    """
    sheets: dict[int, BagTable] = {}
    faults: dict[int, DataError] = {}
    known = dict(own.columns)

    def direct(i: int) -> bool:
        return bool(matching(tables[i].titles, NAMES["bag"]))

    # With a table and a folder for each part, the parts may name their bags alike.
    parts = [part_of_file(source.entry.path) for source in tables]
    several = len(set(parts) - {""}) > 1
    by_part = {
        part: {b: p for b, p in bags.items() if part in map(part_named, b.split("/")[:-1])}
        for part in PARTS * several
    }
    order = sorted(range(len(tables)), key=direct, reverse=True)
    for i in order * 2:  # a table may come before the one that it is joined through
        if i not in sheets:
            try:
                sheets[i] = _sheet(tables[i], by_part.get(parts[i]) or bags, known, options)
            except DataError as error:
                faults[i] = error
            else:
                known = sheets[i].columns | known
    wrong = [(tables[i], error) for i, error in sorted(faults.items()) if i not in sheets]
    return [sheet for _, sheet in sorted(sheets.items())], wrong


def _sheet(
    source: Opened, bags: Mapping[str, str], known: Mapping[str, Texts], options: Options
) -> BagTable:
    table = source.table
    if isinstance(table, DataError):
        raise table
    unnamed = table.header and not any(map(is_known, table.columns))
    listing = _listed_parts(table)
    if unnamed and not listing and match_ids(list(table.columns)[:1], list(bags), table.name):
        table = open_table(source.entry, header=False)
    table = listing or table
    if len(chosen := options.columns_as("bag")) > 1 and set(chosen) <= table.columns.keys():
        table = replace(table, columns={"{bag}": table.combined(chosen)} | table.columns)
        chosen = ["{bag}"]
    column, found, begun = _joined(table, bags, known, chosen)
    ids = table[column]
    sheet = BagTable(
        table.name,
        Rank.GIVEN if source.given else Rank.BESIDE,
        columns={column: {b: ids.values[code] for b, code in found.items()}} if begun else {},
        groups=[column] if begun else [],
        key=column,
        titles=list(table.columns),
        rows=[bag for bag in bags if bag in found],
        part="" if listing else part_of_file(source.entry.path),
        meant=source.meant,
        listing=listing is not None,
        notes=list(table.notes),
    )
    used = np.isin(ids.codes, list(found.values()))
    for name in table.columns:
        if name != column and not table[name].empty:
            texts, clash = table.texts_by(column, name, name, used)
            sheet.columns[name] = {bag: texts[found[bag]] for bag in sheet.rows}
            if clash:
                sheet.clashes[name] = clash
    if spare := [text for text in dict.fromkeys(ids.texts[~used]) if text]:
        sheet.notes.append(
            f"Ignored {counted(len(spare), 'row')} of {table.name} without a bag in the data: "
            f"{listed(spare)}."
        )
    return sheet


def _joined(
    table: Table, bags: Mapping[str, str], known: Mapping[str, Texts], chosen: list[str]
) -> tuple[str, dict[str, int], bool]:
    """The column of ids, which of its values each bag has, and whether those only begin names."""
    ids, filled = list(bags), [name for name in table.columns if not table[name].empty]
    chosen = [name for name in chosen if name in filled]
    own = chosen or matching(filled, NAMES["bag"])
    patients = [] if chosen else matching(filled, NAMES["group"])
    free = [name for name in filled if not key(name).startswith("unnamed")] or filled
    weak = matching(filled, WEAK_BAG_NAMES) + [name for name in free if is_id(name)] + free[:1]
    texts = [name for name in filled if not table[name].numeric and not is_known(name)]
    # Numbers match by chance, so beside a column that is named for the bags only text counts.
    others = [n for n in weak + patients + texts if not (own and table[n].numeric) and not chosen]
    others = [name for name in dict.fromkeys(others) if name not in own]

    def best(matches: list[tuple[str, dict[str, int]]]) -> tuple[str, dict[str, int]]:
        return max(matches, key=lambda match: len(match[1]), default=("", {}))

    def direct(names: list[str]) -> tuple[str, dict[str, int]]:
        return best([(n, match_ids(table[n].values.tolist(), ids, table.name)) for n in names])

    if (match := direct(own))[1]:
        return *match, False
    through = [
        (name, _through(table[name], values))
        for name in dict.fromkeys(chosen + patients + weak)
        for other, values in known.items()
        if key(other) == key(name)
        or (key(other) in NAMES["group"] and (name in patients or not table[name].numeric))
    ]
    if (match := best(through))[1]:
        return *match, False
    match = direct(others)
    keys = [name for name in own + others if name in own + patients + weak]
    keys = [match[0]] * (match[0] in patients) if match[1] else keys
    begun = best([(name, match_beginnings(table[name].values.tolist(), bags)) for name in keys])
    if len(begun[1]) > len(match[1]) and (begun[0] in patients or 2 * len(begun[1]) > len(bags)):
        return begun[0], begun[1] | match[1], True
    if match[1]:
        return *match, False
    given = table[(own + others + list(table.columns))[0]].values
    raise DataError(
        f"{table.name} has no row for {counted(len(bags), 'bag')}: {listed(bags)}. Its ids are "
        f"{listed(given, 3)}. Correct the ids, or give their column the role 'bag'.",
        Remedy("columns", {f"Ids are in {name}": {name: "bag"} for name in filled[:8]}),
    )


def _through(column: Column, values: Texts) -> dict[str, int]:
    codes = {whole_number(text).casefold(): code for code, text in enumerate(column.values) if text}
    codes |= {text: code for code, text in enumerate(column.values) if text}
    found = {
        bag: codes.get(text, codes.get(whole_number(text).casefold()))
        for bag, text in values.items()
    }
    return {bag: code for bag, code in found.items() if code is not None}


def _listed_parts(table: Table) -> Table | None:
    """Stack a table that has columns for each part, so that it has a row for each bag.

    CLAM and TransMIL list ids under train, val and test, perhaps beside train_label and so on.
    CLAM also ticks a part beside each id.
    """
    named = {part: [name for name in table.columns if part_within(name) == part] for part in PARTS}
    named = {part: names for part, names in named.items() if names}
    rest = {name: column for name, column in table.columns.items() if not part_within(name)}
    if len(named) < 2:
        return None
    if rest and all(table[name].binary for names in named.values() for name in names):
        parts = np.full(len(table.rows), "", dtype=object)
        for part, names in named.items():
            parts[table[names[0]].flags() == 1] = part
        return Table(table.name, rest | {"split": Column.of(parts)}, table.rows)
    if not all(map(is_id, rest)) and not all(any(map(part_named, own)) for own in named.values()):
        return None
    rows: dict[str, dict[str, str]] = {}  # of an id in two parts, the later part's stays
    for part, names in named.items():
        cells = {"bag" if part_named(n) else without_part(n): table[n].texts for n in names}
        ids = cells[min(cells, key=lambda name: key(name) in NAMES["label"])]
        for row in np.flatnonzero(ids != ""):
            own = {name: whole_number(texts[row]) for name, texts in cells.items()}
            rows[whole_number(ids[row])] = own | {"split": part}
    titles = dict.fromkeys(name for row in rows.values() for name in row)
    columns = {name: Column.of(row.get(name, "") for row in rows.values()) for name in titles}
    return Table(table.name, columns, np.arange(len(rows)) + 2) if rows else None
