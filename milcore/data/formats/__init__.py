"""The file formats of multi-instance learning, recognised by their layout.

UCI and dense MILL files are tables without a header, and `milcore.data.tables` reads them.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from milcore.data.dataset import Dataset
from milcore.data.sources import Entry, parsing

_BY_SUFFIX = {".mat": "MATLAB", ".npz": "NPZ", ".arff": "ARFF"}
_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq")
_BY_CONTENT = {
    "ARFF": re.compile(r"^\s*@attribute\s", re.IGNORECASE | re.MULTILINE),
    "sparse text": re.compile(
        r"\A(\s*[#%].*\n)*+\s*+([^\s:,]+:[^\s:,]+:[^\s:,]+\s|([^,\n]*,){3}) *\d+:[-+.\de]+([,\s]|$)"
        r"(?!.*[,\s][-+.\d]+([,\s]|$))",
        re.IGNORECASE,
    ),
}


def format_of(entry: Entry) -> str | None:
    """The name of the file's format, or None for a table."""
    if entry.suffix in (*_BY_SUFFIX, *_NOT_TEXT):
        return _BY_SUFFIX.get(entry.suffix)
    head = re.sub(rb"[^\t\n\r -~]", b"", entry.read()[: 2**16]).decode().replace("\r", "\n")
    return next((name for name, pattern in _BY_CONTENT.items() if pattern.search(head)), None)


def read_format(
    layout: str, entry: Entry, labels: Entry | None, feature_names: Sequence[str] | None = None
) -> Dataset:
    """Read a file of the format that `format_of` gave. A label table replaces its own labels."""
    label_list = labels if labels and labels.suffix == ".xml" and layout == "ARFF" else None
    with parsing(entry.path, layout):
        if layout == "ARFF":
            from milcore.data.formats.arff import read_arff

            data = read_arff(entry, label_list)
        elif layout == "MATLAB":
            from milcore.data.formats.matlab import read_matlab

            data = read_matlab(entry)
        elif layout == "NPZ":
            from milcore.data.formats.npz import read_npz

            data = read_npz(entry)
        else:
            from milcore.data.formats.sparse import read_sparse

            data = read_sparse(entry, feature_names)
    if labels is None or label_list:
        return data
    from milcore.data.tables.per_bag import read_label_table

    return read_label_table(labels).lookup(data.bag_ids).onto(replace(data, instance_truth=None))
