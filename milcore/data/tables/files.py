"""Open a table, whichever kind of file holds it."""

from milcore.data.files.sources import SourceFile, parsing
from milcore.data.tables.delimited import read_delimited
from milcore.data.tables.grid import table_from
from milcore.data.tables.table import Table
from milcore.errors import DataError


def open_table(entry: SourceFile, header: bool | None = None, may_be_empty: bool = False) -> Table:
    """The cells of a CSV, TSV, XLSX or Parquet file. Parquet files always name their columns."""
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
            table = table_from(name, read_workbook(entry), header)
            table.workbook = True
    else:
        with parsing(name, "a table"):
            table = table_from(name, read_delimited(entry), header)
    if not len(table.rows) and not may_be_empty:
        raise DataError(f"{name} has a header but no rows of data. Check that the export finished.")
    return table
