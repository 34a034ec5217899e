"""Text files as bags of sentences."""

import re
from collections.abc import Sequence

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.sources import SourceFile
from milcore.data.files.split_files import DATA_SUFFIXES, PROSE_NAME, bag_paths
from milcore.data.labels.names import is_known
from milcore.data.labels.splits import part_named
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.text import TextOptions, split_sentences
from milcore.data.wording import listed
from milcore.progress import Progress

_SAMPLED_FILES, _SAMPLED_BYTES = 20, 2000


class DocumentReader(Reader[TextOptions]):
    """One bag per file. The bags have no features until loading embeds their sentences."""

    name, title, Options = "documents", "Text files", TextOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        files = [e for e in entries if e.suffix == ".txt" and not _is_about_the_data(e)]
        beside = [e for e in entries if e.suffix in DATA_SUFFIXES and e.suffix != ".txt"]
        some = files[:: 1 + len(files) // _SAMPLED_FILES]
        if len(files) <= len(beside) or 2 * sum(map(_is_prose, some)) <= len(some):
            return None
        lists = [e for e in entries if e.suffix == ".txt" and _is_about_the_data(e)]
        beside += [entry for entry in lists if not PROSE_NAME.match(entry.path.stem)]
        return ClaimedFiles(name, files, beside, bag_paths(files, stems=False))

    def read(self, claim: ClaimedFiles, options: TextOptions, progress: Progress) -> Dataset:
        texts, count = {}, 0
        notes: list[str] = []
        for bag, entry in zip(claim.bags, claim.files, strict=True):
            document, about = entry.text()
            texts[bag], notes = split_sentences(document), notes or about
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


def _is_about_the_data(entry: SourceFile) -> bool:
    """Tell whether a file outside the class folders is a README, or a list such as test.txt."""
    stem = entry.path.stem
    named = PROSE_NAME.match(stem) or part_named(stem) or is_known(stem)
    return len(entry.path.parts) == 1 and bool(named)


def _is_prose(entry: SourceFile) -> bool:
    """Tell words from a table, an ARFF file or a list of ids."""
    head = entry.read(_SAMPLED_BYTES).replace(b"\0", b"").decode("latin-1")
    names = re.split(r"[,;\t|]", head.partition("\n")[0])
    if "@attribute" in head.lower() or (len(names) > 1 and any(map(is_known, names))):
        return False
    letters = len(re.findall(r"[A-Za-z\x80-\xff]", head))
    return letters > 4 * len(re.findall(r"[\d\t_/]", head))


READER = DocumentReader()
