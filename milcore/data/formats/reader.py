"""The reader of the files in `FORMATS`, and of the birdsong data's four files."""

import re
from collections.abc import Sequence
from importlib import import_module

from milcore.data.dataset import Dataset
from milcore.data.files.sources import (
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    SourceFile,
    list_files,
    parsing,
)
from milcore.data.files.split_files import claim_files, read_parts
from milcore.data.formats import FORMATS, Format, ReadRequest
from milcore.data.formats.birdsong import birdsong_files, read_birdsong
from milcore.data.options import Options as FormatOptions
from milcore.data.reader import ClaimedFiles, Reader
from milcore.errors import DataError
from milcore.progress import Progress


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
        given = [entry for source in options.label_sources for entry in list_files(source)]
        xml = [entry for entry in given if entry.suffix == ".xml"]
        xml = xml or [entry for entry in claim.beside if entry.suffix == ".xml"]
        has_table = any(entry.suffix in TABLE_SUFFIXES for entry in [*given, *claim.beside])

        def read_one(entry: SourceFile, training: Dataset | None) -> Dataset:
            if not (found := _format_of(entry)):
                raise DataError(f"{entry.path} needs the same format as {claim.files[0].path}.")
            request = ReadRequest(
                options.feature_names or (training.feature_names if training else None),
                xml[0] if len(xml) == 1 else None,
                options.training and not has_table,
            )
            module = import_module(f"milcore.data.formats.{found.module}")
            with parsing(entry.path, found.name):
                return module.read(entry, request)

        return read_parts(claim.files, read_one)


def _format_of(entry: SourceFile) -> Format | None:
    """Find the file's format, or return None for a table."""
    found = [each for each in FORMATS if entry.suffix and each.suffix == entry.suffix]
    if not found and (entry.suffix in TEXT_SUFFIXES or entry.suffix not in TABLE_SUFFIXES):
        head = re.sub(rb"[^\t\n\r -~]", b"", entry.read(2**16)).decode().replace("\r", "\n")
        found = [each for each in FORMATS if each.signature and re.search(each.signature, head)]
    return found[0] if found else None


READER = FormatReader()
