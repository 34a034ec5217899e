"""Which split the data has: from a table, the files themselves, or their folders."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from milcore.data.labels.bag_tables import BagTable, Rank
from milcore.data.labels.classes import Texts, without_missing
from milcore.data.labels.folders import SPLIT_FOLDER
from milcore.data.labels.names import NAMES, matching
from milcore.data.labels.splits import folds_of, is_split, part_within
from milcore.data.wording import listed
from milcore.errors import DataError

_FRACTION = re.compile(r"-?\d*\.0*[1-9]")


class GivenSplit(NamedTuple):
    """The fold or part of each bag that is used, the column that gave them, and notes."""

    folds: Texts
    column: str | None = None
    notes: Sequence[str] = ()


def choose_split(
    bags: Sequence[str], tables: Sequence[BagTable], roles: Mapping[str, str]
) -> GivenSplit:
    """Take the user's column, or else the first split into parts, or else numbered folds."""
    columns = {table: names for table in tables if (names := _split_columns(table, roles))}
    lists = {table: part for table in tables if (part := _part_listed(table))}
    lists = {t: part for t, part in lists.items() if t not in columns or part_within(part)}
    found = [([table], _read(table, names[0]), names) for table, names in columns.items()]
    if len(set(lists.values())) > 1 or set(lists.values()) & {"val", "test"}:
        found.append((*_first_round(lists), []))

    def precedence(files: list[BagTable], folds: Texts, names: list[str]) -> tuple[int, ...]:
        stated = any(roles.get(name) == "fold" for name in names)
        return not stated, not any(map(part_within, set(folds.values()))), files[0].rank

    found = sorted((each for each in found if each[1]), key=lambda each: precedence(*each))
    folds: Texts = {}
    used: list[BagTable] = []
    for files, own, _ in found:  # a later source may add the bags that the first one lacks
        if len(set(folds.values())) < 2 or folds.keys().isdisjoint(own):
            folds = own | folds | {bag: fold for bag, fold in own.items() if fold == "test"}
            used += files
    parts = set(map(part_within, set(folds.values())))
    if folds and (parts <= {"val", "test"} or all(table.rank == Rank.PATHS for table in used)):
        folds = dict.fromkeys(bags, "train") | folds
    if "train" in parts and parts & {"val", "test"}:  # so "external" or "excluded" is neither
        folds = {bag: fold for bag, fold in folds.items() if part_within(fold) or fold.isdecimal()}
    if len(set(folds.values())) < 2 and "" not in parts:
        return GivenSplit({})
    column, *others = found[0][2] or [""]
    notes = [f"The split comes from {listed(t.name for t in used)}{column and f' ({column})'}."]
    if parts & {"val", "test"}:
        notes.append("The data has its own split, and its test bags are never trained on.")
    if spare := [t.name for t in lists | columns if t not in used and t.rank < Rank.DATA]:
        notes.append(f"To use the split in {listed(spare, 3)}, give that file as a label table.")
    if others:
        notes.append(f"To use the split in {listed(others, 3)}, give that column the role 'fold'.")
    return GivenSplit(folds, column or None, notes)


def _part_listed(table: BagTable) -> str:
    """Return the part or fold that a name such as test.csv or fold_3.txt gives to all its rows."""
    fold = re.search(r"(?i)fold[\W_]?(\d+)[^/]*$", table.name)
    return table.part or (fold[1] if fold and not table.listing else "")


def _first_round(lists: dict[BagTable, str]) -> tuple[list[BagTable], Texts]:
    """Join the files of a split. If they overlap they are rounds, and each part's first counts."""
    rows = [bag for table in lists for bag in table.rows]
    if len(set(rows)) < len(rows) or set(lists.values()) <= {"val", "test"}:
        lists = {table: part for part, table in {lists[t]: t for t in reversed(lists)}.items()}
        lists = {table: part for table, part in lists.items() if part_within(part)}
    files = sorted(lists, key=lambda table: (lists[table] != "train", lists[table] == "test"))
    return files, {bag: lists[table] for table in files for bag in table.rows}


def _split_columns(table: BagTable, roles: Mapping[str, str]) -> list[str]:
    """List the user's column, then those of parts, then those named as folds."""
    free = {name: texts for name, texts in table.columns.items() if name not in roles}
    names = [name for name in table.columns if roles.get(name) == "fold"]
    if table.rank == Rank.PATHS:
        return names + [name for name in free if name == SPLIT_FOLDER]
    names += [name for name, texts in free.items() if is_split(name, texts.values())]
    numbered = matching(free, NAMES["fold"])  # but a fold change has fractions
    names += [n for n in numbered if not any(map(_FRACTION.match, free[n].values()))]
    return list(dict.fromkeys(names))


def _read(table: BagTable, name: str) -> Texts:
    if name in table.clashes:
        raise DataError(f"{table.clashes[name]} A bag belongs to one fold.")
    texts = without_missing(table.columns[name])
    return dict(zip(texts, map(str, folds_of(name, list(texts.values()))), strict=True))
