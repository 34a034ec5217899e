"""All that is said about the bags, as named columns: by tables, by the data and by its paths."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from milcore.data.dataset import Dataset
from milcore.data.labels.classes import Labels, Texts, without_missing
from milcore.data.labels.folders import Places
from milcore.data.labels.patterns import match_all
from milcore.data.labels.sheets import BagTable, Rank
from milcore.data.reader import ClaimedFiles
from milcore.errors import DataError, Remedy

FOLDER, SUBFOLDER, SPLIT_FOLDER, PREFIX = "folder", "subfolder", "split folder", "name prefix"
# Names that state the patient, the slide or the picture that a bag comes from.
_ORIGINS = [
    re.compile(convention, re.IGNORECASE)
    for convention in (
        r"(TCGA-\w{2}-\w{4})(?![^\W_])",
        r"(?:^|/)((?:patient|case|subject|sub|donor|mouse)[_ -]?\d+)[_ -][^/]*$",  # CAMELYON, BIDS
        r"([^/]+)\.rf\.\w{32}",  # Roboflow's augmented copies
        r"([^/]+?)[_ -]+(?:[(\[]?x[_=]?\d+[_, -]+y|tile|patch|crop|aug)[_ =-]?\d+[^/]*$",
    )
]


@dataclass
class Columns:
    """Each column's texts, the sheet that it is from, and why it cannot be used if it cannot."""

    texts: dict[str, Texts] = field(default_factory=dict)
    homes: dict[str, BagTable] = field(default_factory=dict)
    clashes: dict[str, DataError] = field(default_factory=dict)
    _filled: dict[str, Texts] = field(default_factory=dict)

    @classmethod
    def of(cls, sheets: Sequence[BagTable]) -> "Columns":
        """Merge the sheets. Those of one rank may share a column's rows, if they agree."""
        columns = cls()
        for sheet in sorted(sheets, key=_precedence):
            for name, texts in sheet.columns.items():
                first = columns.homes.setdefault(name, sheet)
                held = columns.texts.setdefault(name, {})
                shared = [bag for bag, text in texts.items() if text and held.get(bag)]
                if _precedence(sheet) > _precedence(first) and (shared or sheet.rank >= Rank.DATA):
                    continue
                if any(held[bag] != texts[bag] for bag in shared):
                    columns.clashes[name] = DataError(
                        f"Several tables could hold the column {name}: {first.name}, "
                        f"{sheet.name}. Keep one, or give it as the label table (labels=).",
                        Remedy("labels"),
                    )
                elif name in sheet.clashes:
                    columns.clashes[name] = DataError(
                        f"{sheet.clashes[name]} Correct it. Several labels are written as a;b."
                    )
                held |= {bag: text for bag, text in texts.items() if not held.get(bag)}
        return columns

    def __getitem__(self, name: str) -> Texts:
        """Return a column that is to be relied on."""
        if name in self.clashes:
            raise self.clashes[name]
        return self.texts[name]

    def drop_class_folders(self, labels: Labels) -> list[str]:
        """Drop and list the levels of folders that only repeat labels from elsewhere."""
        dropped = []
        for name in self.texts.keys() & {FOLDER, SUBFOLDER} - set(labels.columns):
            pairs = {(self.texts[name].get(bag), label) for bag, label in labels.texts.items()}
            if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
                dropped.append(name)
                del self.texts[name]
        return dropped

    def filled(self, name: str) -> Texts:
        """Return a column without its blanks, and with one spelling for each value."""
        if name not in self._filled:
            self._filled[name] = without_missing(self.texts[name])
        return self._filled[name]


def _precedence(sheet: BagTable) -> tuple[bool, bool, Rank]:
    """Put a split's listing after the other tables, as it may repeat the labels as numbers."""
    return sheet.rank >= Rank.DATA, sheet.listing, sheet.rank


def data_sheet(data: Dataset) -> BagTable:
    """Collect the columns of the data's own files."""
    read = {
        name: dict(zip(data.bag_ids, map(str, values), strict=True))
        for name, values in (("group", data.groups), ("split", data.folds))
        if values is not None
    }
    return BagTable(data.name, Rank.DATA, read | data.metadata | read)


def path_sheet(data: Dataset, claim: ClaimedFiles, pattern: str | None) -> BagTable:
    """Collect what folders and names say by convention, and the fields of the `pattern`."""
    ids, places = data.bag_ids, Places.of(claim.bags, data.bag_ids)
    columns: dict[str, Mapping[str, str]] = {
        FOLDER: places.classes,
        SPLIT_FOLDER: places.parts,
        SUBFOLDER: places.groups,
    }
    for convention in _ORIGINS:
        found = {bag: match[1] for bag in ids if (match := convention.search(bag))}
        if len(found) > len(ids) / 2 and 1 < len(set(found.values())) < len(found):
            columns.setdefault(PREFIX, found)
    if pattern and "{bag}" not in data.recipe.get("columns", {}):  # or the table has matched it
        matches = match_all(pattern, [claim.path_of(bag) for bag in ids])
        for role in sorted(matches[0].groupdict().keys() - {"bag"}):
            columns[f"{{{role}}}"] = {bag: m[role] for bag, m in zip(ids, matches, strict=True)}
    filled = {name: dict(texts) for name, texts in columns.items() if texts}
    where = "the paths" if claim.bags else "the ids"
    return BagTable(where, Rank.PATHS, filled, groups=[PREFIX, FOLDER, SUBFOLDER])
