"""A look at a table before loading it, so that the roles of its columns can be changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from milcore.data.files.sources import Source, name_of
from milcore.errors import DataError


@dataclass
class TablePreview:
    """The first rows of a table and how it would be read.

    Attributes:
        rows: The first rows of data as text, one cell per key of `roles`.
        header: Whether the file names its columns. If not, they are "column 1", "column 2", ...
        roles: Each column's role, one of `ROLES`. Pass it, changed or not, as `columns=`.
        n_rows: The number of rows of data in the file.
        notes: What was assumed.
        problem: Why these roles cannot be loaded, such as a lack of bag ids, or None.
    """

    rows: list[list[str]]
    header: bool
    roles: dict[str, str]
    n_rows: int
    notes: list[str]
    problem: str | None

    @property
    def columns(self) -> list[str]:
        return list(self.roles)


def preview_table(
    source: Source,
    header: bool | None = None,
    columns: Mapping[str, str] | None = None,
    n_rows: int = 8,
    **options: Any,
) -> TablePreview:
    """Return the first rows, and the roles that `load_dataset` gives with the same options."""
    from milcore.data.preview import preview

    found = preview(source, n_rows, False, header=header, columns=columns, **options)
    if found.kind != "table":
        raise DataError(f"{name_of(source)} holds no table. Choose a CSV, XLSX or Parquet file.")
    faults = [*found.questions, *filter(None, [found.problem])]
    if not found.cells:
        raise faults[0]
    rows = [list(row) for row in zip(*found.cells.values(), strict=True)]
    problem = " ".join(map(str, faults)) or None
    return TablePreview(rows, found.header, found.roles, found.n_rows, found.notes, problem)
