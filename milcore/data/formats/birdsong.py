"""The four text files in which Briggs and others publish their birdsong data."""

import re
from collections.abc import Sequence

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.formats.assemble import factorize, from_instances, split_by, text_array
from milcore.data.wording import counted, listed
from milcore.errors import DataError

_ROLE = re.compile(r"(features|bag_labels|instance_labels|class_names)$", re.IGNORECASE)
_HEADER = re.compile(rb"(\xef\xbb\xbf)?\"?bag_?id\"?, *\"?\[", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*,\s*")


def birdsong_files(entries: Sequence[SourceFile]) -> dict[str, SourceFile]:
    """Find the files by their role, or none unless the features begin with `bag_id, [`."""
    files = {
        match[0].lower(): entry
        for entry in entries
        if entry.suffix in (".txt", ".csv") and (match := _ROLE.search(entry.path.stem))
    }
    return files if "features" in files and _HEADER.match(files["features"].read(40)) else {}


def read_birdsong(files: dict[str, SourceFile]) -> Dataset:
    """Read the segments' features, and any labels of bags and segments and names of classes."""
    entry = files["features"]
    name, rows = str(entry.path), _rows(entry)
    width = len(rows[0][1]) - 1
    limits.check_cells(len(rows), width, name)
    budget = limits.Budget(entry.size, name)
    budget.array((len(rows), width), 8)
    values = np.empty((len(rows), width))
    for own, (number, cells) in zip(values, rows, strict=True):
        try:
            own[:] = np.array([cell or "nan" for cell in cells[1:]], dtype=float).reshape(width)
        except ValueError:
            raise DataError(
                f"{name}, line {number}: expected a bag id and {counted(width, 'number')}, as in "
                "the first row. Correct the line."
            ) from None
    ids = text_array([cells[0] for _, cells in rows], budget)
    data = from_instances(name, values, ids, None)
    names = _class_names(files["class_names"]) if "class_names" in files else {}
    if "instance_labels" in files:
        data.instance_labels = _instance_labels(files["instance_labels"], ids, names, budget)
    if "bag_labels" in files:
        _add_labels(data, files["bag_labels"], names, budget)
    data.notes.append(f"Read {listed(entry.path for entry in files.values())} as one data set.")
    return data


def _rows(entry: SourceFile) -> list[tuple[int, list[str]]]:
    """Return the cells of each line below the header, with its number."""
    lines = entry.text()[0].splitlines()
    limits.check_instances(len(lines), str(entry.path))
    filled = [(number, line.strip(" \t,")) for number, line in enumerate(lines, 1)]
    if not (rows := [(number, _SEPARATOR.split(line)) for number, line in filled if line][1:]):
        raise DataError(f"{entry.path} has no rows below its header. Check the file.")
    return rows


def _class_names(entry: SourceFile) -> dict[str, str]:
    """Read a class's number and its name from each line."""
    lines = (re.fullmatch(r"\s*(\d+)[\s,]+(\S.*)", line) for line in entry.text()[0].splitlines())
    return {line[1]: line[2].strip() for line in lines if line}


def _add_labels(
    data: Dataset, entry: SourceFile, names: dict[str, str], budget: limits.Budget
) -> None:
    """Label the bags from rows that list the numbers of all their classes."""
    held = {cells[0]: set(cells[1:]) for _, cells in _rows(entry)}
    numbers = list(names) or sorted(set().union(*held.values()), key=lambda text: text.zfill(20))
    if unnamed := sorted(set().union(*held.values()) - set(numbers)):
        raise DataError(
            f"{entry.path} has the class {listed(unnamed)}, which is not named. Add it."
        )
    budget.array((len(data), len(numbers)), 8)
    data.y = np.full((len(data), len(numbers)), np.nan)
    for row, bag in zip(data.y, data.bag_ids, strict=True):
        if bag in held:
            row[:] = [number in held[bag] for number in numbers]
    data.class_names = [names.get(number, number) for number in numbers]


def _instance_labels(
    entry: SourceFile, ids: np.ndarray, names: dict[str, str], budget: limits.Budget
) -> list[np.ndarray]:
    """Read each segment's bag and class, which is -1 if nobody has labelled it."""
    rows = [cells for _, cells in _rows(entry)]
    if [cells[0] for cells in rows] != ids.tolist():
        raise DataError(
            f"{entry.path} does not list the same bags, row for row, as the features. Correct or "
            "remove it."
        )
    texts = ["" if cells[1:] in ([], ["-1"]) else names.get(cells[1], cells[1]) for cells in rows]
    return split_by(factorize(ids)[1], text_array(texts, budget))
