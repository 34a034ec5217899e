"""Sparse text: MILL's `instance,bag,label,1:0.5,...` and Andrews' `instance:bag:label 1:0.5`."""

import re
from array import array

import numpy as np
from scipy.sparse import coo_array

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.formats import ReadRequest
from milcore.data.formats.assemble import factorize, from_instances, split_by, text_array, to_dense
from milcore.errors import DataError

_ANDREWS = re.compile(r"([^\s:,]+):([^\s:,]+):([^\s:,]+)(?:\s+(.*))?")
_MILL = re.compile(r"([^,]+),([^,]+),([^,]+)(?:,(.*))?")


def read(entry: SourceFile, request: ReadRequest) -> Dataset:
    """Read a file whose feature k, `fk`, is 0 where absent. The request may fix the width."""
    name = str(entry.path)
    text, notes = entry.text()
    lines = text.splitlines()
    limits.check_instances(len(lines), name)
    heads: list[list[str]] = []
    rows, indices, numbers = array("q"), array("q"), array("d")
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith(("#", "%")):
            head, row = _parse(line, f"{name}, line {number}")
            limits.check_cells(1, max(row, default=0), f"{name}, line {number},")
            rows.extend([len(heads)] * len(row))
            indices.extend(row)
            numbers.extend(row.values())
            heads.append(head)
    first = min(1, min(indices, default=1))
    shape = len(heads), max(indices, default=0) + 1 - first
    matrix = coo_array((numbers, (rows, np.array(indices) - first)), shape=shape)
    budget = limits.Budget(entry.size, name)
    values, features, left_out = to_dense(matrix, budget, request.feature_names, first)
    instances, ids, labels = (text_array(list(own), budget) for own in zip(*heads, strict=True))
    data = from_instances(name, values, ids, labels)
    data.feature_names = features
    data.instance_names = [bag.tolist() for bag in split_by(factorize(ids)[1], instances)]
    note = f"Read {name} as sparse text: instance, bag, label, index:value."
    data.notes += [*notes, *left_out, note]
    return data


def _parse(line: str, place: str) -> tuple[list[str], dict[int, float]]:
    match = _ANDREWS.fullmatch(line) or _MILL.fullmatch(line)
    if not match:
        raise DataError(
            f"{place}: {line[:40]!r} does not start with instance:bag:label or "
            "instance,bag,label. Correct or remove the line."
        )
    row: dict[int, float] = {}
    for pair in (match[4] or "").partition("#")[0].replace(",", " ").split():
        index, _, value = pair.partition(":")
        try:
            if not index.isdecimal() or int(index) in row:
                raise ValueError(index)
            row[int(index)] = np.nan if value == "?" else float(value)
        except ValueError:
            raise DataError(
                f"{place}: {pair[:40]!r} is not index:value with an index that is new to the "
                "line, such as 3:0.5. Correct it."
            ) from None
    return [part.strip() for part in match.group(1, 2, 3)], row
