"""A data set that a visitor may open, as a small value that any process can load."""

from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from milcore.data.dataset import Dataset
from milcore.data.features import with_features
from milcore.data.marks import Mark
from milcore.data.samples import SAMPLES, Sample, load_sample
from milcore.errors import DataError
from milcore.library.entries import LARGE_BYTES, DataEntry, digest
from milcore.library.slides import only_slides_under
from milcore.library.store import Library
from milcore.models.saving import Saved

Kind = Literal["own", "shared", "offered", "sample"]
_CUT = "-cut"  # stands between a sample's name and the number of an earlier cut

# Format 1 kept a sample's marks and runs under its name alone. This is `_content_key` of what
# each name stood for then.
_FORMAT_1_SAMPLES = {
    "flowers": "ecb8f0b005f0",
    "scenes": "d2300b95f021",
    "scenes-multilabel": "cca0d3ff5b87",
    "digits": "19deb361eacc",
    "standard": "547c968ecc2a",
    "generalised": "547c968ecc2a",
    "hybrid": "547c968ecc2a",
    "musk1": "a6499e272dc7",
    "musk2": "a5847f7f1726",
    "elephant": "70c137147f5c",
    "corel": "e19112cfe7e7",
}


@dataclass(frozen=True)
class Source:
    """A reference to a data set. Equal sources have equal data, whoever opens them.

    Attributes:
        id: A sample's name, or the id of `entry`.
        name: What an address calls it.
        library: Holds `entry`, and what can be computed again from the data.
        marks: The visitor's own, on data that is not in the visitor's library.
        earlier_cut: For a sample as it was before it was cut into other regions, that cut's number.
        slide_folders: If given, slides that lie in none of these folders are withheld.
    """

    id: str
    revision: str
    name: str = field(compare=False)
    kind: Kind = field(compare=False)
    library: Library = field(compare=False)
    entry: DataEntry | None = field(default=None, compare=False)
    marks: tuple[Mark, ...] = ()
    earlier_cut: int = 0
    slide_folders: tuple[Path, ...] | None = None

    @classmethod
    def of(cls, entry: DataEntry, library: Library, kind: Kind, name: str = "") -> "Source":
        return cls(entry.id, entry.revision, name or entry.name, kind, library, entry)

    @property
    def sample(self) -> Sample | None:
        return SAMPLES[self._sample_name] if self.entry is None else None

    @property
    def title(self) -> str:
        if self.entry is None:
            return SAMPLES[self._sample_name].title + ", earlier regions" * bool(self.earlier_cut)
        return self.name.partition("/")[2] if self.kind == "offered" else self.entry.name

    @property
    def stored_as(self) -> str:
        """What libraries keep its marks and runs under. For a sample it follows the content."""
        if self.entry:
            return self.id
        name = self._sample_name
        if self.earlier_cut == 1 and name in _FORMAT_1_SAMPLES:  # known without loading it
            return name
        key = _content_key(name, self.earlier_cut)
        return name if key == _FORMAT_1_SAMPLES.get(name) else f"{name} {key}"

    @property
    def is_large(self) -> bool:
        """Whether one pass over its files takes long enough to be noticed."""
        return self.entry is not None and self.entry.bytes > LARGE_BYTES

    @property
    def predicts_only(self) -> bool:
        """Whether it is a model that was saved without its bags."""
        return self.entry is not None and not (self.entry.bags or self.entry.damage)

    @property
    def data(self) -> Dataset:
        """The data set. All who open it share one copy, so nobody may change it."""
        if self.entry or self.marks:
            return _read_data(self)
        return _sample(self._sample_name, self.earlier_cut)

    @property
    def saved(self) -> Saved:
        """The model of a source that `predicts_only`."""
        return _read_model(self)

    @property
    def feature_names(self) -> list[str]:
        """Those of its bags or its model, and none if it is damaged. No stored bag is read."""
        return _feature_names(self) if self.entry else self.data.feature_names

    @property
    def marks_as_stored(self) -> list[tuple[object, ...]]:
        """All its marks, with each class named as it was added."""
        return [(*mark[:3], self.original_class_name(mark.label)) for mark in self.data.marks]

    @property
    def marks_key(self) -> str:
        """A short name for its set of marks, which is empty if there are none."""
        return digest(sorted(map(ascii, marks)))[:6] if (marks := self.marks_as_stored) else ""

    def can_predict(self, files: "Source") -> bool:
        """Tell whether `files` has the features that a model of this source needs."""
        names = files.feature_names
        try:
            with_features(Dataset([], None, [], [], names), self.feature_names)
        except DataError:
            return False
        return bool(names and self.feature_names)

    def identity_of(self, key: str) -> tuple[str, str, str]:
        """Return what the queue knows this data's run `key` by."""
        return self.id, self.revision, key

    def original_class_name(self, label: str | None) -> str | None:
        """Return a class's name as it was added, which renaming does not change."""
        return self.entry.first_names.get(label, label) if self.entry and label else label

    @property
    def _sample_name(self) -> str:
        return self.id.removesuffix(f"{_CUT}{self.earlier_cut}")


def samples(library: Library) -> list[Source]:
    """List the samples that are installed, each followed by any earlier cut."""
    found = []
    for name, sample in SAMPLES.items():
        if sample.available:
            found.append(Source(name, "", name, "sample", library))
            for cut in range(1, sample.cuts):
                id = f"{name}{_CUT}{cut}"
                found.append(Source(id, "", id, "sample", library, earlier_cut=cut))
    return found


@cache
def _sample(name: str, earlier_cut: int) -> Dataset:
    return load_sample(name, cut=earlier_cut or None)


@cache
def _content_key(name: str, earlier_cut: int) -> str:
    """Hash what a mark refers to. Features stay out, as their last bits vary between machines."""
    data = _sample(name, earlier_cut)
    return digest(data.bag_ids, data.sizes.tolist())[:12]


@lru_cache(256)
def _feature_names(source: Source) -> list[str]:
    try:
        if source.predicts_only:
            return source.saved.feature_names
        return source.library.feature_names(source.id)
    except DataError:
        return []


@lru_cache(4)
def _read_model(source: Source) -> Saved:
    return source.library.saved(source.id)


@lru_cache(16)
def _read_data(source: Source) -> Dataset:
    if source.marks:
        data = replace(source, marks=()).data
        return data.with_marks([*data.marks, *source.marks])
    data = source.library.data(source.id)
    if source.slide_folders is not None:
        data = only_slides_under(data, source.slide_folders)
    return replace(data, name=source.title) if source.kind == "offered" else data
