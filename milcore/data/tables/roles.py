"""Decide what each column of a table is for. `labels.layout` finds the group and the split."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from milcore.data.features import is_numbered
from milcore.data.formats.assemble import split_by
from milcore.data.labels.names import (
    FEW,
    LABEL_PREFIX,
    NAMES,
    UNITS,
    WEAK_BAG_NAMES,
    columns_named,
    is_id,
    is_split,
    name_key,
    part_within,
)
from milcore.data.tables.table import Column, Table
from milcore.data.wording import listed
from milcore.errors import Question, Remedy

ROW = "{row}"  # the bag of a table with one document in each row
_MEASURES = ("x", "y", "time", "text")
_OTHER_IDS = [name for role, names in NAMES.items() if role not in _MEASURES for name in names]
_OFFERED = 20  # columns that a question lists; more would not be read
# Layouts of tables without a header, as position to role, in order of preference.
_LAYOUTS = (
    {0: "group", 1: "bag", 2: "label"},
    {0: "bag", 1: "group", 2: "label"},
    {0: "label", 1: "bag"},  # the CSV files of the `mil` package
    {0: "bag", 1: "label", 2: "instance"},
    {0: "bag", 1: "label"},
    {0: "instance", 1: "bag", 2: "label"},  # MILL
    {0: "instance", 1: "label", 2: "bag"},  # the first layout behind a row index
    {0: "bag", 1: "instance", -1: "label"},  # UCI
    {0: "bag", 1: "instance", 2: "label"},
    {0: "bag", -1: "label"},
    {-2: "bag", -1: "label"},
    {0: "instance", 1: "bag", 2: "instance label"},  # MILL, with labelled instances
    {0: "instance label", 1: "bag"},
    {0: "bag", 1: "instance"},
    {0: "instance", 1: "bag"},
    {0: "bag"},
)
_LEAST_TILE = 8  # pixels along a tile's side; finer steps may be measurements. A judgement
_SAMPLED_BAGS = 200  # read to tell positions from measurements. A judgement


class _Roles(dict[str, str]):
    """The roles that a table's columns have been given so far."""

    def __init__(self, table: Table, stated: Mapping[str, str]) -> None:
        super().__init__(stated)
        self.table = table

    @property
    def free(self) -> list[str]:
        return [name for name in self.table.columns if name not in self]

    def having(self, *roles: str) -> list[str]:
        return [name for name, role in self.items() if role in roles]

    def named(self, wanted: list[str]) -> list[str]:
        """List the free columns that have one of these names and are not empty, best first."""
        return [name for name in columns_named(self.free, wanted) if not self.table[name].empty]

    def assign(self, role: str, candidates: Sequence[str]) -> None:
        """Give a role to the first candidate, unless some column has it."""
        if candidates and not self.having(role):
            self.setdefault(candidates[0], role)


def assign_roles(
    table: Table, columns: Mapping[str, str], feature_names: Sequence[str] | None = None
) -> dict[str, str]:
    """Give every column a role, in the file's order. What was assumed goes to the table's notes.

    `columns` are the user's roles, and may name columns of other tables. `feature_names`, from a
    recipe, decides which columns are features.
    """
    roles = _Roles(table, _stated_roles(table, dict(columns), feature_names))
    fixed = feature_names is not None and roles.having("feature", "text")
    roles.update({name: "ignore" for name in roles.free if _is_split(table, name)})
    _assign_label_and_bag(table, roles)
    if not roles.having("bag"):
        raise _ask_for_bag(table, roles, [name for name in columns if columns[name] == "bag"])
    bag = table.combined(roles.having("bag"))
    _assign_within_bags(table, roles, bag)
    reasons = {
        name: "not among the features asked for" if fixed else _why_no_feature(table, name, bag)
        for name in roles.free
    }
    numbers = [name for name, reason in reasons.items() if not reason]
    if roles.having("text") and all(
        table[n].discrete and table[n].constant_in(bag) for n in numbers
    ):
        reasons |= dict.fromkeys(numbers, "facts about whole documents")
    roles.update({name: "ignore" if reason else "feature" for name, reason in reasons.items()})
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = [name for name in reasons if reasons[name] == reason]
        table.notes.append(f"Not features ({reason}): {listed(names)}.")
    return {name: roles[name] for name in table.columns}


