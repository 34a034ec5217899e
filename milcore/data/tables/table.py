"""A table's cells, kept as the file has them until a column's role says how to read it."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milcore.data.labels.classes import FLAGS, same_label

MISSING_MARKS = ("", "?", "-", ".", "na", "n/a", "nan", "null", "none", "<na>")
UNCOMPUTED = "#NOVALUE!"  # stands for a formula without a stored result
_MOST_TEXT = 2**25  # characters in an array of a text per bag, which are all as wide as the longest
_SAMPLED_TEXTS = 20  # split into sentences, to tell documents from single sentences
_DURATION = r"^\d+(:\d\d){1,2}(\.\d+)?$"  # 1:05:30, 12:07 or 00:12.5
# Wider than what is accepted as a number, so that "12%" is refused instead of ignored.
_NUMBER_LIKE = (
    r"^([-−+($€£]*[.,]?\d[\d.,'’ \x{a0}\x{202f}\x{2009}]*(e[-+]?\d+)?[-)%€]?|true|false|-?inf)$"
)


@dataclass
class Column:
    """The cells of one column: trimmed text, or the numbers of a typed file."""

    cells: pa.Array

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        return cls(pa.array(list(texts), pa.large_string()))

    @cached_property
    def text(self) -> pa.Array:
        return self.cells.cast(pa.large_string()).fill_null("")

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode()

    @cached_property
    def values(self) -> np.ndarray:
        """The distinct texts, in the order first met."""
        return np.array(self._encoded.dictionary.to_pylist(), dtype=object)

    @cached_property
    def codes(self) -> np.ndarray:
        """For each row, the position of its text in `values`."""
        return self._encoded.indices.to_numpy().astype(np.int64)

    @property
    def texts(self) -> np.ndarray:
        return self.values[self.codes]

    @cached_property
    def typed(self) -> bool:
        return pa.types.is_integer(self.cells.type) or pa.types.is_floating(self.cells.type)

    @cached_property
    def empty(self) -> bool:
        if self.floats is not None:
            return bool(np.isnan(self.floats).all())
        return not pc.any(pc.not_equal(self.text, "")).as_py()

    @cached_property
    def _sample(self) -> pa.Array:
        """Up to some hundreds of rows from all over the column, without the missing ones."""
        rows = np.arange(0, len(self.cells), 1 + len(self.cells) // 500)
        cells = pc.utf8_lower(self.cells.take(rows).cast(pa.large_string()).fill_null(""))
        return cells.filter(pc.invert(pc.is_in(cells, pa.array(MISSING_MARKS))))

    def share(self, pattern: str) -> float:
        """Estimate the share of the filled cells that match a regular expression."""
        share = pc.mean(pc.match_substring_regex(self._sample, pattern)).as_py()
        return 1.0 if share is None else share

    @cached_property
    def floats(self) -> np.ndarray | None:
        """The cells as numbers, if every one is written as a plain number."""
        try:
            return self.cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None

    @property
    def numeric(self) -> bool:
        """Whether the column is meant to hold numbers, even if some cells are faulty."""
        return self.floats is not None or self.share(_NUMBER_LIKE) >= 0.5

    @property
    def discrete(self) -> bool:
        """Whether the column holds text or whole numbers, as ids and labels do."""
        return not self.numeric or self.share(r"^[-+]?\d+(\.0*)?$|e\+\d+$|^true$|^false$") == 1

    @property
    def has_paragraphs(self) -> bool:
        """Whether most cells have several sentences."""
        from milcore.data.text import split_sentences

        texts = self.text[:: 1 + len(self.cells) // _SAMPLED_TEXTS].to_pylist()
        return 2 * sum(len(split_sentences(text)) > 1 for text in texts) > len(texts)

    @cached_property
    def seconds(self) -> np.ndarray | None:
        """The cells as seconds, if all are durations or times of day, or dates in one format.

        Dates such as 03/01/2024 are read only where it does not matter which number is the day.
        """
        import pandas as pd

        if pc.all(pc.match_substring_regex(self.text, _DURATION)).as_py():
            steps = (enumerate(text.split(":")[::-1]) for text in self.values)
            return np.array([sum(float(n) * 60**k for k, n in own) for own in steps])[self.codes]
        with warnings.catch_warnings(action="ignore"):  # pandas warns of a day that comes first
            guess = pd.tseries.api.guess_datetime_format
            formats = {guess(self.values[0], dayfirst=first) for first in (False, True)}
        readings = []
        for form in ("ISO8601", "%I:%M:%S %p", "%I:%M %p", *filter(None, formats)):
            moments = pd.to_datetime(self.values, format=form, utc=True, errors="coerce")
            if not moments.hasnans:
                readings.append((moments - moments.min()).total_seconds().to_numpy()[self.codes])
                if form == "ISO8601":
                    break
        return readings[0] if readings and (readings[0] == readings[-1]).all() else None

    def flags(self) -> np.ndarray:
        """Return for each row 1 or 0 if the text means yes or no, and otherwise NaN."""
        return np.array([FLAGS.get(text.lower(), np.nan) for text in self.values])[self.codes]

    @property
    def binary(self) -> bool:
        pattern = r"^([-+]?[01](\.0)?|true|false|yes|no)$"
        return len(self._sample) > 0 and self.share(pattern) == 1

    def constant_in(self, bags: "Column") -> bool:
        """Tell whether the rows of each bag all have the same text."""
        return self.pairs_with(bags) == len(bags.values)

    def pairs_with(self, other: "Column") -> int:
        """Count the distinct pairs of texts that the two columns have."""
        return len(np.unique(other.codes * len(self.values) + self.codes))


@dataclass
class Table:
    """Named columns, and for each row its number in the file."""

    name: str
    columns: dict[str, Column]
    rows: np.ndarray
    header: bool = True
    separator: str = ""
    notes: list[str] = field(default_factory=list)
    workbook: bool = False
    files: np.ndarray | None = None  # the file of each row, if several were stacked
    recipe: dict[str, str] = field(default_factory=dict)  # what new files need, to be read alike

    def __getitem__(self, column: str) -> Column:
        return self.columns[column]

    def combined(self, names: Sequence[str]) -> Column:
        """Join several columns of ids into one, with a slash between their texts."""
        if len(names) == 1:
            return self[names[0]]
        texts = [self[name].text for name in names]
        return Column(pc.binary_join_element_wise(*texts, pa.scalar("/", pa.large_string())))

    def prose(self, names: Iterable[str]) -> list[str]:
        """List the columns whose cells are mostly distinct sentences, the longest first."""
        found = [n for n in names if self[n].share(r"(\pL+\S* ){3}") > 0.5]
        found = [n for n in found if 2 * len(self[n].values) > len(self.rows)]
        return sorted(found, key=lambda name: -self[name].text.nbytes)

    def place(self, row: int | np.integer, column: str) -> str:
        """Say where a cell is, for a message."""
        file = self.name if self.files is None else self.files[row]
        return f"{file}, row {self.rows[row]}, {'column ' if self.header else ''}{column}"

    def uncomputed(self, name: str) -> str:
        """Say where a column has a formula without a value, if it has one."""
        row = pc.index(self[name].text, UNCOMPUTED).as_py() if self.workbook else -1
        if row < 0:
            return ""
        return (
            f"{self.place(row, name)}: the formula has no stored value, since no spreadsheet has "
            "calculated it. Open the file in Excel or LibreOffice and save it."
        )

    def texts_by(
        self, ids: str, name: str, what: str = "value", used: np.ndarray | None = None
    ) -> tuple[np.ndarray, str]:
        """Return a column's text for each of the values of `ids`. One of its rows may give it.

        The second result says why the column is no such thing, judging by the `used` rows.
        """
        owners, column = self[ids], self[name]
        filled = (column.values != "")[column.codes]
        given = np.flatnonzero(filled if used is None else filled & used)
        having, first = np.unique(owners.codes[given], return_index=True)
        codes = np.full(len(owners.values), -1)
        codes[having] = column.codes[given[first]]
        texts = np.append(column.values, "")[codes]
        lengths = pc.utf8_length(column.text).to_numpy()
        if lengths.max(initial=0) > max(200, _MOST_TEXT // len(texts)):
            return (
                texts,
                f"{self.place(lengths.argmax(), name)}: the text is too long for a {what}.",
            )
        for row in given[column.codes[given] != codes[owners.codes[given]]]:
            here, above = column.values[column.codes[row]], texts[owners.codes[row]]
            if not same_label(here, above):
                owner = owners.values[owners.codes[row]]
                return texts, (
                    f"{self.place(row, name)}: bag {owner} has the {what} {here!r} here and "
                    f"{above!r} above."
                )
        return texts, self.uncomputed(name)
