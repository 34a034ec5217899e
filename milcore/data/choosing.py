"""Which file of a source holds the data, and which its labels."""

import re
from typing import NamedTuple

from milcore.data.sources import TABLE_SUFFIXES, Entry
from milcore.data.wording import listed
from milcore.errors import DataError

FORMAT_SUFFIXES = (".arff", ".dat", ".data", ".svm", ".libsvm", ".mat", ".npz")
DATA_SUFFIXES = TABLE_SUFFIXES + FORMAT_SUFFIXES
ACCEPTED = (
    "Accepted are one table (.csv, .tsv, .xlsx, .parquet), one file in a format of the field "
    "(.arff, .dat, .data, .svm, .mat, .npz), a folder or ZIP of images, or a folder or ZIP with "
    "one .h5 or .npy file per bag."
)
_PROSE = re.compile(r"readme|licen[cs]e|copying|notes?$|description", re.IGNORECASE)
_LABELS = re.compile(r"(^|[\W_]|bag)(labels?|targets?|classes)($|[\W_])", re.IGNORECASE)


class Files(NamedTuple):
    data: Entry
    labels: Entry | None


def choose_files(entries: list[Entry], name: str) -> Files:
    """The one data file, and beside it a table named like `labels.csv` or a MIML label list."""
    found = [entry for entry in entries if entry.suffix in DATA_SUFFIXES]
    if len(entries) == 1 and not entries[0].suffix:
        found = entries
    if len(found) > 1:
        found = [e for e in found if e.suffix != ".txt" or not _PROSE.match(e.path.stem)]
    tables = [e for e in found if e.suffix in TABLE_SUFFIXES and _LABELS.search(e.path.stem)]
    if len(found) == 2 and len(tables) == 1:
        return Files(next(entry for entry in found if entry not in tables), tables[0])
    if len(found) == 1:
        lists = [entry for entry in entries if entry.suffix == ".xml"]
        return Files(found[0], lists[0] if found[0].suffix == ".arff" and len(lists) == 1 else None)
    if found:
        raise DataError(
            f"{name} holds several data files: {listed(entry.path for entry in found)}. Load one "
            "at a time. A label table beside the data needs a name such as labels.csv."
        )
    raise DataError(f"Cannot read {listed(entry.path for entry in entries)}. {ACCEPTED}")
