"""A split in the variables of one file: bags named train and test, or lists of which are which."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.split_files import joined_parts
from milcore.data.formats.assemble import as_texts
from milcore.data.formats.variables import Variables, vector
from milcore.data.labels.names import PARTS, part_within
from milcore.data.wording import listed
from milcore.errors import DataError

_ABOUT_ALL = re.compile(r"classes|names?$", re.IGNORECASE)
_PART = re.compile(r"_?(train(ing)?|test(ing)?|val(id(ation)?)?|(?<=_)t[res]$)_?", re.IGNORECASE)
_SHORT = re.compile(r"(^[xy]|_)(?P<end>tr|te|ts)$|^(?P<start>tr|te|ts)_", re.IGNORECASE)


def read_with_split(
    variables: Variables, file: str, read: Callable[[Variables, str], Dataset | None]
) -> Dataset | None:
    """Apply `read` to the variables of each part of a split, or else to all of them."""
    part_of = {name: _part(name) for name in variables}
    common = {name: array for name, array in variables.items() if not part_of[name]}
    shared = {name: array for name, array in common.items() if _ABOUT_ALL.search(name)}
    by_part = {}
    for part in PARTS:
        own = {name: array for name, array in variables.items() if part_of[name] == part}
        if own and (data := read(own | shared, file)) is not None:
            data.metadata = {_PART.sub("", name): texts for name, texts in data.metadata.items()}
            by_part[part] = data
    if by_part and "train" not in by_part and (data := read(common, file)) is not None:
        by_part = {"train": data} | by_part  # only the held-out bags are named as such
    if len(by_part) > 1:
        return replace(joined_parts(_numbered_on(by_part)), name=file)
    if by_part:
        return by_part.popitem()[1]
    if (data := read(common, file)) is None:
        return read(variables, file) if len(common) < len(variables) else None
    lists = {name: array for name, array in variables.items() if part_of[name]}
    _add_listed_split(data, lists, file)
    return data


def _part(name: str) -> str:
    """Return the part that a name such as train_bags, testY, X_te or test.data says."""
    if short := _SHORT.search(name):
        return "train" if (short["end"] or short["start"]).lower() == "tr" else "test"
    glued = re.fullmatch(r"(?:[a-z]|bags?|data|labels?)?(train|test).*", name, re.IGNORECASE)
    return part_within(name) or (glued[1].lower() if glued else "")


def _numbered_on(by_part: dict[str, Dataset]) -> dict[str, Dataset]:
    """Number the bags on from one part to the next, if their only ids are their positions."""
    start = 0
    if all(data.bag_ids == [str(i + 1) for i in range(len(data))] for data in by_part.values()):
        for data in by_part.values():
            data.bag_ids = [str(start + i + 1) for i in range(len(data))]
            data.metadata = {
                name: dict(zip(data.bag_ids, texts.values(), strict=True))
                for name, texts in data.metadata.items()
            }
            start += len(data)
    return by_part


def _add_listed_split(data: Dataset, lists: Variables, file: str) -> None:
    """Apply variables that have a 0/1 per bag, or that list bags by id or by position."""
    given = {name: vector(array) for name, array in lists.items()}
    members, masks = {}, False
    for name, values in given.items():
        if values is not None and len(values) == len(data) and np.isin(values, (0, 1)).all():
            members[name] = [data.bag_ids[i] for i in np.flatnonzero(values)]
            masks = True
        elif values is not None and values.size > (len(lists) == 1):
            members[name] = as_texts(values).tolist()
    parts = {text: _part(name) for name, texts in members.items() for text in texts}
    places = ([str(first + i) for i in range(len(data))] for first in (0, 1))
    systems = [data.bag_ids] if masks else [data.bag_ids, *places]
    rest = "train" if "train" not in parts.values() else "test" if len(members) == 1 else ""
    readings = {
        tuple(parts.get(bag, rest) for bag in ids) for ids in systems if parts.keys() <= set(ids)
    }
    if not parts or not readings or len(parts) < sum(map(len, members.values())):
        data.notes += [f"Ignored {listed(lists)} of {file}, which is no split."] * bool(lists)
    elif len(readings) > 1:
        raise DataError(
            f"In {file}, {listed(members)} may count the bags from 0 or from 1, or give their ids. "
            "Save a vector named split instead, with train or test for each bag."
        )
    else:
        data.folds = np.array(readings.pop())
        data.notes.append(f"The split is that of {listed(members)}.")
