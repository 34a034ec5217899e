"""Decide what each column of a table is for. `labels.layout` finds the group and the split."""

from collections.abc import Mapping, Sequence

import numpy as np

from milcore.data.features import is_numbered
from milcore.data.labels.names import (
    FEW,
    NAMES,
    UNITS,
    WEAK_BAG_NAMES,
    has_label_prefix,
    is_id,
    key,
    matching,
)
from milcore.data.labels.splits import is_split, part_within
from milcore.data.tables.headerless import guess_layout
from milcore.data.tables.positions import are_positions
from milcore.data.tables.table import Column, Table
from milcore.data.wording import listed
from milcore.errors import Question, Remedy

ROW = "{row}"  # the bag of a table with one document in each row
_MEASURES = ("x", "y", "time", "text")
_OTHER_IDS = [name for role, names in NAMES.items() if role not in _MEASURES for name in names]
_OFFERED = 20  # columns that a question lists


def assign_roles(
    table: Table, columns: Mapping[str, str], feature_names: Sequence[str] | None = None
) -> dict[str, str]:
    """Give every column a role, in the file's order. What was assumed goes to the table's notes.

    `columns` are the user's roles, and may name columns of other tables. `feature_names`, from a
    recipe, decides which columns are features.
    """
    roles = _chosen(table, dict(columns), feature_names)
    fixed = feature_names is not None and bool({"feature", "text"} & set(roles.values()))
    roles |= {name: "ignore" for name in _free(table, roles) if _is_split(table, name)}
    if table.header:
        _by_name(table, roles)
    else:
        roles |= guess_layout(table, roles)
    if not (bags := _having(roles, "bag")):
        raise _ask_for_bag(table, _free(table, roles), _having(columns, "bag"))
    bag = table.combined(bags)
    reasons = {
        name: "not among the features asked for" if fixed else _why_no_feature(table, name, bag)
        for name in _free(table, roles)
    }
    numbers = [name for name, reason in reasons.items() if not reason]
    if "text" in roles.values() and all(
        table[name].discrete and table[name].constant_in(bag) for name in numbers
    ):
        reasons |= dict.fromkeys(numbers, "facts about whole documents")
    roles |= {name: "ignore" if reason else "feature" for name, reason in reasons.items()}
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = [name for name in reasons if reasons[name] == reason]
        table.notes.append(f"Not features ({reason}): {listed(names)}.")
    return {name: roles[name] for name in table.columns}


def _chosen(
    table: Table, columns: dict[str, str], features: Sequence[str] | None
) -> dict[str, str]:
    if features is not None and not table.header:
        return _by_position(table, columns, features)
    spelled = {name.casefold(): name for name in table.columns} | {n: n for n in table.columns}
    return {
        found: role
        for name, role in (dict.fromkeys(features or (), "feature") | columns).items()
        if (found := spelled.get(name) or spelled.get(name.casefold()))
    }


def _by_position(table: Table, columns: dict[str, str], features: Sequence[str]) -> dict[str, str]:
    """Apply a recipe's roles to a file without a header, which may lack the label columns."""
    others = {name: role for name, role in columns.items() if role != "feature"}
    names = [f"column {j}" for j in range(1, len(others) + len(features) + 1)]
    numbered = (f"f{j}" for j in range(1, len(names) + 1))  # with those that were left out
    order = [(name if name in others else next(numbered)) for name in names]
    labels = [name for name in order if others.get(name) in ("label", "instance label")]
    copies = [name for name in order if is_numbered([name]) and others.get(name) == "ignore"]
    for lacking in ([], labels, labels + copies):
        roles = [
            "feature" if is_numbered([name]) else others[name]
            for name in order
            if name not in lacking
        ]
        if "bag" in roles and len(roles) == len(table.columns):
            return dict(zip(table.columns, roles, strict=True))
    return {}


