"""Which column is the group: the bags that must stay on one side of every split."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from milcore.data.labels.classes import Texts, are_numbers, without_missing
from milcore.data.labels.columns import Columns
from milcore.data.labels.folders import FOLDER
from milcore.data.labels.ids import whole_number
from milcore.data.labels.names import FEW, NAMES, UNITS, is_id, key, matching
from milcore.data.labels.patterns import compiled
from milcore.data.wording import listed
from milcore.errors import DataError, Question, Remedy

_FEWEST_SETS = 6  # five folds need more groups than that
_MANY_SETS = 30  # more than the sites, stages or scanners of a study
_FILLED = 0.8  # the share of the bags that a column must cover to be taken unasked
_PATTERNS = [f"{f'*{s}' * skipped}{{group}}{s}*" for skipped in range(3) for s in "_- "]
_PART_OF_A_WHOLE = re.compile(
    r"(?i)x[_=]?\d+[_, -]+y|(tile|patch|crop|aug|patient|case|subject|donor|mouse)[_ =-]?\d"
)


def choose_group(
    columns: Columns, free: Collection[str], bags: Collection[str], labels: Texts
) -> str | None:
    """Choose among the `free` columns: a usual name, a convention, or text in many small sets."""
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


def suggest_pattern(bags: Collection[str], labels: Texts) -> str | None:
    """Return a pattern that could group the bags by name. Ask if names speak of tiles or people."""
    names = {bag: bag.rpartition("/")[2] for bag in bags}
    ask = 2 * sum(bool(_PART_OF_A_WHOLE.search(name)) for name in names.values()) > len(names)
    for pattern in _PATTERNS if ask else _PATTERNS[:1]:
        regex = compiled(pattern)
        groups = {b: match["group"] for b, name in names.items() if (match := regex.match(name))}
        repeated = len(groups) == len(names) and 1 < _count(groups) < len(names)
        if not repeated or _confines_classes(groups, labels):
            continue
        if ask:
            raise Question(
                f"The bags' names, such as {min(bags)}, may share a slide or patient. Keep each on "
                f'one side of every split (pattern="{pattern}"), or not (pattern="{{bag}}").',
                Remedy("pattern", {"Group them by name": pattern, "Do not group them": "{bag}"}),
            )
        if _count(groups) <= len(names) / 2 and _makes_small_sets(FOLDER, groups, labels):
            return pattern
    return None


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
    about_people = key(name) in NAMES["group"] and not key(name).startswith("group")
    return not about_people and _count(texts) <= min(FEW, len(texts) / 3)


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
    return is_id(name) or key(name) in UNITS + NAMES["group"] + NAMES["bag"]


def _are_numbered(names: Collection[str]) -> bool:
    return all(any(map(str.isdigit, name)) for name in names)


def _count(texts: Texts) -> int:
    return len(set(texts.values()))
