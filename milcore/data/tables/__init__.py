"""Tables of instances: CSV, TSV, XLSX and Parquet."""
