"""Tables of instances: CSV, TSV, XLSX and Parquet."""

from milcore.data.options import ROLES
from milcore.data.tables.reader import TablePreview, TableReader, preview_table

READER = TableReader()

__all__ = ["READER", "ROLES", "TablePreview", "preview_table"]
