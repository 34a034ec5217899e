"""How the bags may be divided: the data's own split, and the groups that stay on one side."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from milcore.data.labels.classes import Texts, are_flags, are_numbers, without_missing
from milcore.data.labels.columns import BagTable, Columns, Origin
from milcore.data.labels.ids import whole_number
from milcore.data.labels.names import (
    FEW,
    FOLD_NAME,
    MOST_FOLDS,
    NAMES,
    UNITS,
    columns_named,
    folds_of,
    is_id,
    is_split,
    name_key,
    part_named,
    part_within,
)
from milcore.data.labels.paths import FOLDER, SPLIT_FOLDER, compile_pattern
from milcore.data.wording import listed
from milcore.errors import DataError, Question, Remedy

_FRACTION = re.compile(r"-?\d*\.0*[1-9]")
# These three are judgements. They limit which columns become the group without being named as one.
_FEWEST_SETS = 6  # more than the folds of a five-fold split, or the arms of a trial
_MANY_SETS = 30  # more than the sites, stages or scanners of a study
_FILLED = 0.8  # the share of the bags that must have a value
_FIRST_WORD = ["{group}_*", "{group}-*", "{group} *"]
_LATER_WORD = [f"{f'*{s}' * skipped}{{group}}{s}*" for skipped in (1, 2) for s in "_- "]
_PART_OF_A_WHOLE = re.compile(
    r"(?i)x[_=]?\d+[_, -]+y|(tile|patch|crop|aug|patient|case|subject|donor|mouse)[_ =-]?\d"
    r"|([_ -](0|[1-9]\d{2,5})){2}(\.\w+)?$"  # a position in pixels, which no date looks like
)


def choose_split(
    bags: Sequence[str], tables: Sequence[BagTable], roles: Mapping[str, str]
) -> tuple[Texts, str | None, list[str]]:
    """Return the fold or part of each bag that is used, the column that gave them, and notes.

    The user's column comes first, then the first split into parts, then numbered folds.
    """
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
    if folds and (parts <= {"val", "test"} or all(table.rank == Origin.PATHS for table in used)):
        folds = dict.fromkeys(bags, "train") | folds
    if "train" in parts and parts & {"val", "test"}:  # so "external" or "excluded" is neither
        folds = {bag: fold for bag, fold in folds.items() if part_within(fold) or fold.isdecimal()}
    if len(set(folds.values())) < 2 and "" not in parts:
        return {}, None, []
    column, *others = found[0][2] or [""]
    notes = [f"The split comes from {listed(t.name for t in used)}{column and f' ({column})'}."]
    if parts & {"val", "test"}:
        notes.append("The data has its own split, and its test bags are never trained on.")
    if spare := [t.name for t in lists | columns if t not in used and t.rank < Origin.DATA]:
        notes.append(f"To use the split in {listed(spare, 3)}, give that file as a label table.")
    if others:
        notes.append(f"To use the split in {listed(others, 3)}, give that column the role 'fold'.")
    return folds, column or None, notes


def _part_listed(table: BagTable) -> str:
    """Return the part or fold that a name such as test.csv or fold_3.txt gives to all its rows."""
    fold = FOLD_NAME.search(table.name.rpartition("/")[2])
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
    if table.rank == Origin.PATHS:
        return names + [name for name in free if name == SPLIT_FOLDER]
    names += [name for name, texts in free.items() if is_split(name, texts.values())]
    for name in columns_named(free, NAMES["fold"]):  # a fold change has fractions, and ids differ
        folds = set(free[name].values())
        few = len(folds) <= min(MOST_FOLDS, max(10, len(free[name]) / 2))
        names += [name] if few and not any(map(_FRACTION.match, folds)) else []
    return list(dict.fromkeys(names))


def ask_about_test_column(tables: Sequence[BagTable], roles: Mapping[str, str]) -> None:
    """Ask about a column of two values that says "test", which may also be a result or an arm."""
    for table, name in ((t, name) for t in tables if t.rank != Origin.PATHS for name in t.columns):
        values = set(table.columns[name].values())
        flags = part_named(name) and are_flags(values)
        if name not in roles and len(values) == 2 and (flags or "test" in map(part_named, values)):
            other = "feature" if flags and table.rank == Origin.DATA else "ignore"
            raise Question(
                f"In {table.name}, {name} may mark the bags to hold out. Say that it does "
                f'(columns={{"{name}": "fold"}}), or not (columns={{"{name}": "{other}"}}).',
                Remedy("columns", {"It is the split": {name: "fold"}, "It is not": {name: other}}),
            )


def _read(table: BagTable, name: str) -> Texts:
    if name in table.clashes:
        raise DataError(f"{table.clashes[name]} A bag belongs to one fold.")
    texts = without_missing(table.columns[name])
    return dict(zip(texts, map(str, folds_of(name, list(texts.values()))), strict=True))


def choose_group(
    columns: Columns, free: Collection[str], bags: Collection[str], labels: Texts
) -> str | None:
    """Choose among the `free` columns: a usual name, a convention, or text in many small sets."""
    texts = {name: columns.filled(name) for name in free}
    named = [
        name
        for name in columns_named(texts, NAMES["group"])
        if not is_category(name, texts[name]) or _are_numbered(texts[name].values())
    ]
    fitting = [
        name
        for name, own in texts.items()
        if name not in columns.clashes and len(own) >= _FILLED * len(bags)
        if _makes_small_sets(name, own, labels) and not _confines_classes(own, labels)
        if _names_units(name) or not _is_stratum(own, labels, texts.values())
    ]
    fitting.sort(key=lambda name: (not _follows(labels, texts[name]), not _names_units(name)))
    usual = [name for name in named if FEW < _count(texts[name]) < len(texts[name])]
    usual += [
        name
        for table in sorted(dict.fromkeys(columns.tables.values()), key=lambda table: -table.rank)
        for name in table.groups
        if name in texts and 1 < _count(texts[name]) < len(texts[name])
        if name in fitting or (name != FOLDER and not _confines_classes(texts[name], labels))
    ]
    if not usual and not fitting:
        return named[0] if named else None
    first = (usual + fitting)[0]
    # Prefer a column that contains whole groups: subjects with cases, or litters of one class.
    outer = [
        name
        for name in fitting
        if _follows(texts[name], texts[first])
        if name in named or (_follows(labels, texts[name]) and (_names_units(name) or not usual))
    ]
    return min([first, *outer], key=lambda name: _count(texts[name]))


def ask_about_names(bags: Collection[str], labels: Texts) -> None:
    """Ask whether to group the bags by their names, if a part of those recurs as a patient's would.

    It does if the names speak of tiles or people, or if their beginnings make many small sets.
    """
    names = {bag: bag.rpartition("/")[2] for bag in bags}
    worded = 2 * sum(bool(_PART_OF_A_WHOLE.search(name)) for name in names.values()) > len(names)
    for pattern in _FIRST_WORD + _LATER_WORD if worded else _FIRST_WORD:
        regex = compile_pattern(pattern)
        groups = {b: match["group"] for b, name in names.items() if (match := regex.match(name))}
        repeated = len(groups) == len(names) and 1 < _count(groups) < len(names)
        if not repeated or _confines_classes(groups, labels):
            continue
        if worded or (
            _count(groups) <= len(names) / 2 and _makes_small_sets(FOLDER, groups, labels)
        ):
            raise Question(
                f"The bags' names, such as {min(bags)}, may share a slide or patient. Keep each on "
                f'one side of every split (pattern="{pattern}"), or not (pattern="{{bag}}").',
                Remedy("pattern", {"Group them by name": pattern, "Do not group them": "{bag}"}),
            )


def groups_in(columns: Columns, name: str, needed: Collection[str]) -> Texts:
    """Read a column as groups, in which P3 and p3, or 3 and 3.0, are one."""
    groups = without_missing(columns[name], lists=False)
    if blank := [bag for bag in columns[name] if bag in needed and bag not in groups]:
        raise DataError(
            f"{columns.tables[name].name}, column {name}: bag {listed(blank)} has no group. Fill "
            "it in, or give the column the role 'ignore'.",
            Remedy("columns", {f"Ignore {name}": {name: "ignore"}}),
        )
    first: dict[str, str] = {}
    return {bag: first.setdefault(whole_number(t.casefold()), t) for bag, t in groups.items()}


def is_category(name: str, texts: Texts) -> bool:
    """Tell whether a column such as Group or subtype_id has a few large sets, as arms are."""
    about_people = name_key(name) in NAMES["group"] and not name_key(name).startswith("group")
    return not about_people and _count(texts) <= min(_FEWEST_SETS - 1, len(texts) / 3)


def are_ids(texts: Texts) -> bool:
    """Tell whether the texts are many names such as m1 and m2, which are no classes."""
    values = set(texts.values())
    return not are_numbers(values) and _are_numbered(values) and _makes_small_sets("", texts, {})


def _makes_small_sets(name: str, texts: Texts, labels: Texts) -> bool:
    """Tell whether a column makes many small sets. Plain numbers never do: they may be counts."""
    sizes, bags = Counter(texts.values()), len(texts)
    if not FEW < len(sizes) < bags or max(sizes.values()) > bags / 2:
        return False
    if are_numbers(sizes) and not _names_units(name) and name != FOLDER:
        return False
    like_ids = _names_units(name) or _are_numbered(sizes)
    if len(sizes) > bags / 2:  # other text with a few ties is a remark or a credit
        return like_ids
    if len(sizes) >= max(_FEWEST_SETS, min(bags**0.5, _MANY_SETS)) or bags <= 3 * len(sizes):
        return True
    # A few large sets with one label each are animals if they are numbered, and species if not.
    enough = _names_units(name) or len(sizes) >= _FEWEST_SETS
    return like_ids and enough and bool(labels) and _follows(labels, texts)


def _confines_classes(groups: Texts, labels: Texts) -> bool:
    """Tell whether half of the classes lie in one group each, so that they could not be split."""
    groups_of = defaultdict(list)
    for bag in labels.keys() & groups.keys():
        for label in filter(None, labels[bag].split(";")):
            groups_of[label].append(groups[bag])
    confined = [len(set(own)) == 1 for own in groups_of.values() if len(own) > 1]
    return 0 < len(confined) <= 2 * sum(confined)


def _is_stratum(texts: Texts, labels: Texts, others: Collection[Texts]) -> bool:
    """Tell whether a column is only the label crossed with another column."""
    return _follows(labels, texts) and any(
        _count(other) < _count(texts)
        and _follows(other, texts)
        and _follows(texts, {bag: f"{labels.get(bag)} {other.get(bag)}" for bag in texts})
        for other in others
    )


def _follows(outer: Mapping[str, str], inner: Mapping[str, str]) -> bool:
    """Tell whether bags that agree in `inner` also agree in `outer`."""
    pairs = {(text, outer[bag]) for bag, text in inner.items() if bag in outer}
    return len(pairs) == len(dict(pairs))


def _names_units(name: str) -> bool:
    return is_id(name) or name_key(name) in UNITS + NAMES["group"] + NAMES["bag"]


def _are_numbered(names: Collection[str]) -> bool:
    return all(any(map(str.isdigit, name)) for name in names)


def _count(texts: Texts) -> int:
    return len(set(texts.values()))