def _stated_roles(
    table: Table, columns: dict[str, str], features: Sequence[str] | None
) -> dict[str, str]:
    """Return the roles that the user or a recipe gave, under the table's own spellings."""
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


def _assign_label_and_bag(table: Table, roles: _Roles) -> None:
    """Find the label, the text and the bag: by their names or, without a header, their places."""
    roles.assign("label", roles.named(NAMES["label"]))
    roles.assign("text", [name for name in roles.named(NAMES["text"]) if not table[name].numeric])
    unmeasured = all(table[name].binary or _why_no_feature(table, name) for name in roles.free)
    if unmeasured and not roles.having("feature"):
        roles.assign("text", table.prose(roles.free))
    label, text = (next(iter(roles.having(role)), None) for role in ("label", "text"))
    if not roles.having("bag") and not (text and table[text].has_paragraphs):
        roles.assign("bag", _choose_bag(table, roles.free, label, text is not None))
    if text and not roles.having("bag"):  # each row is a document
        ids = [
            name for name in roles.free if is_id(name) and not name_key(name).startswith("unnamed")
        ]
        ids = [
            n for n in roles.named(WEAK_BAG_NAMES) + ids if len(table[n].values) == len(table.rows)
        ]
        if not (ids := roles.named(NAMES["bag"]) + ids):
            table.columns[ROW] = Column.of(map(str, table.rows))
        roles.assign("bag", [*ids, ROW])
    numbered = all(name.isdecimal() or name == "unnamed 1" for name in table.columns)  # by pandas
    if (numbered or not table.header) and ROW not in roles:
        roles.update(_by_layout(table, roles))


def _assign_within_bags(table: Table, roles: _Roles, bag: Column) -> None:
    """Find each instance's name, label, time and place, by a usual name and fitting values."""
    for role in ("instance", "instance label"):
        roles.assign(role, [name for name in roles.named(NAMES[role]) if _holds_ids(table[name])])
    weak = [name for name in roles.named(WEAK_BAG_NAMES) if table[name].discrete]
    roles.assign(
        "instance", [n for n in weak if not (roles.having("text") and table[n].constant_in(bag))]
    )

    def leaves_features(*names: str) -> bool:
        rest = (n not in names and not _why_no_feature(table, n, bag) for n in roles.free)
        return bool(roles.having("feature", "text")) or any(rest)

    times = [
        n for n in roles.named(NAMES["time"]) if table[n].numeric or table[n].seconds is not None
    ]
    roles.assign("time", [n for n in times if leaves_features(n) and not table[n].constant_in(bag)])
    x, y = roles.named(NAMES["x"])[:1], roles.named(NAMES["y"])[:1]
    if not (x and y and leaves_features(*x, *y)) or roles.named(["z"]):
        return
    if not roles.having("label") and table[y[0]].discrete and table[y[0]].constant_in(bag):
        return  # y may be the label
    stated = roles.having("x", "y") or (name_key(x[0]) != "x" and table[x[0]].numeric)
    if stated or _are_positions(table[x[0]], table[y[0]], bag):
        roles.assign("x", x)
        roles.assign("y", y)


def _holds_ids(column: Column) -> bool:
    """Tell whether the column holds ids, of which some may be numbers and some not."""
    return column.discrete or (column.floats is None and not column.share(r"^\d*[.,]\d+$"))


def _is_split(table: Table, name: str) -> bool:
    column = table[name]
    few = not column.numeric or bool(part_within(name) and column.binary)
    return few and len(column.values) < 8 and is_split(name, column.values.tolist())


