"""Weka's relational ARFF, MIML ARFF, and KEEL or flat ARFF with one row per instance."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile, parsing
from milcore.data.formats import Request
from milcore.data.formats.arff_syntax import Attribute, Row, parse_arff, row_of, rows_within
from milcore.data.formats.assemble import from_instances, per_bag, text_array
from milcore.data.labels.classes import FLAGS, are_flags, are_numbers
from milcore.data.labels.names import NAMES, class_names_of, is_id, is_split, key, matching
from milcore.data.labels.splits import are_ids
from milcore.data.rows import first_met, split_by
from milcore.data.wording import listed
from milcore.errors import DataError


@dataclass(frozen=True, eq=False)
class _Column:
    """An attribute, and where its value is among those of a bag's line or of an instance."""

    attribute: Attribute
    position: int
    outer: bool

    @property
    def name(self) -> str:
        return self.attribute.name


class _Instances:
    """For each instance: its line's number, the values of that line, and its own."""

    def __init__(self, entry: SourceFile) -> None:
        self.name = name = str(entry.path)
        self.budget = limits.Budget(entry.size, name)
        text, self.notes = entry.text()
        arff = parse_arff(text, name)
        self.outputs = arff.outputs
        columns = [_Column(attribute, j, True) for j, attribute in enumerate(arff.attributes)]
        bags = [column for column in columns if column.attribute.kind == "relational"]
        inner = bags[0].attribute.inner if bags else []
        self.outer = [column for column in columns if column not in bags]
        self.inner = [_Column(attribute, j, False) for j, attribute in enumerate(inner)]
        if len(bags) > 1 or not self.outer or (bags and not inner):
            raise DataError(
                f"{name} declares {listed(c.name for c in columns)}. Expected a bag id, one "
                "relational attribute that lists the features, and the class or labels."
            )
        for scope in (self.outer, self.inner):
            if twice := [n for n, count in Counter(c.name for c in scope).items() if count > 1]:
                raise DataError(f"{name} declares {listed(twice)} twice. Rename or remove one.")
        count = sum(1 + line.count("\\n") for _, line in arff.lines)
        limits.check_cells(count, len(inner or columns), name)
        limits.check_expansion(8 * count * len(inner or columns), entry.size, name)
        self.rows: list[tuple[int, Row, Row]] = []
        for number, line in arff.lines:
            place = f"{name}, line {number}"
            row = row_of(line, arff.attributes, place)
            parts = rows_within(row.pop(bags[0].position, "")) if bags else []
            if bags and not parts:
                raise DataError(f"{place}: the bag has no instances. Remove the line.")
            own = [row_of(part, inner, place) for part in parts] or [row]
            self.rows += [(number, row, values) for values in own]

    def texts(self, column: _Column) -> np.ndarray:
        j, unwritten = column.position, column.attribute.unwritten
        rows = (outer if column.outer else own for _, outer, own in self.rows)
        budget = limits.Budget(self.budget.stored, self.name)
        return text_array([row.get(j, unwritten) for row in rows], budget)


def read(entry: SourceFile, request: Request) -> Dataset:
    """Read an ARFF file. Its class may be a measurement, unless the request needs a label."""
    file = _Instances(entry)
    bag = _bag_column(file)
    ids = file.texts(bag)
    _check_ids(file, ids)
    others = [column for column in file.outer if column is not bag]
    labels = _label_columns(file, others, request.label_list)
    y = _labels(file, labels, request.needs_label)
    spare = [column for column in others if column not in labels]
    distinct, codes = first_met(ids)
    about = {}  # the columns that say something of a whole bag, and are no features
    for column in spare + file.inner:
        of_bag = bool(file.inner) and column.outer
        if of_bag or not column.attribute.numeric:
            texts = per_bag(file.texts(column), distinct, codes)
            if texts and (of_bag or _sorts_bags(column, texts)):
                about[column] = texts
    features = [c for c in file.inner or spare if c not in about and not _is_name(c)]
    values, names = _features(file, features)
    classes = class_names_of([column.name for column in labels]) if labels[1:] else None
    data = from_instances(file.name, values, ids, y, classes)
    data.feature_names = names
    if data.y is not None:
        data.outcome = listed(column.name for column in labels)
        if data.y.ndim == 1:  # so that a value with a semicolon stays one class
            data.class_names = sorted(set(data.y.tolist()))
    data.metadata = {column.name: texts for column, texts in about.items()}
    if named := [c for c in file.inner or spare if key(c.name) in NAMES["instance"]]:
        data.instance_names = [own.tolist() for own in split_by(codes, file.texts(named[0]))]
    roles = {"bag": [bag], "label": labels if y is not None else []}
    roles["ignore"] = [c for c in spare + file.inner if c not in features]
    taken = "; ".join(f"{r} = {listed(c.name for c in own)}" for r, own in roles.items() if own)
    data.notes[:0] = [f"Attributes of {file.name}: {taken}; the rest are features.", *file.notes]
    return data


