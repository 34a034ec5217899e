"""Open a table, whichever kind of file holds it."""

from milcore.data.sources import Entry, parsing
from milcore.data.tables.delimited import read_delimited
from milcore.data.tables.grid import table_from
from milcore.data.tables.table import Table
from milcore.errors import DataError


def open_table(entry: Entry, header: bool | None = None) -> Table:
    """The cells of a CSV, TSV, XLSX or Parquet file. Parquet files always name their columns."""
    name = str(entry.path)
    if entry.suffix == ".xls":
        raise DataError(f"{name} is in the old Excel format. Save it as .xlsx or .csv.")
    if entry.suffix in (".parquet", ".pq"):
        from milcore.data.tables.parquet import read_parquet

        with parsing(name, "a Parquet file"):
            return read_parquet(entry)
    if entry.suffix in (".xlsx", ".xlsm"):
        from milcore.data.tables.workbook import read_workbook

        with parsing(name, "an Excel workbook"):
            grid = read_workbook(entry)
    else:
        with parsing(name, "a table"):
            grid = read_delimited(entry)
    return table_from(name, grid, header)