def _why_no_feature(table: Table, name: str, bag: Column | None = None) -> str | None:
    """Say why a column is no feature, if it is not. Its name decides, never its values alone."""
    column = table[name]
    if table.uncomputed(name):
        return None  # so that it is refused, and not lost
    if column.empty:
        return "empty"
    if not column.numeric:
        return "text"
    named_so = is_id(name) or name_key(name) in _OTHER_IDS or bool(LABEL_PREFIX.fullmatch(name))
    if bag and name_key(name) in UNITS:  # unless it counts the animals in a picture
        named_so = named_so or (len(column.values) > FEW and column.constant_in(bag))
    return "named as an index, id or label" if named_so and _holds_ids(column) else None


def _choose_bag(table: Table, free: Sequence[str], label: str | None, sentences: bool) -> list[str]:
    """Take a usual name whose values fit, or the only id that does. If several fit, ask.

    Returns that column, or none. In a table of `sentences`, any column of text may be the id.
    """
    usual = columns_named(free, NAMES["bag"])
    if usual and name_key(usual[0]).startswith("bag"):
        return usual[:1]
    groups = sorted(columns_named(free, NAMES["group"]), key=lambda name: -len(table[name].values))
    named = columns_named(free, WEAK_BAG_NAMES) + groups
    others = [name for name in free if is_id(name) or (sentences and not table[name].numeric)]
    ids = [name for name in dict.fromkeys(usual + named + others) if _repeats(table[name])]
    fitting = [name for name in ids if label is None or table[label].constant_in(table[name])]
    likely = usual or [name for name in named if name in fitting] or fitting
    likely = likely or ([] if sentences else ids)
    if not likely:
        return []
    first = likely[0]
    rivals = [name for name in ids if name != first and _competes(table, name, first, label)]
    if first not in usual + named:
        rivals = list(dict.fromkeys(likely[1:] + rivals))
    if not rivals:
        return [first]
    readings = [[name] for name in (*rivals, first)] + [
        [name for name in table.columns if name in (rival, first)] for rival in rivals
    ]
    readings.sort(key=lambda names: _implausibility(table, table.combined(names), label))
    raise _bag_question(f"In {table.name}, the bags could be", readings)


def _ask_for_bag(table: Table, roles: _Roles, absent: Sequence[str]) -> Question:
    """Offer the columns of text or whole numbers, and the pairs of them that have one label."""
    label = next(iter(roles.having("label")), None)
    names = [n for n in roles.free if not table[n].empty and table[n].discrete][:_OFFERED]
    readings = [[name] for name in sorted(names, key=lambda name: table[name].numeric)]
    if label:
        mixed = [name for name in names[:5] if not table[label].constant_in(table[name])]
        readings += [[a, b] for a, b in combinations(mixed, 2) if _competes(table, a, b, label)]
    readings.sort(key=lambda names: _implausibility(table, table.combined(names), label))
    opening = (
        f"{table.name} has no column {f'named {listed(absent)}' if absent else 'of bag ids'}: its "
        f"columns are {listed(table.columns, 10)}{'' if table.header else ', with no header'}. A "
        "table needs a header with bag, label and the features, and one row per instance."
    )
    if any(table[name].share("_") == 1 and not _repeats(table[name]) for name in names):
        opening += " If each row's id begins with its bag's, give pattern=\"{bag}_*\"."
    if not names:
        return Question(opening, Remedy("columns"))
    return _bag_question(f"{opening} The bags could be", readings)


def check_files_are_bags(table: Table, file: str) -> None:
    """Ask, if stacked tables of one bag each also have ids that could name several bags in each."""
    files = table[file]
    few = len(files.values) <= FEW
    named = columns_named(table.columns, NAMES["bag"] + NAMES["group"])
    for name in (*named, *filter(is_id, table.columns)):
        several = not table[name].constant_in(files) and _repeats(table.combined([file, name]))
        if several and ((nested := files.constant_in(table[name])) or few):
            finer = [name] if nested else [file, name]
            readings = [finer, [file]] if few else [[file], finer]
            raise _bag_question(f"In {table.name}, the bags could be", readings)