def _bag_column(file: _Instances) -> _Column:
    by_name, first = {column.name: column for column in file.outer}, file.outer[0]
    if file.inner:
        return first
    if found := matching(by_name, NAMES["bag"]):
        return by_name[found[0]]
    named = first.attribute.kind in ("nominal", "string") or is_id(first.name)
    if named and len(set(file.texts(first))) < len(file.rows):
        return first
    raise DataError(
        f"{file.name} declares {listed(by_name)}, with no bags. Expected either a "
        "relational attribute, or a nominal bag id first, then the features, then the class."
    )


def _check_ids(file: _Instances, ids: np.ndarray) -> None:
    by_line = {row[0]: bag for row, bag in zip(file.rows, ids.tolist(), strict=True)}
    if blank := [number for number, bag in by_line.items() if not bag.strip()]:
        raise DataError(f"{file.name}, line {blank[0]}: the bag id is missing. Fill it in.")
    repeated = [bag for bag, count in Counter(by_line.values()).items() if count > 1]
    if file.inner and repeated:
        raise DataError(
            f"{file.name} has several rows for bag {listed(repeated)}. Give each bag its own id."
        )


def _label_columns(
    file: _Instances, others: list[_Column], label_list: SourceFile | None
) -> list[_Column]:
    """Find the labels: those that the XML or `@outputs` names, all 0/1 ones, or the last."""
    names = file.outputs
    if label_list:
        with parsing(label_list.path, "an XML list of labels"):
            elements = ElementTree.fromstring(label_list.read()).iterfind(".//{*}label")
            names = [element.attrib["name"] for element in elements]
    if absent := sorted(set(names) - {column.name for column in others}):
        raise DataError(
            f"{label_list.path if label_list else '@outputs'} lists the labels {listed(absent)}, "
            f"which {file.name} does not declare. Correct the list, or leave it out."
        )
    if names:
        return [column for column in others if column.name in names]
    all_flags = file.inner and all(are_flags(file.texts(column)) for column in others)
    return others if all_flags else others[-1:]


def _labels(file: _Instances, columns: list[_Column], needed: bool) -> np.ndarray | None:
    """Return a text, or a row of 0, 1 and NaN, for each instance."""
    texts = [file.texts(column) for column in columns]
    if len(columns) > 1:
        for column, own in zip(columns, texts, strict=True):
            if not are_flags(own):
                raise DataError(
                    f"In {file.name}, the label {column.name} has the values "
                    f"{listed(np.unique(own))}. Each of several labels is 0 or 1."
                )
        return np.array([[FLAGS.get(text.lower(), np.nan) for text in own] for own in texts]).T
    if not columns or not (values := set(texts[0].tolist()) - {""}):
        return None
    if not columns[0].attribute.numeric or are_flags(values):
        return texts[0]
    if needed:
        raise DataError(
            f"In {file.name}, {columns[0].name} is declared {columns[0].attribute.kind}, so it is "
            "a continuous measurement and not a class. The methods classify, and do no "
            "regression. Declare its classes in braces, as in {1,2,3}, or give a label table."
        )
    return None


def _sorts_bags(column: _Column, texts: dict[str, str]) -> bool:
    """Tell whether a column among the features is in fact the bags' name, group or split."""
    if _is_name(column) or key(column.name) in NAMES["group"] + NAMES["fold"]:
        return True
    words = not are_numbers(set(texts.values()))
    return words and (is_split(column.name, texts.values()) or are_ids(texts))


def _is_name(column: _Column) -> bool:
    """Tell whether a column holds names. A number inside a bag is always a feature."""
    if column.attribute.kind in ("string", "date"):
        return True
    return column.outer and (is_id(column.name) or key(column.name) in NAMES["instance"])


def _features(file: _Instances, columns: Sequence[_Column]) -> tuple[np.ndarray, list[str]]:
    """Return (n, p) values and their names. Nominal text gives a 0/1 feature per value."""
    names: list[str] = []
    spans: dict[int, tuple[_Column, int, dict[str, int]]] = {}
    for column in columns:
        choices = column.attribute.choices
        offsets = {} if are_numbers(choices) else {text: k for k, text in enumerate(choices)}
        spans[column.position] = column, len(names), offsets
        names += [f"{column.name}={choice}" for choice in offsets] or [column.name]
    if coded := [column.name for column, _, offsets in spans.values() if offsets]:
        file.notes.append(f"The nominal attribute {listed(coded)} became a 0/1 feature per value.")
    limits.check_cells(len(file.rows), len(names), file.name)
    file.budget.array((len(file.rows), len(names)), 8)

    def fill(values: np.ndarray, row: Row, number: int) -> None:
        for position, text in row.items():
            if position not in spans:
                continue
            column, start, offsets = spans[position]
            try:
                if offsets:
                    values[start : start + len(offsets)] = 0 if text else np.nan
                    values[start + offsets[text] if text else start] += 1
                else:
                    values[start] = float(text or "nan")
            except (KeyError, ValueError):
                wanted = f"one of {listed(offsets)}" if offsets else "a number"
                raise DataError(
                    f"{file.name}, line {number}: {column.name} is {text[:40]!r}, which is not "
                    f"{wanted}. Correct it, or write ? for a missing value."
                ) from None

    values = np.empty((len(file.rows), len(names)))
    fill(values[0], {column.position: column.attribute.unwritten for column in columns}, 1)
    values[1:] = values[0]
    for own, (number, _, row) in zip(values, file.rows, strict=True):
        fill(own, row, number)
    return values, names
