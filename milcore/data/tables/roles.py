"""Decide what each column of a table is for. `labels.layout` finds the group and the split."""

from collections.abc import Mapping, Sequence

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
from milcore.data.tables.bags import ask_for_bag, choose_bag
from milcore.data.tables.headerless import guess_layout
from milcore.data.tables.positions import are_positions
from milcore.data.tables.table import Column, Table
from milcore.data.wording import listed

ROW = "{row}"  # the bag of a table with one document in each row
_MEASURES = ("x", "y", "time", "text")
_OTHER_IDS = [name for role, names in NAMES.items() if role not in _MEASURES for name in names]
_SAMPLED_ROWS = 20


def assign_roles(
    table: Table, columns: Mapping[str, str], feature_names: Sequence[str] | None = None
) -> dict[str, str]:
    """Give every column a role, in the file's order. What was assumed goes to the table's notes.

    `columns` are the user's roles, and may name columns of other tables. `feature_names`, from a
    recipe, settles which columns are features.
    """
    roles = _chosen(table, dict(columns), feature_names)
    settled = feature_names is not None and bool({"feature", "text"} & set(roles.values()))
    roles |= {name: "ignore" for name in _free(table, roles) if _is_split(table, name)}
    if table.header:
        _by_name(table, roles)
    else:
        roles |= guess_layout(table, roles)
    if not (bags := _having(roles, "bag")):
        raise ask_for_bag(table, _free(table, roles), _having(columns, "bag"))
    bag = table.combined(bags)
    reasons = {
        name: "not among the features asked for" if settled else _unfit(table, name, bag)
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

    def claim(role: str, candidates: Sequence[str | None]) -> None:
        if role not in roles.values():
            roles.update({name: role for name in candidates[:1] if name and name not in roles})

    def named(wanted: list[str]) -> list[str]:
        return [name for name in matching(_free(table, roles), wanted) if not table[name].empty]

    claim("label", named(NAMES["label"]))
    claim("text", [name for name in named(NAMES["text"]) if not table[name].numeric])
    label, text = (next(iter(_having(roles, role)), None) for role in ("label", "text"))
    if "bag" not in roles.values():
        documents = text is not None and _holds_documents(table[text])
        if not documents:
            claim("bag", [choose_bag(table, _free(table, roles), label, text is not None)])
        if text is not None and "bag" not in roles.values():
            ids = [n for n in _free(table, roles) if is_id(n) and not key(n).startswith("unnamed")]
            ids = [
                n for n in named(WEAK_BAG_NAMES) + ids if len(table[n].values) == len(table.rows)
            ]
            claim("bag", named(NAMES["bag"]) + ids)
            if "bag" not in roles.values():
                table.columns[ROW], roles[ROW] = Column.of(map(str, table.rows)), "bag"
    if all(name.isdecimal() or name == "unnamed 1" for name in table.columns):
        roles |= guess_layout(table, roles)  # pandas numbered the columns of a headerless file
    if not (bags := _having(roles, "bag")):
        return
    bag = table.combined(bags)
    for role in ("instance", "instance label"):
        claim(role, [name for name in named(NAMES[role]) if _names(table[name])])
    weak = [name for name in named(WEAK_BAG_NAMES) if table[name].discrete]
    claim("instance", [name for name in weak if text is None or not table[name].constant_in(bag)])

    def leaves_features(*names: str) -> bool:
        rest = (n for n in _free(table, roles) if n not in names and not _unfit(table, n, bag))
        return bool({"feature", "text"} & set(roles.values())) or any(rest)

    times = [n for n in named(NAMES["time"]) if table[n].numeric or table[n].seconds is not None]
    claim("time", [n for n in times if leaves_features(n) and not table[n].constant_in(bag)])
    x, y = named(NAMES["x"])[:1], named(NAMES["y"])[:1]
    if not (x and y and leaves_features(*x, *y)) or named(["z"]):
        return
    if label is None and table[y[0]].discrete and table[y[0]].constant_in(bag):
        return
    if {"x", "y"} & set(roles.values()) or are_positions(table, x[0], y[0], bag):
        claim("x", x)
        claim("y", y)


def _holds_documents(column: Column) -> bool:
    """Tell whether most rows have several sentences."""
    from milcore.data.text import split_sentences

    texts = column.text[:: 1 + len(column.cells) // _SAMPLED_ROWS].to_pylist()
    return 2 * sum(len(split_sentences(text)) > 1 for text in texts) > len(texts)


def _names(column: Column) -> bool:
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


def _unfit(table: Table, name: str, bag: Column) -> str | None:
    """Say why a column is no feature, if it is not. Its name decides, never its values alone."""
    column = table[name]
    if table.uncomputed(name):
        return None  # so that it is refused, and not lost
    if column.empty:
        return "empty"
    if not column.numeric:
        return "text"
    named_so = is_id(name) or key(name) in _OTHER_IDS or has_label_prefix(name)
    if key(name) in UNITS:  # unless it counts the animals in a picture
        named_so = named_so or (len(column.values) > FEW and column.constant_in(bag))
    return (
        "named as an index, id or label" if table.header and named_so and _names(column) else None
    )
