"""The roles of unnamed columns, from the layouts in use in the field."""

import numpy as np

from milcore.data.labels.names import FEW
from milcore.data.tables.table import Column, Table

# Position to role, in order of preference. Every other column is a feature.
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


def guess_layout(table: Table, chosen: dict[str, str]) -> dict[str, str]:
    """The roles in the first layout that agrees with the values and with the `chosen` roles."""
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
    numbered = len(column.values) in (rows, np.bincount(bags.codes).max())
    return numbered and column.pairs_with(bags) == rows and _counts_up(column)


def _counts_up(column: Column) -> bool:
    count = len(column.values)
    return any(set(column.values) == set(map(str, range(k, count + k))) for k in (0, 1))
