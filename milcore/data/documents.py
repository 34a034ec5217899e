"""Text files as bags of sentences."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.files.split_files import DATA_SUFFIXES, bag_paths
from milcore.data.labels.names import is_conventional_name, part_named, part_within
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.text import TextOptions, split_sentences
from milcore.data.wording import listed
from milcore.progress import Progress

_README = re.compile(r"(read_?me|licen[cs]e|copying)(\W.*)?", re.IGNORECASE)
_MOST_DATA_FILES = 4  # text files that one data set of numbers may have, as the birdsong data does
_SAMPLED_FILES, _SAMPLED_BYTES = 20, 2000  # read to tell documents from tables. A judgement


class DocumentReader(Reader[TextOptions]):
    """One bag per file. The bags have no features until loading embeds their sentences."""

    name, title, Options = "documents", "Text files", TextOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        texts = [e for e in entries if e.suffix == ".txt" and not _README.fullmatch(e.path.stem)]
        depth = max((len(entry.path.parts) for entry in texts), default=0)
        files = [entry for entry in texts if not _is_about_the_data(entry, depth)]
        beside = [e for e in entries if e.suffix in DATA_SUFFIXES and e.suffix != ".txt"]
        some = files[:: 1 + len(files) // _SAMPLED_FILES]
        many = len(files) > _MOST_DATA_FILES
        if len(files) <= len(beside) or 2 * sum(_is_prose(e, many) for e in some) <= len(some):
            return None
        beside += [entry for entry in texts if _is_about_the_data(entry, depth)]
        return ClaimedFiles(name, files, beside, bag_paths(files, stems=False))

    def read(self, claim: ClaimedFiles, options: TextOptions, progress: Progress) -> Dataset:
        texts, count = {}, 0
        notes: list[str] = []
        for bag, entry in zip(claim.bags, claim.files, strict=True):
            document, about = entry.text()
            texts[bag], notes = split_sentences(normalize("NFC", document)), notes or about
            limits.check_instances(count := count + len(texts[bag]), claim.name)
        if empty := [bag for bag, sentences in texts.items() if not sentences]:
            notes.append(f"Skipped files without any text: {listed(empty)}.")
        texts = {bag: sentences for bag, sentences in texts.items() if sentences}
        bags = [np.empty((len(sentences), 0)) for sentences in texts.values()]
        return Dataset(
            bags, None, list(texts), [], [], name=claim.name, notes=notes, texts=[*texts.values()]
        )

    def skips(self, claim: ClaimedFiles, bag: str) -> bool:
        return not claim.files[list(claim.bags).index(bag)].text()[0].strip()


def _is_about_the_data(entry: SourceFile, depth: int) -> bool:
    """Tell a table or a list such as test.txt from documents, whose paths have `depth` parts."""
    if len(entry.path.parts) < depth:
        return bool(
            part_within(entry.path.stem) or is_conventional_name(entry.path.stem)
        ) or not _is_prose(entry)
    return depth == 1 and bool(part_named(entry.path.stem) or is_conventional_name(entry.path.stem))


def _is_prose(entry: SourceFile, among_many: bool = False) -> bool:
    """Tell words from a table, an ARFF file or a list of ids. One of many may have more digits."""
    head = entry.read(_SAMPLED_BYTES).replace(b"\0", b"").decode("latin-1")
    names, cells = (re.split(r"[,;\t|]", line) for line in [*head.splitlines(), "", ""][:2])
    is_table = len(names) > 1 and (len(cells) == len(names) or not among_many)
    if "@attribute" in head.lower() or (is_table and any(map(is_conventional_name, names))):
        return False
    letters = len(re.findall(r"[A-Za-z\x80-\xff]", head))
    return letters > (1 if among_many else 4) * len(re.findall(r"[\d\t_/]", head))


READER = DocumentReader()
