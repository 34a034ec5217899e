"""The syntax that Weka, MIML and KEEL files share, as Weka's own tokenizer reads it.

`scipy.io.arff` refuses string ids and KEEL's ranges, and `liac-arff` relational attributes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from milcore.data.wording import listed
from milcore.errors import DataError

_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|[{{}}]|[^ \t,{{}}]+")
_BETWEEN_COMMAS = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*,")
_BEFORE_COMMENT = re.compile(rf"((?:{_QUOTED}|[^%])*+)%")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = ("?", "<null>")

Row = dict[int, str]  # a value by its attribute's position. Sparse rows leave some out.


@dataclass
class Attribute:
    """`choices` holds a nominal attribute's values, and `inner` a relational one's attributes."""

    name: str
    kind: str
    choices: list[str] = field(default_factory=list)
    inner: list["Attribute"] = field(default_factory=list)

    @property
    def numeric(self) -> bool:
        return self.kind in ("numeric", "real", "integer")

    @property
    def unwritten(self) -> str:
        """What a sparse row means by leaving the attribute out: 0, or the first of its values."""
        return "0" if self.numeric else self.choices[0] if self.choices else ""


@dataclass
class Arff:
    """The declarations, KEEL's `@outputs`, and each line of data with its number."""

    attributes: list[Attribute] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    lines: list[tuple[int, str]] = field(default_factory=list)


def parse_arff(text: str, name: str) -> Arff:
    arff = Arff()
    scope = arff.attributes
    lines = (
        (number, line)
        for number, line in enumerate(map(_without_comment, re.split(r"\r\n?|\n", text)), 1)
        if line
    )
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            arff.lines = list(lines)
        elif keyword == "@end":
            scope = arff.attributes
        elif keyword in ("@output", "@outputs"):
            arff.outputs = list(map(_unquote, _TOKEN.findall(line[len(keyword) :])))
        elif match := _ATTRIBUTE.fullmatch(line):
            attribute = _attribute(_unquote(match[1]), match[2])
            scope.append(attribute)
            scope = attribute.inner if attribute.kind == "relational" else scope
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise DataError(
                f"{name}, line {number}: {line[:40]!r} is not an ARFF declaration. Expected "
                "@relation, @attribute, @end or @data; a comment starts with %."
            )
    if not arff.attributes or not arff.lines:
        raise DataError(f"{name} needs @attribute lines, then @data and rows. Check the file.")
    return arff


def row_of(line: str, attributes: Sequence[Attribute], place: str) -> Row:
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
        return dict(zip(map(int, indices), map(_value, values), strict=True))
    values = tokens
    if len(values) != len(attributes):  # KEEL separates by commas alone, so a value may have spaces
        values = [value.strip() for value in _BETWEEN_COMMAS.findall(line + ",")]
    if len(values) != len(attributes):
        raise DataError(
            f"{place}: found {len(tokens)} values where {len(attributes)} attributes are "
            f"declared ({listed((a.name for a in attributes), 3)}). Correct the line."
        )
    return dict(enumerate(map(_value, values)))


def rows_within(value: str) -> list[str]:
    """Return the lines of a relational value."""
    return [line for line in map(_without_comment, re.split(r"[\r\n]", value)) if line]


def _without_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[1] if match else line).strip()


def _attribute(name: str, declared: str) -> Attribute:
    if declared.startswith("{"):
        choices = map(_unquote, _TOKEN.findall(declared[1:].rpartition("}")[0]))
        return Attribute(name, "nominal", list(dict.fromkeys(choices)))
    return Attribute(name, re.split(r"\W", declared)[0].lower())


def _value(token: str) -> str:
    return "" if token in _MISSING else _unquote(token)


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
