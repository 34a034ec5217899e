"""Open a table, whichever kind of file holds it."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from milcore.data.files.sources import TEXT_SUFFIXES, SourceFile, parsing
from milcore.data.tables.delimited import head_of, read_delimited
from milcore.data.tables.grid import HEAD_ROWS, find_start
from milcore.data.tables.table import Table
from milcore.errors import DataError

_HEAD_BYTES = 2**16  # of a text file that `first_rows` reads: the header of thousands of columns
_UTF_16 = (BOM_UTF16_LE, BOM_UTF16_BE)


def open_table(entry: SourceFile, header: bool | None = None, may_be_empty: bool = False) -> Table:
    """Read the cells of a CSV, TSV, XLSX or Parquet file. Parquet always names its columns."""
    name = str(entry.path)
    if entry.suffix == ".xls":
        raise DataError(f"{name} is in the old Excel format. Save it as .xlsx or .csv.")
    if entry.suffix in (".parquet", ".pq"):
        from milcore.data.tables.parquet import read_parquet

        with parsing(name, "a Parquet file"):
            table = read_parquet(entry)
    elif entry.suffix in (".xlsx", ".xlsm"):
        from milcore.data.tables.workbook import read_workbook

        with parsing(name, "an Excel workbook"):
            table = read_workbook(entry, header)
    else:
        with parsing(name, "a table"):
            table = read_delimited(entry, header)
    if not len(table.rows) and not may_be_empty:
        raise DataError(f"{name} has a header but no rows of data. Check that the export finished.")
    return table


def first_rows(entry: SourceFile) -> list[list[str]]:
    """Peek at a table's header and first rows. Parquet gives one row, with 0 for each number."""
    with parsing(entry.path, "a table"):
        if entry.suffix in (".parquet", ".pq"):
            from pyarrow import parquet, types

            with entry.open() as file:
                schema = parquet.read_schema(file)
            return [schema.names, ["0" * types.is_primitive(kind) for kind in schema.types]]
        if entry.suffix in (".xlsx", ".xlsm"):
            columns = open_table(entry, may_be_empty=True).columns
            cells = zip(*(column.texts[:HEAD_ROWS] for column in columns.values()), strict=True)
            return [list(columns), *map(list, cells)]
        if entry.suffix not in TEXT_SUFFIXES:
            return []
        head = entry.read(_HEAD_BYTES)
        rows = head_of(head.decode("utf-16" if head[:2] in _UTF_16 else "utf-8-sig", "replace"))[2]
        return rows[find_start(rows) :] if rows else []
