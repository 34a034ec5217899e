"""The reader of tables with one row per instance, its options, and a preview of its roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from milcore.data.dataset import Dataset
from milcore.data.files.sources import InputFiles, SourceFile, source_name
from milcore.data.files.split_files import claim_files, read_parts
from milcore.data.options import option
from milcore.data.reader import ClaimedFiles, Reader
from milcore.data.text import TextOptions
from milcore.errors import DataError
from milcore.progress import Progress


class TableOptions(TextOptions):
    header: bool | None = option(
        None,
        "The first row names the columns",
        "Whether the first row names the columns. By default, judged by its content.",
        recipe=True,
    )
    decimal: Literal[".", ","] | None = option(
        None,
        "Decimal mark",
        "How to read 1,200 and 1.200 where no other number shows it.",
        recipe=True,
        titles={".": "Point", ",": "Comma"},
    )


class TableReader(Reader[TableOptions]):
    name, title, Options = "table", "A table of instances", TableOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        return claim_files(entries, name)

    def read(self, claim: ClaimedFiles, options: TableOptions, progress: Progress) -> Dataset:
        from milcore.data.tables.instances import dataset_from, table_of
        from milcore.data.tables.roles import assign_roles

        def read_one(entry: SourceFile, training: Dataset | None) -> Dataset:
            table, stated = table_of(claim, entry, options)
            if training:  # the other parts follow it
                stated |= {n: r for n, r in training.recipe["columns"].items() if n != "{bag}"}
            wanted = training.feature_names if training else options.feature_names
            roles = assign_roles(table, stated | options.columns, wanted)
            data = dataset_from(table, roles, options)
            features = [name for name, role in roles.items() if role == "feature"]
            for column, feature in zip(features, data.feature_names, strict=False):
                if options.columns.get(column) == "feature" and options.feature_names is None:
                    data.recipe["columns"] |= dict.fromkeys((column, feature), "feature")
            return data

        return read_parts(claim.files[:1] if claim.bags else claim.files, read_one)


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
    source: InputFiles,
    header: bool | None = None,
    columns: Mapping[str, str] | None = None,
    n_rows: int = 8,
    **options: Any,
) -> TablePreview:
    """Return the first rows, and the roles that `load_dataset` gives with the same options."""
    from milcore.data.preview import preview

    found = preview(source, n_rows, False, header=header, columns=columns, **options)
    if found.kind != "table":
        raise DataError(
            f"{source_name(source)} holds no table. Choose a CSV, XLSX or Parquet file."
        )
    faults = [*found.questions, *filter(None, [found.problem])]
    if not found.cells:
        raise faults[0]
    rows = [list(row) for row in zip(*found.cells.values(), strict=True)]
    problem = " ".join(map(str, faults)) or None
    return TablePreview(rows, found.header, found.roles, found.n_rows, found.notes, problem)
