"""Which split the data has: from a table, the files themselves, or their folders."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from milcore.data.labels.classes import Texts, is_measurement, without_missing
from milcore.data.labels.columns import SPLIT_FOLDER
from milcore.data.labels.names import NAMES, matching
from milcore.data.labels.sheets import BagTable, Rank
from milcore.data.labels.splits import folds_of, is_split, part_within
from milcore.data.wording import listed
from milcore.errors import DataError


class SplitChoice(NamedTuple):
    """The fold or part of each bag that is used, the column that gave them, and notes."""

    folds: Texts
    column: str | None = None
    notes: Sequence[str] = ()


class _Source(NamedTuple):
    sheet: BagTable
    folds: Texts
    columns: Sequence[str] = ()


def choose_split(
    bags: Sequence[str], sheets: Sequence[BagTable], roles: Mapping[str, str]
) -> SplitChoice:
    """Take the user's column, or else the first split into parts, or else numbered folds."""
    sources = [source for sheet in sheets if (source := _source(sheet, roles)).folds]
    files = [source for source in sources if not source.columns]
    if all(source.sheet.part == "train" for source in files):  # train.csv may label all there is
        sources = [source for source in sources if source.columns]
    sources.sort(
        key=lambda s: (not any(roles.get(n) == "fold" for n in s.columns), _parts(s.folds) <= {""})
    )
    later_rounds = _later_rounds(files)
    folds: Texts = {}
    used: list[_Source] = []
    spare = []
    for source in sources:
        settled = len(set(folds.values())) > 1 and not folds.keys().isdisjoint(source.folds)
        if source.sheet in later_rounds or (settled and source.columns):
            if source.sheet.rank < Rank.DATA and not folds.items() >= source.folds.items():
                spare.append(source.sheet.name)
        elif not (settled and used[0].columns):
            used.append(source)
            held_out = {bag: fold for bag, fold in source.folds.items() if fold == "test"}
            folds = source.folds | folds | held_out
    parts = _parts(folds)
    if folds and (parts <= {"val", "test"} or all(s.sheet.rank == Rank.PATHS for s in used)):
        folds = dict.fromkeys(bags, "train") | folds
    if "train" in parts and parts & {"val", "test"}:  # so "external" or "excluded" is neither
        folds = {bag: fold for bag, fold in folds.items() if part_within(fold) or fold.isdecimal()}
    if len(set(folds.values())) < 2 and "" not in parts:
        return SplitChoice({})
    column, others = next(iter(used[0].columns), None), used[0].columns[1:]
    where = listed(source.sheet.name for source in used)
    notes = [f"The split comes from {where}{f' ({column})' if column else ''}."]
    if parts & {"val", "test"}:
        notes.append("The data has its own split, and its test bags are never trained on.")
    if spare:
        notes.append(f"To use the split in {listed(spare, 3)}, give that file as a label table.")
    if others:
        notes.append(f"To use the split in {listed(others, 3)}, give that column the role 'fold'.")
    return SplitChoice(folds, column, notes)


def _parts(folds: Texts) -> set[str]:
    return set(map(part_within, set(folds.values())))


def _later_rounds(files: Sequence[_Source]) -> list[BagTable]:
    """Find all but the first file of each part, if the files are rounds and not pieces of one."""
    rows = [bag for source in files for bag in source.folds]
    firsts = {source.sheet.part: source.sheet for source in reversed(files)}
    if len(rows) == len(set(rows)) and "train" in firsts:
        return []
    return [source.sheet for source in files if source.sheet is not firsts[source.sheet.part]]


def _source(sheet: BagTable, roles: Mapping[str, str]) -> _Source:
    """Read the folds in a sheet's column, or else the part that its name gives to all its bags."""
    free = [name for name in sheet.columns if name not in roles]
    names = [name for name in sheet.columns if roles.get(name) == "fold"]
    if sheet.rank == Rank.PATHS:
        names += [name for name in free if name == SPLIT_FOLDER]
    else:
        names += [name for name in free if is_split(name, sheet.columns[name].values())]
    if not names and sheet.part:
        return _Source(sheet, dict.fromkeys(sheet.rows, sheet.part))
    named = matching(free, NAMES["fold"])
    names += [name for name in named if name not in names and not _measures(sheet.columns[name])]
    if not names:
        return _Source(sheet, {})
    if names[0] in sheet.clashes:
        raise DataError(f"{sheet.clashes[names[0]]} A bag belongs to one fold.")
    texts = without_missing(sheet.columns[names[0]])
    folds = map(str, folds_of(names[0], list(texts.values())))
    return _Source(sheet, dict(zip(texts, folds, strict=True)), names)


def _measures(texts: Texts) -> bool:
    return is_measurement(texts) and any("." in text.rstrip("0.") for text in texts.values())
