"""Tables of instances: CSV, TSV, XLSX and Parquet."""

from milcore.data.tables.names import ROLES
from milcore.data.tables.preview import TablePreview, preview_table

__all__ = ["ROLES", "TablePreview", "preview_table"]
