"""All that is said about the bags, as named columns: by tables, by the data and by its paths."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from milcore.data.dataset import Dataset
from milcore.data.labels.bag_tables import BagTable, Rank
from milcore.data.labels.classes import Labels, Texts, without_missing
from milcore.data.labels.folders import FOLDER, SUBFOLDER, folder_columns
from milcore.data.labels.patterns import match_all
from milcore.data.reader import ClaimedFiles
from milcore.errors import DataError, Remedy

PREFIX = "name prefix"
# Conventions by which a bag's name states the patient or the picture that it comes from.
_CONVENTIONS = re.compile(
    r"(TCGA-\w{2}-\w{4})(?![^\W_])"
    r"|(patient_\d+)_node_\d"  # CAMELYON17
    r"|\b(sub-[^\W_]+)_"  # BIDS
    r"|([^/]+)\.rf\.\w{32}",  # Roboflow's augmented copies
    re.IGNORECASE,
)


@dataclass
class Columns:
    """Each column's texts, the table that it is from, and why it cannot be used if it cannot."""

    texts: dict[str, Texts] = field(default_factory=dict)
    tables: dict[str, BagTable] = field(default_factory=dict)
    clashes: dict[str, DataError] = field(default_factory=dict)
    _filled: dict[str, Texts] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: Sequence[BagTable]) -> "Columns":
        """Merge the tables. Those of one rank may share a column's rows, if they agree."""
        columns = cls()
        for table in sorted(tables, key=_precedence):
            for name, texts in table.columns.items():
                first = columns.tables.setdefault(name, table)
                merged = columns.texts.setdefault(name, {})
                shared = [bag for bag, text in texts.items() if text and merged.get(bag)]
                if _precedence(table) > _precedence(first) and (shared or table.rank >= Rank.DATA):
                    continue
                if any(merged[bag] != texts[bag] for bag in shared):
                    columns.clashes[name] = DataError(
                        f"Several tables could hold the column {name}: {first.name}, "
                        f"{table.name}. Keep one, or give it as the label table (labels=).",
                        Remedy("labels"),
                    )
                elif name in table.clashes:
                    columns.clashes[name] = DataError(
                        f"{table.clashes[name]} Correct it. Several labels are written as a;b."
                    )
                merged |= {bag: text for bag, text in texts.items() if not merged.get(bag)}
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


def _precedence(table: BagTable) -> tuple[bool, bool, Rank]:
    """Put a split's listing after the other tables, as it may repeat the labels as numbers."""
    return table.rank >= Rank.DATA, table.listing, table.rank


def data_table(data: Dataset) -> BagTable:
    """Collect the columns of the data's own files."""
    read = {
        name: dict(zip(data.bag_ids, map(str, values), strict=True))
        for name, values in (("group", data.groups), ("split", data.folds))
        if values is not None
    }
    return BagTable(data.name, Rank.DATA, read | data.metadata | read)


def path_table(data: Dataset, claim: ClaimedFiles, pattern: str | None) -> BagTable:
    """Collect what folders and names say by convention, and the fields of the `pattern`."""
    ids = data.bag_ids
    columns = folder_columns({bag: claim.bags[bag] for bag in ids if bag in claim.bags})
    prefixes = {bag: m[m.lastindex or 0] for bag in ids if (m := _CONVENTIONS.search(bag))}
    if len(prefixes) > len(ids) / 2 and 1 < len(set(prefixes.values())) < len(prefixes):
        columns[PREFIX] = prefixes
    if pattern and "{bag}" not in data.recipe.get("columns", {}):  # or the table has matched it
        matches = match_all(pattern, [claim.path_of(bag) for bag in ids])
        for role in sorted(matches[0].groupdict().keys() - {"bag"}):
            columns[f"{{{role}}}"] = {bag: m[role] for bag, m in zip(ids, matches, strict=True)}
    where = "the paths" if claim.bags else "the ids"
    return BagTable(where, Rank.PATHS, columns, groups=[PREFIX, FOLDER, SUBFOLDER])
