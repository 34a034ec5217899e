"""The file formats of multi-instance learning, recognised by their layout.

UCI and dense MILL files are tables without a header, and `milcore.data.tables` reads them.
"""

import re
from collections.abc import Sequence

from milcore.data.dataset import Dataset
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile, entries_of, parsing
from milcore.data.files.split_files import claim_files, read_parts
from milcore.data.formats.birdsong import birdsong_files, read_birdsong
from milcore.data.options import Options as FormatOptions
from milcore.data.reader import ClaimedFiles, Reader
from milcore.progress import Progress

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


def _format_of(entry: SourceFile) -> str | None:
    """Return the name of the file's format, or None for a table."""
    if entry.suffix in (*_BY_SUFFIX, *_NOT_TEXT):
        return _BY_SUFFIX.get(entry.suffix)
    head = re.sub(rb"[^\t\n\r -~]", b"", entry.read(2**16)).decode().replace("\r", "\n")
    return next((name for name, pattern in _BY_CONTENT.items() if pattern.search(head)), None)


class FormatReader(Reader[FormatOptions]):
    name, title, Options = "format", "A format of the field", FormatOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        if files := list(birdsong_files(entries).values()):
            return ClaimedFiles(name, files, [entry for entry in entries if entry not in files])
        claim = claim_files(entries, name)
        return claim if claim and _format_of(claim.files[0]) else None

    def read(self, claim: ClaimedFiles, options: FormatOptions, progress: Progress) -> Dataset:
        if files := birdsong_files(claim.files):
            return read_birdsong(files)
        given = [entry for source in options.label_sources for entry in entries_of(source)]
        lists = [entry for entry in given if entry.suffix == ".xml"]
        lists = lists or [entry for entry in claim.beside if entry.suffix == ".xml"]
        tabled = any(entry.suffix in TABLE_SUFFIXES for entry in [*given, *claim.beside])
        label_list = lists[0] if len(lists) == 1 else None

        def read_one(entry: SourceFile, training: Dataset | None) -> Dataset:
            wanted = options.feature_names or (training.feature_names if training else None)
            return _read(entry, label_list, wanted, options.training and not tabled)

        return read_parts(claim.files, read_one)


def _read(
    entry: SourceFile,
    label_list: SourceFile | None,
    wanted: Sequence[str] | None,
    needs_label: bool,
) -> Dataset:
    """Read one file. Each format's module is imported here, as some are slow to import."""
    layout = _format_of(entry)
    with parsing(entry.path, layout or "a file like the first"):
        if layout == "ARFF":
            from milcore.data.formats.arff import read_arff

            return read_arff(entry, label_list, needs_label)
        if layout == "MATLAB":
            from milcore.data.formats.matlab import read_matlab

            return read_matlab(entry, wanted)
        if layout == "NPZ":
            from milcore.data.formats.npz import read_npz

            return read_npz(entry)
        from milcore.data.formats.sparse import read_sparse

        return read_sparse(entry, wanted)


READER = FormatReader()
