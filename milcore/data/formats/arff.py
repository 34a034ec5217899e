"""Weka's relational ARFF, MIML ARFF, and KEEL or flat ARFF with one row per instance.

Lines are split as Weka's own tokenizer splits them. `scipy.io.arff` refuses string ids and KEEL's
ranges, and `liac-arff` refuses relational attributes.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile, parsing
from milcore.data.formats import ReadRequest
from milcore.data.formats.assemble import (
    factorize,
    from_instances,
    split_by,
    text_array,
    text_per_bag,
)
from milcore.data.labels.classes import FLAGS, are_flags, are_numbers
from milcore.data.labels.names import (
    NAMES,
    class_names_of,
    columns_named,
    is_id,
    is_split,
    name_key,
)
from milcore.data.labels.splits import are_ids
from milcore.data.wording import listed
from milcore.errors import DataError

_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|[{{}}]|[^ \t,{{}}]+")
_BETWEEN_COMMAS = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*,")
_BEFORE_COMMENT = re.compile(rf"((?:{_QUOTED}|[^%])*+)%")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = ("?", "<null>")


@dataclass(eq=False)
class _Attribute:
    """`choices` holds a nominal attribute's values, and `inner` a relational one's attributes."""

    name: str
    kind: str
    choices: list[str]
    inner: list["_Attribute"] = field(default_factory=list)

    @property
    def numeric(self) -> bool:
        return self.kind in ("numeric", "real", "integer")

    @property
    def default(self) -> str:
        """What a sparse row means by leaving the attribute out: 0, or the first of its values."""
        return "0" if self.numeric else self.choices[0] if self.choices else ""


_Row = dict[_Attribute, str]  # a sparse row leaves some attributes out


class _File:
    """A parsed file.

    Attributes:
        outer: The attributes of a line, but for the relational one.
        inner: Those within the relational attribute. A flat file has none.
        outputs: The names that KEEL's `@outputs` lists.
        rows: For each instance, its line's number, the values of that line, and its own.
    """

    def __init__(self, entry: SourceFile) -> None:
        self.name, self.size = str(entry.path), entry.size
        text, self.notes = entry.text()
        declared, self.outputs, lines = _sections(text, self.name)
        bags = [attribute for attribute in declared if attribute.kind == "relational"]
        self.outer = [attribute for attribute in declared if attribute not in bags]
        self.inner = bags[0].inner if bags else []
        if len(bags) > 1 or not self.outer or (bags and not self.inner):
            raise DataError(
                f"{self.name} declares {listed(a.name for a in declared)}. Expected a bag id, one "
                "relational attribute that lists the features, and the class or labels."
            )
        for scope in (self.outer, self.inner):
            if twice := [n for n, count in Counter(a.name for a in scope).items() if count > 1]:
                raise DataError(
                    f"{self.name} declares {listed(twice)} twice. Rename or remove one."
                )
        count, width = sum(1 + line.count("\\n") for _, line in lines), len(self.inner or declared)
        limits.check_cells(count, width, self.name)
        limits.check_expansion(8 * count * width, self.size, self.name)
        self.rows: list[tuple[int, _Row, _Row]] = []
        for number, line in lines:
            place = f"{self.name}, line {number}"
            row = _row(line, declared, place)
            within = _lines(row.pop(bags[0], "")) if bags else []
            if bags and not within:
                raise DataError(f"{place}: the bag has no instances. Remove the line.")
            instances = [_row(part, self.inner, place) for _, part in within] or [row]
            self.rows += [(number, row, own) for own in instances]

    def texts(self, attribute: _Attribute) -> np.ndarray:
        """Return the attribute's value for each instance."""
        default = attribute.default
        texts = [own.get(attribute, line.get(attribute, default)) for _, line, own in self.rows]
        return text_array(texts, limits.Budget(self.size, self.name))


def read(entry: SourceFile, request: ReadRequest) -> Dataset:
    """Read an ARFF file. Its class may be a measurement, unless the request needs a label."""
    file = _File(entry)
    bag, ids = _bag_ids(file)
    others = [attribute for attribute in file.outer if attribute is not bag]
    labels = _label_attributes(file, others, request.label_list)
    y = _labels(file, labels, request.needs_label)
    spare = [attribute for attribute in others if attribute not in labels]
    distinct, codes = factorize(ids)
    about = {}  # the attributes that say something of a whole bag, and are no features
    for attribute in spare + file.inner:
        of_bag = file.inner and attribute in spare
        if of_bag or not attribute.numeric:
            texts = text_per_bag(file.texts(attribute), distinct, codes)
            if texts and (of_bag or _sorts_bags(file, attribute, texts)):
                about[attribute] = texts
    features = [a for a in file.inner or spare if a not in about and not _holds_names(file, a)]
    values, names = _features(file, features)
    classes = class_names_of([attribute.name for attribute in labels]) if labels[1:] else None
    data = from_instances(file.name, values, ids, y, classes)
    data.feature_names = names
    if data.y is not None:
        data.outcome = listed(attribute.name for attribute in labels)
        if data.y.ndim == 1:  # so that a value with a semicolon stays one class
            data.class_names = sorted(set(data.y.tolist()))
    data.metadata = {attribute.name: texts for attribute, texts in about.items()}
    if named := [a for a in file.inner or spare if name_key(a.name) in NAMES["instance"]]:
        data.instance_names = [own.tolist() for own in split_by(codes, file.texts(named[0]))]
    roles = {"bag": [bag], "label": labels if y is not None else []}
    roles["ignore"] = [a for a in spare + file.inner if a not in features]
    taken = "; ".join(f"{r} = {listed(a.name for a in own)}" for r, own in roles.items() if own)
    data.notes[:0] = [f"Attributes of {file.name}: {taken}; the rest are features.", *file.notes]
    return data