def _by_name(table: Table, roles: dict[str, str]) -> None:
    """Give each open role to the first column with a usual name and fitting values."""

    def assign(role: str, candidates: Sequence[str | None]) -> None:
        if role not in roles.values():
            roles.update({name: role for name in candidates[:1] if name and name not in roles})

    def named(wanted: list[str]) -> list[str]:
        return [name for name in matching(_free(table, roles), wanted) if not table[name].empty]

    assign("label", named(NAMES["label"]))
    assign("text", [name for name in named(NAMES["text"]) if not table[name].numeric])
    if all(table[n].binary or _why_no_feature(table, n) for n in _free(table, roles)):
        assign("text", [] if "feature" in roles.values() else table.prose(_free(table, roles)))
    label, text = (next(iter(_having(roles, role)), None) for role in ("label", "text"))
    if "bag" not in roles.values() and not (text and table[text].has_paragraphs):
        assign("bag", [_choose_bag(table, _free(table, roles), label, text is not None)])
    if text and "bag" not in roles.values():  # each row is a document
        ids = [n for n in _free(table, roles) if is_id(n) and not key(n).startswith("unnamed")]
        ids = [n for n in named(WEAK_BAG_NAMES) + ids if len(table[n].values) == len(table.rows)]
        if not (ids := named(NAMES["bag"]) + ids):
            table.columns[ROW] = Column.of(map(str, table.rows))
        assign("bag", [*ids, ROW])
    if all(name.isdecimal() or name == "unnamed 1" for name in table.columns):
        roles |= guess_layout(table, roles)  # pandas numbered the columns of a headerless file
    if not (bags := _having(roles, "bag")):
        return
    bag = table.combined(bags)
    for role in ("instance", "instance label"):
        assign(role, [name for name in named(NAMES[role]) if _holds_ids(table[name])])
    weak = [name for name in named(WEAK_BAG_NAMES) if table[name].discrete]
    assign("instance", [name for name in weak if text is None or not table[name].constant_in(bag)])

    def leaves_features(*names: str) -> bool:
        rest = (
            n for n in _free(table, roles) if n not in names and not _why_no_feature(table, n, bag)
        )
        return bool({"feature", "text"} & set(roles.values())) or any(rest)

    times = [n for n in named(NAMES["time"]) if table[n].numeric or table[n].seconds is not None]
    assign("time", [n for n in times if leaves_features(n) and not table[n].constant_in(bag)])
    x, y = named(NAMES["x"])[:1], named(NAMES["y"])[:1]
    if not (x and y and leaves_features(*x, *y)) or named(["z"]):
        return
    if label is None and table[y[0]].discrete and table[y[0]].constant_in(bag):
        return
    if {"x", "y"} & set(roles.values()) or are_positions(table, x[0], y[0], bag):
        assign("x", x)
        assign("y", y)


def _holds_ids(column: Column) -> bool:
    """Tell whether the column holds ids, of which some may be numbers and some not."""
    return column.discrete or (column.floats is None and not column.share(r"^\d*[.,]\d+$"))


def _is_split(table: Table, name: str) -> bool:
    column = table[name]
    few = not column.numeric or bool(part_within(name) and column.binary)
    return few and len(column.values) < 8 and is_split(name, column.values.tolist())


def _free(table: Table, roles: Mapping[str, str]) -> list[str]:
    return [name for name in table.columns if name not in roles]


def _having(roles: Mapping[str, str], role: str) -> list[str]:
    return [name for name in roles if roles[name] == role]


def _why_no_feature(table: Table, name: str, bag: Column | None = None) -> str | None:
    """Say why a column is no feature, if it is not. Its name decides, never its values alone."""
    column = table[name]
    if table.uncomputed(name):
        return None  # so that it is refused, and not lost
    if column.empty:
        return "empty"
    if not column.numeric:
        return "text"
    named_so = is_id(name) or key(name) in _OTHER_IDS or has_label_prefix(name)
    if bag and key(name) in UNITS:  # unless it counts the animals in a picture
        named_so = named_so or (len(column.values) > FEW and column.constant_in(bag))
    return (
        "named as an index, id or label"
        if table.header and named_so and _holds_ids(column)
        else None
    )