def _bag_question(opening: str, readings: list[list[str]]) -> Question:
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
    if name_key(rival) in NAMES["group"]:  # no bag belongs to several people
        return True
    return _implausibility(table, table[rival], None) < _implausibility(table, table[bag], None)


def _implausibility(table: Table, bags: Column, label: str | None) -> tuple[bool, ...]:
    """List what speaks against these bags, gravest first, as a key to sort readings by."""
    count = len(bags.values)
    described = any(
        column.discrete and 1 < len(column.values) < count and column.constant_in(bags)
        for column in table.columns.values()
    )
    return (
        count <= FEW < len(table.rows) / count,  # a few large sets, as categories are
        count == len(table.rows),  # one instance each
        label is not None and not table[label].constant_in(bags),  # several labels in a bag
        not described,  # no other column describes whole bags
        bool((np.diff(bags.codes) < 0).any()),  # a bag's rows are scattered
    )


def _by_layout(table: Table, chosen: dict[str, str]) -> dict[str, str]:
    """Return the roles of the first of `_LAYOUTS` that fits the values and the `chosen` roles."""
    names = list(table.columns)
    fitting = []
    for layout in _LAYOUTS:
        if len(layout) >= len(names):
            continue
        roles = {names[position]: role for position, role in layout.items()}
        roles = {
            name: role
            for name, role in roles.items()
            if chosen.get(name, role) == role and (name in chosen or role not in chosen.values())
        }
        columns = {role: table[name] for name, role in (chosen | roles).items()}
        if "bag" in columns and all(_fits(table[n], r, columns["bag"]) for n, r in roles.items()):
            one_class = "label" in columns and len(columns["label"].values) == 1
            fitting.append((one_class or "label" not in columns, roles))
    # A constant column passes for a label, so a layout with two classes or more comes first.
    return min(fitting, key=lambda fit: fit[0])[1] if fitting else {}


def _fits(column: Column, role: str, bags: Column) -> bool:
    """Tell whether an unnamed column's values suit a role."""
    rows = len(bags.cells)
    if not column.discrete:
        return False
    if role == "bag":
        return len(bags.values) < rows
    if role == "group":
        named = not column.numeric and column.share(r"\d") == 1
        return named and FEW < len(column.values) < len(bags.values) and column.constant_in(bags)
    if role == "label":
        return len(column.values) < max(3, len(bags.values)) and column.constant_in(bags)
    if role == "instance label":
        runs = np.count_nonzero(np.diff(bags.codes)) + 1
        return column.binary and len(column.values) == 2 and runs == len(bags.values) > 2
    if not column.numeric:
        return not column.constant_in(bags)
    count = len(column.values)  # of instances' numbers, in the whole table or within each bag
    counts_up = any(set(column.values) == set(map(str, range(k, count + k))) for k in (0, 1))
    return (
        counts_up
        and count in (rows, np.bincount(bags.codes).max())
        and column.pairs_with(bags) == rows
    )


def _are_positions(across: Column, down: Column, bag: Column) -> bool:
    """Tell tiles from measurements: each has its own place, in rows and columns or wide steps."""
    if across.floats is None or down.floats is None:
        return False
    points = np.column_stack([across.floats, down.floats])
    bags = split_by(bag.codes, points)[:_SAMPLED_BAGS]
    count = sum(map(len, bags))
    places, xs, ys = (sum(len(np.unique(b[:, j], axis=0)) for b in bags) for j in ([0, 1], 0, 1))
    offsets = np.concatenate([own - own.min(axis=0) for own in bags])
    wide = (offsets % 1 == 0).all() and np.gcd.reduce(offsets.astype(int), None) >= _LEAST_TILE
    return places >= 0.99 * count and bool(wide or max(xs, ys) <= count / 2)
