"""All that is said about the bags, as named columns: by tables, by the data and by its paths."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import PurePosixPath

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile, list_files
from milcore.data.labels.classes import BagLabels, Texts, without_missing
from milcore.data.labels.ids import match_beginnings, match_ids, match_through, whole_number
from milcore.data.labels.names import (
    NAMES,
    PARTS,
    WEAK_BAG_NAMES,
    columns_named,
    is_conventional_name,
    is_id,
    name_key,
    part_named,
    part_of_file,
    part_within,
    without_part,
)
from milcore.data.labels.paths import FOLDER, SUBFOLDER, folder_columns, match_all
from milcore.data.options import Options
from milcore.data.reader import ClaimedFiles
from milcore.data.tables.files import open_table
from milcore.data.tables.table import Column, Table
from milcore.data.wording import counted, listed, natural_order
from milcore.errors import DataError, Remedy

_LABEL_FILE = re.compile(r"label|target|classes", re.IGNORECASE)
PREFIX = "name prefix"
# Conventions by which a bag's name states the patient or the picture that it comes from.
_CONVENTIONS = re.compile(
    r"(TCGA-\w{2}-\w{4})(?![^\W_])"
    r"|(patient_\d+)_node_\d"  # CAMELYON17
    r"|\b(sub-[^\W_]+)_"  # BIDS
    r"|([^/]+)\.rf\.\w{32}",  # Roboflow's augmented copies
    re.IGNORECASE,
)


class Origin(IntEnum):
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
        groups: The columns that group the bags by convention.
        titles: The names of all of a table's columns, with that of its ids first.
        rows: The bags that have a row in a table.
        part: The part of a split that a table's name gives to all its bags.
        listing: Whether a table lists the parts of a split side by side.
        clashes: Why a column cannot be used, if the rows of one bag disagree in it.
        fault: Why a table could not be read or joined.
    """

    name: str
    rank: Origin
    columns: dict[str, Texts] = field(default_factory=dict)
    groups: Sequence[str] = ()
    titles: Sequence[str] = ()
    rows: Sequence[str] = ()
    part: str = ""
    listing: bool = False
    clashes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fault: DataError | None = None

    @property
    def for_labels(self) -> bool:
        """Whether it is a table that was given, or whose name or a column's speaks of labels."""
        named = _LABEL_FILE.search(PurePosixPath(self.name).stem) and self.rank == Origin.BESIDE
        return self.rank == Origin.GIVEN or bool(
            named or columns_named(self.titles, NAMES["label"])
        )


def join_tables(
    beside: Sequence[SourceFile], bags: Mapping[str, str], known: dict[str, Texts], options: Options
) -> list[BagTable]:
    """Join the tables that were given and those `beside` the data to the bags.

    `bags` has each one's path. A table of patients is joined through a column of another table, or
    through one that is already `known`.
    """
    tables, cells = [], {}
    for entry, rank in _table_files(beside, options).items():
        tables.append(table := BagTable(str(entry.path), rank, part=part_of_file(entry.path)))
        try:
            cells[table] = _open(table, entry, list(bags))
        except DataError as error:
            table.fault = error
    # With a table and a folder for each part, the parts may name their bags alike.
    by_part = {
        part: {b: p for b, p in bags.items() if part in map(part_named, b.split("/")[:-1])}
        for part in PARTS * (len({table.part for table in tables} - {""}) > 1)
    }
    order = sorted(cells, key=lambda table: not columns_named(table.titles, NAMES["bag"]))
    for table in order * 2:  # twice, as a table may come before the one that it is joined through
        if not table.rows:
            try:
                _join(table, cells[table], by_part.get(table.part) or bags, known, options)
                table.fault, known = None, table.columns | known
            except DataError as error:
                table.fault = error
    return tables


def _table_files(beside: Sequence[SourceFile], options: Options) -> dict[SourceFile, Origin]:
    """List the given tables and then those beside the data, with splits_2 before splits_10."""
    given = [e for source in options.label_sources for e in list_files(source, options.encoding)]
    given = [entry for entry in given if entry.suffix != ".xml"]  # MIML's, for its reader
    given = [entry for entry in given if entry.suffix in TABLE_SUFFIXES] or given
    names = {(entry.path.name, entry.size) for entry in given}
    found = [e for e in beside if e.suffix in TABLE_SUFFIXES and (e.path.name, e.size) not in names]
    found = [e for e in found if "submission" not in e.path.stem]  # Kaggle's has made-up labels
    found.sort(key=lambda e: natural_order(str(e.path.with_suffix(""))))
    return dict.fromkeys(given, Origin.GIVEN) | dict.fromkeys(found, Origin.BESIDE)


