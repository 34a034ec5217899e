"""What a table says about whole bags: their labels, groups and folds."""

import numpy as np

from milcore.data.labels import BagLabels
from milcore.data.sources import Entry
from milcore.data.tables.files import open_table
from milcore.data.tables.names import NAMES, WEAK_BAG_NAMES, class_names_of, is_id, key, matching
from milcore.data.tables.table import Table
from milcore.data.wording import listed
from milcore.errors import DataError

_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")
_ADVICE = {
    "label": "A bag has one label. Write several as a;b in every row or, if these are labels of "
    "instances, name the column instance_label or give it the role 'instance label'.",
    "group": "A bag belongs to one group. Correct it, or give the column another role.",
    "fold": "A bag belongs to one fold. Correct it, or give the column another role.",
}


def read_label_table(entry: Entry) -> BagLabels:
    """A label file: an id, then a label or 0/1 columns, and optionally a group and a fold."""
    table = open_table(entry)
    free = [name for name in table.columns if not table[name].empty]

    def claim(wanted: list[str]) -> list[str]:
        found = matching(free, wanted)[:1]
        free[:] = [name for name in free if name not in found]
        return found

    bag = claim(NAMES["bag"]) or claim(WEAK_BAG_NAMES) or claim(NAMES["group"])
    group, fold, labels = claim(NAMES["group"]), claim(NAMES["fold"]), claim([*NAMES["label"], "y"])
    if not bag:
        bag = [name for name in free if not key(name).startswith("unnamed")][:1] or free[:1]
    rest = [name for name in free if name not in bag and not is_id(name)]
    labels = labels or (rest if len(rest) == 1 else [name for name in rest if table[name].binary])
    if not bag or not labels:
        raise DataError(
            f"{table.name} has the columns {listed(table.columns, 10)}. A label table needs a "
            "column of bag ids, named for example bag, image or slide_id, and either a column "
            "named label or one 0/1 column per class."
        )
    roles = {"bag": bag, "label": labels, "group": group, "fold": fold}
    taken = "; ".join(f"{role} = {listed(names)}" for role, names in roles.items() if names)
    table.notes.append(f"Columns of {table.name}: {taken}.")
    return bag_labels(table, bag[0], labels, next(iter(group), None), next(iter(fold), None))


def bag_labels(
    table: Table, bag: str, labels: list[str], group: str | None, fold: str | None
) -> BagLabels:
    """One row per bag, in the order first met, from a table that may have several for each."""
    ids = table[bag]
    if "" in ids.values:
        raise DataError(
            f"{table.place(np.argmax(ids.texts == ''), bag)}: the bag id is empty. Write it in "
            "every row, or remove the row if it is not data, such as units or totals."
        )
    if key(ids.values[ids.codes[-1]]) in _TOTALS and (ids.codes == ids.codes[-1]).sum() == 1:
        raise DataError(f"{table.place(-1, bag)}: this looks like a row of totals. Remove it.")
    result = BagLabels(table.name, ids.values.tolist(), None, notes=table.notes)
    if len(labels) == 1:
        result.labels = _per_bag(table, bag, labels[0], "label")
    elif labels:
        result.labels = np.column_stack([_flags(table, bag, name) for name in labels])
        result.columns = class_names_of(labels)
    result.groups = _per_bag(table, bag, group, "group") if group else None
    result.folds = _per_bag(table, bag, fold, "fold") if fold else None
    return result


def _per_bag(table: Table, bag: str, name: str, role: str) -> np.ndarray:
    """Each bag's text in a column. It is enough for one of the bag's rows to give it."""
    bags, texts = table[bag], table[name].texts
    given = np.flatnonzero(texts != "")
    having, first = np.unique(bags.codes[given], return_index=True)
    result = np.full(len(bags.values), "", dtype=object)
    result[having] = texts[given[first]]
    for row in given[texts[given] != result[bags.codes[given]]]:
        code = bags.codes[row]
        if _as_set(texts[row]) != _as_set(result[code]):
            raise DataError(
                f"{table.place(row, name)}: bag {bags.values[code]} has the {role} "
                f"{texts[row]!r} here and {result[code]!r} above. {_ADVICE[role]}"
            )
    if role != "label" and (result == "").any():
        row = np.argmax(result[bags.codes] == "")
        raise DataError(
            f"{table.place(row, name)}: bag {bags.texts[row]} has no {role}. Fill it in, or "
            "remove the column."
        )
    return result.astype(str)


def _as_set(label: str) -> set[str]:
    return {part.strip() for part in label.split(";")}


def _flags(table: Table, bag: str, name: str) -> np.ndarray:
    flags = table[name].flags()
    if np.isnan(flags).any():
        row = np.argmax(np.isnan(flags))
        raise DataError(
            f"{table.place(row, name)}: {table[name].texts[row]!r} is neither 0 nor 1. With "
            "several label columns, each says with 0 or 1 whether the bag has that class."
        )
    _per_bag(table, bag, name, "label")
    return flags[np.unique(table[bag].codes, return_index=True)[1]].astype(int)
