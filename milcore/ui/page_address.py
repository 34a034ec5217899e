"""What a URL says: a page, the data and settings that pages share, and the page's own choices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from milcore.evaluation.holdout import SPLIT_CONTROLS
from milcore.library.entries import DataEntry
from milcore.library.source import Source
from milcore.models.registry import trainable_methods

# The names that a move to another page takes along.
CARRIED = {
    *("data", "id", "marks", "method", "positive", "positive_class"),
    *("run", "base", "before", "pinned"),
    *(control.url for method in trainable_methods() for control in method.controls),
    *(control.url for control in SPLIT_CONTROLS),
}
_ID_LETTERS = 8  # of an entry's id, in an address: two of 1,000 entries share them once in 8,000


def data_query(data: Source | DataEntry) -> dict[str, str | None]:
    """Name a data set in an address. The `id` tells it from any that takes its name later.

    It ends in the number of times that the classes have been renamed, so that the classes which
    the address names keep their meaning too.
    """
    entry = data if isinstance(data, DataEntry) else data.entry
    if entry is None or (isinstance(data, Source) and data.kind == "offered"):
        return {"data": data.name, "id": None}
    renamings = f".{len(entry.earlier_classes)}" if entry.earlier_classes else ""
    return {"data": data.name, "id": entry.id[:_ID_LETTERS] + renamings}


@dataclass(frozen=True)
class PageAddress:
    """A page and its query. All that a page shows follows from these, so any view can be linked.

    >>> PageAddress("regions", {"data": "my cells", "class": "ill"}).to("inspect", bag="a&b").url
    'inspect?data=my+cells&bag=a%26b'
    """

    page: str = "overview"
    query: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, url: str) -> "PageAddress":
        path, _, query = url.partition("?")
        return cls(path or "overview", dict(parse_qsl(query, keep_blank_values=True)))

    @classmethod
    def of(cls, entry: DataEntry, page: str) -> "PageAddress":
        """Open an entry that has just been added and, for a saved model, that model's run."""
        return cls(page).but(data_query(entry), run=entry.loaded_run or None)

    @property
    def url(self) -> str:
        """Relative to the app's own address."""
        path = "" if self.page == "overview" else self.page
        return f"{path}?{urlencode(self.query, safe=',')}" if self.query else path

    def __getitem__(self, name: str) -> str:
        return self.query.get(name, "")

    def numbers(self, name: str, below: int) -> list[int]:
        """Read a list of indices, and skip whatever is not one."""
        words = (word for word in self[name].split(",") if word.isdecimal() and len(word) < 12)
        return [number for number in dict.fromkeys(map(int, words)) if number < below]

    def but(self, changes: Mapping[str, object] = {}, /, **more: object) -> "PageAddress":
        """Return a copy with these changes. None removes a name."""
        query = {**self.query, **changes, **more}
        return PageAddress(self.page, {name: str(v) for name, v in query.items() if v is not None})

    def to(self, page: str, choices: Mapping[str, object] = {}, /, **more: object) -> "PageAddress":
        """Return the address of another page, on the same data and settings."""
        carried = {name: text for name, text in self.query.items() if name in CARRIED}
        return PageAddress(page, carried).but(choices, **more)

    @property
    def own(self) -> "PageAddress":
        """The page and its own choices alone."""
        return self.but(dict.fromkeys(CARRIED))