def _bag_ids(file: _File) -> tuple[_Attribute, np.ndarray]:
    """Return the attribute that names the bags, and its value for each instance."""
    by_name = {attribute.name: attribute for attribute in file.outer}
    named = [] if file.inner else columns_named(by_name, NAMES["bag"])
    bag = by_name[named[0]] if named else file.outer[0]
    ids = file.texts(bag)
    like_ids = (bag.kind in ("nominal", "string") or is_id(bag.name)) and len(set(ids)) < len(ids)
    if not (file.inner or named or like_ids):
        raise DataError(
            f"{file.name} declares {listed(by_name)}, with no bags. Expected either a "
            "relational attribute, or a nominal bag id first, then the features, then the class."
        )
    by_line = {row[0]: text for row, text in zip(file.rows, ids.tolist(), strict=True)}
    if blank := [number for number, text in by_line.items() if not text.strip()]:
        raise DataError(f"{file.name}, line {blank[0]}: the bag id is missing. Fill it in.")
    repeated = [text for text, count in Counter(by_line.values()).items() if count > 1]
    if file.inner and repeated:
        raise DataError(
            f"{file.name} has several rows for bag {listed(repeated)}. Give each bag its own id."
        )
    return bag, ids


def _label_attributes(
    file: _File, others: list[_Attribute], label_list: SourceFile | None
) -> list[_Attribute]:
    """Find the labels: those that the XML or `@outputs` names, all 0/1 ones, or the last."""
    names = file.outputs
    if label_list:
        with parsing(label_list.path, "an XML list of labels"):
            elements = ElementTree.fromstring(label_list.read()).iterfind(".//{*}label")
            names = [element.attrib["name"] for element in elements]
    if absent := sorted(set(names) - {each.name for each in others}):
        raise DataError(
            f"{label_list.path if label_list else '@outputs'} lists the labels {listed(absent)}, "
            f"which {file.name} does not declare. Correct the list, or leave it out."
        )
    if names:
        return [each for each in others if each.name in names]
    all_flags = file.inner and all(are_flags(file.texts(each)) for each in others)
    return others if all_flags else others[-1:]


def _labels(file: _File, labels: list[_Attribute], needed: bool) -> np.ndarray | None:
    """Return a text, or a row of 0, 1 and NaN, for each instance."""
    texts = [file.texts(each) for each in labels]
    if len(labels) > 1:
        for each, own in zip(labels, texts, strict=True):
            if not are_flags(own):
                raise DataError(
                    f"In {file.name}, the label {each.name} has the values "
                    f"{listed(np.unique(own))}. Each of several labels is 0 or 1."
                )
        return np.array([[FLAGS.get(text.lower(), np.nan) for text in own] for own in texts]).T
    if not labels or not (values := set(texts[0].tolist()) - {""}):
        return None
    if not labels[0].numeric or are_flags(values):
        return texts[0]
    if needed:
        raise DataError(
            f"In {file.name}, {labels[0].name} is declared {labels[0].kind}, so it is "
            "a continuous measurement and not a class. The methods classify, and do no "
            "regression. Declare its classes in braces, as in {1,2,3}, or give a label table."
        )
    return None


def _sorts_bags(file: _File, attribute: _Attribute, texts: dict[str, str]) -> bool:
    """Tell whether an attribute among the features is in fact the bags' name, group or split."""
    if _holds_names(file, attribute) or name_key(attribute.name) in NAMES["group"] + NAMES["fold"]:
        return True
    words = not are_numbers(set(texts.values()))
    return words and (is_split(attribute.name, texts.values()) or are_ids(texts))


def _holds_names(file: _File, attribute: _Attribute) -> bool:
    """Tell names from features. A number within a relational attribute is always a feature."""
    if attribute.kind in ("string", "date"):
        return True
    return not file.inner and (
        is_id(attribute.name) or name_key(attribute.name) in NAMES["instance"]
    )


