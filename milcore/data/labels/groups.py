"""Which column is the group: the bags that must stay on one side of every split."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from milcore.data.labels.classes import Texts, are_numbers, without_missing
from milcore.data.labels.columns import FOLDER, Columns
from milcore.data.labels.ids import whole_number
from milcore.data.labels.names import FEW, NAMES, UNITS, is_id, key, matching
from milcore.data.wording import listed
from milcore.errors import DataError, Remedy

_FEWEST_SETS = 6  # five folds need more groups than that
_MANY_SETS = 30  # more than the sites, stages or scanners of a study
_FILLED = 0.8  # the share of the bags that a column must cover to be taken unasked


def choose_group(
    columns: Columns, free: Collection[str], bags: Collection[str], labels: Texts
) -> str | None:
    """Among the `free` columns: a usual name, a convention, or text that makes many small sets."""
    texts = {name: columns.filled(name) for name in free}
    named = [
        name
        for name in matching(texts, NAMES["group"])
        if not is_category(name, texts[name]) or _are_numbered(texts[name].values())
    ]
    fitting = [
        name
        for name, own in texts.items()
        if name not in columns.clashes and len(own) >= _FILLED * len(bags)
        if _gathers(name, own, labels) and not _confines_classes(own, labels)
        if _names_units(name) or not _is_stratum(own, labels, texts.values())
    ]
    fitting.sort(key=lambda name: (not _follows(labels, texts[name]), not _names_units(name)))
    usual = [name for name in named if FEW < _count(texts[name]) < len(texts[name])]
    usual += [
        name
        for sheet in sorted(dict.fromkeys(columns.homes.values()), key=lambda sheet: -sheet.rank)
        for name in sheet.groups
        if name in texts and 1 < _count(texts[name]) < len(texts[name])
        if name in fitting or (name != FOLDER and not _confines_classes(texts[name], labels))
    ]
    if not usual and not fitting:
        return named[0] if named else None
    first = (usual + fitting)[0]
    # Take what holds whole groups: a subject its cases, or a litter of one class its mice.
    outer = [
        name
        for name in fitting
        if _follows(texts[name], texts[first])
        if name in named or (_follows(labels, texts[name]) and (_names_units(name) or not usual))
    ]
    return min([first, *outer], key=lambda name: _count(texts[name]))


def names_begin_alike(bags: Collection[str], labels: Texts) -> bool:
    """Tell whether what precedes the first underscore of the bags' names could be their group."""
    names = {bag: bag.rpartition("/")[2] for bag in bags}
    starts = {bag: name.partition("_")[0] for bag, name in names.items() if "_" in name}
    repeated = len(starts) == len(names) and _count(starts) <= len(names) / 2
    return repeated and _gathers(FOLDER, starts, labels) and not _confines_classes(starts, labels)


def groups_in(columns: Columns, name: str, needed: Collection[str]) -> Texts:
    """Read a column as groups, in which P3 and p3, or 3 and 3.0, are one."""
    groups = without_missing(columns[name], lists=False)
    if blank := [bag for bag in columns[name] if bag in needed and bag not in groups]:
        raise DataError(
            f"{columns.homes[name].name}, column {name}: bag {listed(blank)} has no group. Fill it "
            "in, or give the column the role 'ignore'.",
            Remedy("columns", {f"Ignore {name}": {name: "ignore"}}),
        )
    first: dict[str, str] = {}
    return {bag: first.setdefault(whole_number(t.casefold()), t) for bag, t in groups.items()}


def is_category(name: str, texts: Texts) -> bool:
    """Tell whether a column such as Group or subtype_id has a few large sets, as arms are."""
    about_people = key(name) in NAMES["group"] and not key(name).startswith("group")
    return not about_people and _count(texts) <= min(FEW, len(texts) / 3)


def are_ids(texts: Texts) -> bool:
    """Tell whether the texts are many names such as m1 and m2, which are no classes."""
    values = set(texts.values())
    return not are_numbers(values) and _are_numbered(values) and _gathers("", texts, {})


def _gathers(name: str, texts: Texts, labels: Texts) -> bool:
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
    homes = defaultdict(list)
    for bag in labels.keys() & groups.keys():
        for label in filter(None, labels[bag].split(";")):
            homes[label].append(groups[bag])
    confined = [len(set(own)) == 1 for own in homes.values() if len(own) > 1]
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
    return is_id(name) or key(name) in UNITS + NAMES["group"] + NAMES["bag"]


def _are_numbered(names: Collection[str]) -> bool:
    return all(any(map(str.isdigit, name)) for name in names)


def _count(texts: Texts) -> int:
    return len(set(texts.values()))
