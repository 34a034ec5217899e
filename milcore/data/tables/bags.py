"""Which columns of a table name the bag."""

from collections.abc import Sequence

import numpy as np

from milcore.data.labels.names import FEW, NAMES, WEAK_BAG_NAMES, is_id, key, matching
from milcore.data.tables.table import Column, Table
from milcore.data.wording import listed
from milcore.errors import Question, Remedy

_OFFERED = 20  # columns that a question lists


def choose_bag(table: Table, free: Sequence[str], label: str | None, sentences: bool) -> str | None:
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
    rivals = [name for name in ids if name != first and _contests(table, name, first, label)]
    if first not in usual + named:
        rivals = list(dict.fromkeys(likely[1:] + rivals))
    if not rivals:
        return first
    readings = [[name] for name in (*rivals, first)] + [
        [name for name in table.columns if name in (rival, first)] for rival in rivals
    ]
    readings.sort(key=lambda names: _misfit(table, table.combined(names), label))
    raise bag_question(f"In {table.name}, the bags could be", readings)


def ask_for_bag(table: Table, free: Sequence[str], absent: Sequence[str]) -> Question:
    """Offer the columns of text or whole numbers, where none is named like an id."""
    names = [name for name in free if not table[name].empty and table[name].discrete][:_OFFERED]
    names.sort(key=lambda name: (table[name].numeric, _misfit(table, table[name], None)))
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


def _contests(table: Table, rival: str, bag: str, label: str | None) -> bool:
    """Tell whether `rival`, alone or with `bag`, may name the bags instead."""
    if label and not table[label].constant_in(table[bag]):
        both = table.combined([bag, rival])
        if _repeats(both) and table[label].constant_in(both):
            return True
    if table[rival].constant_in(table[bag]) or table[bag].constant_in(table[rival]):
        return False
    if key(rival) in NAMES["group"]:  # no bag belongs to several people
        return True
    return _misfit(table, table[rival], None) < _misfit(table, table[bag], None)


def _misfit(table: Table, bags: Column, label: str | None) -> tuple[bool, ...]:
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