def _open(table: BagTable, entry: SourceFile, bags: list[str]) -> Table:
    """Read a table's cells. A first row that begins with a bag's name is no header."""
    cells = open_table(entry)
    table.titles = list(cells.columns)
    if stacked := _stacked_parts(cells):
        table.listing, table.part = True, ""
        return stacked
    unnamed = cells.header and not any(map(is_conventional_name, cells.columns))
    headless = unnamed and match_ids(table.titles[:1], bags, table.name)
    return open_table(entry, header=False) if headless else cells


def _join(
    table: BagTable,
    cells: Table,
    bags: Mapping[str, str],
    known: Mapping[str, Texts],
    options: Options,
) -> None:
    """Fill `table` with the cells of each bag's row."""
    if len(chosen := options.columns_as("bag")) > 1 and set(chosen) <= cells.columns.keys():
        cells = replace(cells, columns={"{bag}": cells.combined(chosen)} | cells.columns)
        chosen = ["{bag}"]
    column, found, shared = _find_ids(cells, bags, known, chosen)
    ids, others = cells[column], [name for name in cells.columns if name != column]
    table.titles, table.rows = [column, *others], [bag for bag in bags if bag in found]
    if shared:
        table.columns[column], table.groups = {b: ids.values[k] for b, k in found.items()}, [column]
    used = np.isin(ids.codes, list(found.values()))
    for name in (name for name in others if not cells[name].empty):
        texts, clash = cells.texts_by(column, name, name, used)
        table.columns[name] = {bag: texts[found[bag]] for bag in table.rows}
        if clash:
            table.clashes[name] = clash
    table.notes = list(cells.notes)
    if spare := [text for text in dict.fromkeys(ids.texts[~used]) if text]:
        rows = f"{counted(len(spare), 'row')} of {table.name}"
        table.notes.append(f"Ignored {rows} without a bag in the data: {listed(spare)}.")


def _find_ids(
    cells: Table, bags: Mapping[str, str], known: Mapping[str, Texts], chosen: list[str]
) -> tuple[str, dict[str, int], bool]:
    """Return the column of ids, which of its values each bag has, and whether bags share those.

    The ids are the bags' names, values of a `known` column, or beginnings of the bags' paths.
    """
    filled = [name for name in cells.columns if not cells[name].empty]
    chosen = [name for name in chosen if name in filled]
    named = chosen or columns_named(filled, NAMES["bag"])
    patients = [] if chosen else columns_named(filled, NAMES["group"])
    titled = [name for name in filled if not name_key(name).startswith("unnamed")] or filled
    weak = columns_named(filled, WEAK_BAG_NAMES) + list(filter(is_id, titled)) + titled[:1]
    texts = [name for name in filled if not cells[name].numeric and not is_conventional_name(name)]
    # Numbers match by chance, so beside a column that is named for the bags only text counts.
    others = [n for n in weak + patients + texts if not (named and cells[n].numeric) and not chosen]
    ids = {name: cells[name].values.tolist() for name in named + others + patients + weak}

    def best(matches: list[tuple[str, dict[str, int]]]) -> tuple[str, dict[str, int]]:
        return max(matches, key=lambda match: len(match[1]), default=("", {}))

    column, found = best([(n, match_ids(ids[n], list(bags), cells.name)) for n in named])
    links = [
        (name, values)
        for other, values in known.items()
        for name in chosen + patients + weak + (named if other == "{bag}" else [])
        if other == "{bag}"
        or name_key(other) == name_key(name)
        or (name_key(other) in NAMES["group"] and (name in patients or not cells[name].numeric))
    ]
    if not found:
        column, found = best([(name, match_through(ids[name], values)) for name, values in links])
    if found:
        return column, found, False
    column, found = best([(n, match_ids(ids[n], list(bags), cells.name)) for n in others])
    keys = [name for name in named + others if name in named + patients + weak]
    keys = [column] * (column in patients) if found else keys
    name, begun = best([(name, match_beginnings(ids[name], bags)) for name in keys])
    if len(begun) > len(found) and (name in patients or 2 * len(begun) > len(bags)):
        return name, begun | found, True
    if found:
        return column, found, False
    raise DataError(
        f"{cells.name} has no row for {counted(len(bags), 'bag')}: {listed(bags)}. Its ids are "
        f"{listed(next(iter(ids.values()), []), 3)}. Correct the ids, or give their column the "
        "role 'bag'.",
        Remedy("columns", {f"Ids are in {name}": {name: "bag"} for name in filled[:8]}),
    )


