"""A look at a table before loading it, so that the roles of its columns can be changed."""

from collections.abc import Mapping
from dataclasses import dataclass

from milcore.data.choosing import choose_files
from milcore.data.sources import Source, entries_of, name_of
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
) -> TablePreview:
    """The first `n_rows` rows, and the roles that `load_dataset` gives with the same options."""
    from milcore.data.tables.files import open_table
    from milcore.data.tables.instances import columns_by_role
    from milcore.data.tables.roles import assign_roles

    table = open_table(choose_files(entries_of(source), name_of(source)).data, header)
    roles = assign_roles(table, columns)
    problem = None
    try:
        columns_by_role(table, roles)
    except DataError as error:
        problem = str(error)
    cells = [column.text[:n_rows].to_pylist() for column in table.columns.values()]
    rows = [list(row) for row in zip(*cells, strict=True)]
    return TablePreview(rows, table.header, roles, len(table.rows), table.notes, problem)
