"""What a user says about single instances, and the CSV file that carries it."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from milcore.data.files.sources import InputFiles, list_files
from milcore.data.wording import as_cell, from_cell, listed
from milcore.errors import DataError

Kind = Literal["is", "is not", "ignore"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Mark(NamedTuple):
    """That an instance is a class, is not that class, or is to be ignored with its look-alikes.

    Attributes:
        bag: The bag's id.
        instance: The instance's position in its bag, counted from 0.
        kind: "is", "is not" or "ignore".
        label: The class's name, or None with "ignore".
    """

    bag: str
    instance: int
    kind: Kind
    label: str | None = None


def resolve_marks(
    marks: Iterable[Mark], sizes: Mapping[str, int], classes: Sequence[str]
) -> tuple[Mark, ...]:
    """Keep the marks that no later one overrules. Each must fit the bags' `sizes`, by id."""
    kept: dict[tuple[str, int], dict[str | None, Mark]] = {}
    for given in marks:
        mark = _check_mark(Mark(*given), sizes, classes)
        others = kept.get(mark[:2], {}) if mark.label is not None else {}
        kept[mark[:2]] = {k: m for k, m in others.items() if k is not None} | {mark.label: mark}
    return tuple(mark for held in kept.values() for mark in held.values())


def _check_mark(mark: Mark, sizes: Mapping[str, int], classes: Sequence[str]) -> Mark:
    bag, label = str(mark.bag), None if mark.kind == "ignore" else str(mark.label)
    if bag not in sizes:
        fault = f"there is no labelled bag of that name. The bags are {listed(sizes, 3)}"
    elif mark.instance not in range(sizes[bag]):
        fault = f"the bag's instances count from 0 to {sizes[bag] - 1}"
    elif mark.kind not in KINDS:
        fault = f"{mark.kind!r} is not one of the kinds {listed(KINDS)}"
    elif label is not None and label not in classes:
        fault = f"{mark.label!r} is not one of the classes {listed(classes, 10)}"
    else:
        return Mark(bag, int(mark.instance), mark.kind, label)
    raise DataError(f"Instance {mark.instance} of {bag} cannot be marked: {fault}.")


def marks_csv(marks: Iterable[Mark]) -> str:
    """Write one row per mark, safe to open in a spreadsheet."""
    file = io.StringIO()
    rows = ([as_cell(m.bag), m.instance, m.kind, as_cell(m.label or "")] for m in marks)
    csv.writer(file).writerows([Mark._fields, *rows])
    return file.getvalue()


def read_marks(source: InputFiles, encoding: str | None = None) -> list[Mark]:
    """Read a file from `marks_csv`, also once a spreadsheet has saved it again."""
    from milcore.data.tables.files import open_table

    table = open_table(list_files(source, encoding)[0], header=True, may_be_empty=True)
    columns = {name.casefold(): column.texts for name, column in table.columns.items()}
    if absent := [name for name in Mark._fields[:3] if name not in columns]:
        raise DataError(
            f"{table.name} has no column {listed(absent)}. A file of marks has the columns "
            f"{listed(Mark._fields)}."
        )
    marks = []
    for row, number in enumerate(table.rows):
        bag, instance, kind, label = (columns[n][row] if n in columns else "" for n in Mark._fields)
        instance, kind = instance.removesuffix(".0"), kind.casefold()
        if not instance.isdecimal() or len(instance) > 9 or kind not in KINDS:
            raise DataError(
                f"{table.name}, row {number}: a mark needs an instance counted from 0, and one of "
                f"the kinds {listed(KINDS)}. Correct the row."
            )
        marks.append(Mark(from_cell(bag), int(instance), kind, from_cell(label) or None))
    return marks