def _choose_bag(
    table: Table, free: Sequence[str], label: str | None, sentences: bool
) -> str | None:
    """Take a usual name whose values fit, or the only id that does. If several fit, ask.

    In a table of `sentences`, any column of text may be that id.
    """
    usual = matching(free, NAMES["bag"])
    if usual and key(usual[0]).startswith("bag"):
        return usual[0]
    groups = sorted(matching(free, NAMES["group"]), key=lambda name: -len(table[name].values))
    named = matching(free, WEAK_BAG_NAMES) + groups
    others = [name for name in free if is_id(name) or (sentences and not table[name].numeric)]
    ids = [name for name in dict.fromkeys(usual + named + others) if _repeats(table[name])]
    fitting = [name for name in ids if label is None or table[label].constant_in(table[name])]
    likely = usual or [name for name in named if name in fitting] or fitting
    likely = likely or ([] if sentences else ids)
    if not likely:
        return None
    first = likely[0]
    rivals = [name for name in ids if name != first and _competes(table, name, first, label)]
    if first not in usual + named:
        rivals = list(dict.fromkeys(likely[1:] + rivals))
    if not rivals:
        return first
    readings = [[name] for name in (*rivals, first)] + [
        [name for name in table.columns if name in (rival, first)] for rival in rivals
    ]
    readings.sort(key=lambda names: _implausibility(table, table.combined(names), label))
    raise bag_question(f"In {table.name}, the bags could be", readings)


def _ask_for_bag(table: Table, free: Sequence[str], absent: Sequence[str]) -> Question:
    """Offer the columns of text or whole numbers, where none is named like an id."""
    names = [name for name in free if not table[name].empty and table[name].discrete][:_OFFERED]
    names.sort(key=lambda name: (table[name].numeric, _implausibility(table, table[name], None)))
    lacking = f"named {listed(absent)}" if absent else "of bag ids"
    opening = (
        f"{table.name} has no column {lacking}: its columns are {listed(table.columns, 10)}"
        f"{'' if table.header else ', with no header'}. A table needs a header with bag, label "
        "and the features, and one row per instance."
    )
    if not names:
        return Question(opening, Remedy("columns"))
    return bag_question(f"{opening} The bags could be", [[name] for name in names])


def bag_question(opening: str, readings: list[list[str]]) -> Question:
    choices = {" and ".join(names): dict.fromkeys(names, "bag") for names in readings}
    example = ", ".join(f'"{name}": "bag"' for name in readings[0])
    return Question(
        f"{opening} named by {'; or '.join(choices)}. Choose, as in columns={{{example}}}.",
        Remedy("columns", {f"The bag ids are in {title}": c for title, c in choices.items()}),
    )


def _repeats(column: Column) -> bool:
    """Tell whether a column gathers rows under ids. A few words are categories, and no ids."""
    if column.empty or (not column.discrete and column.floats is not None):
        return False
    words = len(column.values) <= FEW and not column.share(r"\d")
    return len(column.values) < len(column.cells) and not (words and len(column.cells) > FEW**2)


def _competes(table: Table, rival: str, bag: str, label: str | None) -> bool:
    """Tell whether `rival`, alone or with `bag`, may name the bags instead."""
    if label and not table[label].constant_in(table[bag]):
        both = table.combined([bag, rival])
        if _repeats(both) and table[label].constant_in(both):
            return True
    if table[rival].constant_in(table[bag]) or table[bag].constant_in(table[rival]):
        return False
    if key(rival) in NAMES["group"]:  # no bag belongs to several people
        return True
    return _implausibility(table, table[rival], None) < _implausibility(table, table[bag], None)


def _implausibility(table: Table, bags: Column, label: str | None) -> tuple[bool, ...]:
    """Rank a reading. Bags have several rows, one label, a column about them, and adjacent rows."""
    count = len(bags.values)
    described = any(
        column.discrete and 1 < len(column.values) < count and column.constant_in(bags)
        for column in table.columns.values()
    )
    return (
        count == len(table.rows),
        label is not None and not table[label].constant_in(bags),
        not described,
        bool((np.diff(bags.codes) < 0).any()),
    )