def _stacked_parts(cells: Table) -> Table | None:
    """Stack a table that has columns for each part, so that it has a row for each bag.

    CLAM and TransMIL list ids under train, val and test, perhaps beside train_label and so on.
    CLAM also ticks a part beside each id.
    """
    named = {part: [name for name in cells.columns if part_within(name) == part] for part in PARTS}
    named = {part: names for part, names in named.items() if names}
    rest = {name: column for name, column in cells.columns.items() if not part_within(name)}
    if len(named) < 2:
        return None
    if rest and all(cells[name].binary for names in named.values() for name in names):
        parts = np.select([cells[names[0]].flags() == 1 for names in named.values()], [*named], "")
        return Table(cells.name, rest | {"split": Column.of(parts.tolist())}, cells.rows)
    if not all(map(is_id, rest)) and not all(any(map(part_named, own)) for own in named.values()):
        return None
    rows: dict[str, dict[str, str]] = {}  # of an id in two parts, the later part's stays
    for part, names in named.items():
        names.sort(key=lambda name: name_key(without_part(name)) in NAMES["label"])
        texts = {"bag" if part_named(n) else without_part(n): cells[n].texts for n in names}
        ids = max(texts.values(), key=lambda column: len(set(column)))
        for row in np.flatnonzero(ids != ""):
            own = {name: whole_number(column[row]) for name, column in texts.items()}
            rows[whole_number(ids[row])] = own | {"split": part}
    titles = dict.fromkeys(name for row in rows.values() for name in row)
    columns = {name: Column.of(row.get(name, "") for row in rows.values()) for name in titles}
    return Table(cells.name, columns, np.arange(len(rows)) + 2) if rows else None


@dataclass
class Columns:
    """Each column's texts, the table that it is from, and why it cannot be used if it cannot."""

    texts: dict[str, Texts] = field(default_factory=dict)
    tables: dict[str, BagTable] = field(default_factory=dict)
    clashes: dict[str, DataError] = field(default_factory=dict)
    _filled: dict[str, Texts] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: Sequence[BagTable]) -> "Columns":
        """Merge the tables. Those of one rank may share a column's rows, if they agree."""
        columns = cls()
        for table in sorted(tables, key=_precedence):
            for name, texts in table.columns.items():
                first = columns.tables.setdefault(name, table)
                merged = columns.texts.setdefault(name, {})
                shared = [bag for bag, text in texts.items() if text and merged.get(bag)]
                if _precedence(table) > _precedence(first) and (
                    shared or table.rank >= Origin.DATA
                ):
                    continue
                if any(merged[bag] != texts[bag] for bag in shared):
                    columns.clashes[name] = DataError(
                        f"Several tables could hold the column {name}: {first.name}, "
                        f"{table.name}. Keep one, or give it as the label table (labels=).",
                        Remedy("labels"),
                    )
                elif name in table.clashes:
                    columns.clashes[name] = DataError(
                        f"{table.clashes[name]} Correct it. Several labels are written as a;b."
                    )
                merged |= {bag: text for bag, text in texts.items() if not merged.get(bag)}
        return columns

    def __getitem__(self, name: str) -> Texts:
        """Return a column that is to be relied on."""
        if name in self.clashes:
            raise self.clashes[name]
        return self.texts[name]

    def drop_class_folders(self, labels: BagLabels) -> None:
        """Drop the levels of folders that only repeat labels from elsewhere."""
        for name in self.texts.keys() & {FOLDER, SUBFOLDER} - set(labels.columns):
            pairs = {(self.texts[name].get(bag), label) for bag, label in labels.texts.items()}
            if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
                del self.texts[name]

    def filled(self, name: str) -> Texts:
        """Return a column without its blanks, and with one spelling for each value."""
        if name not in self._filled:
            self._filled[name] = without_missing(self.texts[name])
        return self._filled[name]


def _precedence(table: BagTable) -> tuple[bool, bool, Origin]:
    """Put a split's listing after the other tables, as it may repeat the labels as numbers."""
    return table.rank >= Origin.DATA, table.listing, table.rank


def data_table(data: Dataset) -> BagTable:
    """Collect the columns of the data's own files."""
    read = {
        name: dict(zip(data.bag_ids, map(str, values), strict=True))
        for name, values in (("group", data.groups), ("split", data.folds))
        if values is not None
    }
    return BagTable(data.name, Origin.DATA, read | data.metadata | read)


def path_table(data: Dataset, claim: ClaimedFiles, options: Options) -> BagTable:
    """Collect what folders and names say by convention, and the fields of the `pattern`."""
    ids = data.bag_ids
    fields: dict[str, Texts] = {}
    if options.pattern and "{bag}" not in data.recipe.get("columns", {}):  # or a table matched it
        matches = match_all(options.pattern, [claim.path_of(bag) for bag in ids])
        for role in matches[0].groupdict():
            fields[f"{{{role}}}"] = {bag: m[role] for bag, m in zip(ids, matches, strict=True)}
    files = {bag: claim.bags[bag] for bag in ids if bag in claim.bags}
    columns = folder_columns(files, [texts for name, texts in fields.items() if name != "{fold}"])
    prefixes = {bag: m[m.lastindex or 0] for bag in ids if (m := _CONVENTIONS.search(bag))}
    if len(prefixes) > len(ids) / 2 and 1 < len(set(prefixes.values())) < len(prefixes):
        columns[PREFIX] = prefixes
    where = "the paths" if claim.bags else "the ids"
    return BagTable(where, Origin.PATHS, columns | fields, groups=[PREFIX, FOLDER, SUBFOLDER])