def _features(file: _File, attributes: Sequence[_Attribute]) -> tuple[np.ndarray, list[str]]:
    """Return (n, p) values and their names. Nominal text gives a 0/1 feature per value."""
    names: list[str] = []
    spans: dict[
        _Attribute, tuple[int, dict[str, int]]
    ] = {}  # first column, and each value's offset
    for attribute in attributes:
        choices = attribute.choices
        offsets = {} if are_numbers(choices) else {text: k for k, text in enumerate(choices)}
        spans[attribute] = len(names), offsets
        names += [f"{attribute.name}={choice}" for choice in offsets] or [attribute.name]
    if coded := [attribute.name for attribute, (_, offsets) in spans.items() if offsets]:
        file.notes.append(f"The nominal attribute {listed(coded)} became a 0/1 feature per value.")
    limits.check_cells(len(file.rows), len(names), file.name)
    limits.check_expansion(8 * len(file.rows) * len(names), file.size, file.name)

    def fill(values: np.ndarray, row: _Row, number: int) -> None:
        for attribute, text in row.items():
            if attribute not in spans:
                continue
            start, offsets = spans[attribute]
            try:
                if offsets:
                    values[start : start + len(offsets)] = 0 if text else np.nan
                    values[start + offsets[text] if text else start] += 1
                else:
                    values[start] = float(text or "nan")
            except (KeyError, ValueError):
                wanted = f"one of {listed(offsets)}" if offsets else "a number"
                raise DataError(
                    f"{file.name}, line {number}: {attribute.name} is {text[:40]!r}, which is not "
                    f"{wanted}. Correct it, or write ? for a missing value."
                ) from None

    values = np.empty((len(file.rows), len(names)))
    fill(values[0], {attribute: attribute.default for attribute in attributes}, 1)
    values[1:] = values[0]
    for own, (number, _, row) in zip(values, file.rows, strict=True):
        fill(own, row, number)
    return values, names


def _sections(text: str, name: str) -> tuple[list[_Attribute], list[str], list[tuple[int, str]]]:
    """Return the declared attributes, the names after `@outputs`, and the lines of data."""
    declared: list[_Attribute] = []
    scope, outputs, data, lines = declared, [], [], iter(_lines(text))
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            data = list(lines)
        elif keyword == "@end":
            scope = declared
        elif keyword in ("@output", "@outputs"):
            outputs = list(map(_unquote, _TOKEN.findall(line[len(keyword) :])))
        elif match := _ATTRIBUTE.fullmatch(line):
            attribute = _attribute(_unquote(match[1]), match[2])
            scope.append(attribute)
            scope = attribute.inner if attribute.kind == "relational" else scope
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise DataError(
                f"{name}, line {number}: {line[:40]!r} is not an ARFF declaration. Expected "
                "@relation, @attribute, @end or @data; a comment starts with %."
            )
    if not declared or not data:
        raise DataError(f"{name} needs @attribute lines, then @data and rows. Check the file.")
    return declared, outputs, data


def _lines(text: str) -> list[tuple[int, str]]:
    """Return the number and the content of each line that holds more than a comment."""
    found = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        commented = _BEFORE_COMMENT.match(line) if "%" in line else None
        if content := (commented[1] if commented else line).strip():
            found.append((number, content))
    return found


def _attribute(name: str, declared: str) -> _Attribute:
    if declared.startswith("{"):
        choices = map(_unquote, _TOKEN.findall(declared[1:].rpartition("}")[0]))
        return _Attribute(name, "nominal", list(dict.fromkeys(choices)))
    return _Attribute(name, re.split(r"\W", declared)[0].lower(), [])


def _row(line: str, attributes: Sequence[_Attribute], place: str) -> _Row:
    """Return the values of a dense or sparse row, unquoted. A missing value is empty."""
    tokens = _TOKEN.findall(line)
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        del tokens[-3:]  # Weka's weight of the row
    if tokens[:1] == ["{"]:
        indices, values = tokens[1:-1:2], tokens[2:-1:2]
        known = all(index.isdecimal() and int(index) < len(attributes) for index in indices)
        if tokens[-1] != "}" or len(tokens) % 2 or not known or len(set(indices)) < len(indices):
            raise DataError(
                f"{place}: a sparse row is written {{index value, index value}}, with each index "
                f"once, from 0 to {len(attributes) - 1}. Correct the line."
            )
        return {attributes[int(j)]: _value(text) for j, text in zip(indices, values, strict=True)}
    values = tokens
    if len(values) != len(attributes):  # KEEL separates by commas alone, so a value may have spaces
        values = [value.strip() for value in _BETWEEN_COMMAS.findall(line + ",")]
    if len(values) != len(attributes):
        raise DataError(
            f"{place}: found {len(tokens)} values where {len(attributes)} attributes are "
            f"declared ({listed((a.name for a in attributes), 3)}). Correct the line."
        )
    return dict(zip(attributes, map(_value, values), strict=True))


def _value(token: str) -> str:
    return "" if token in _MISSING else _unquote(token)


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
