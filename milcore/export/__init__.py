"""Results as files: CSV tables, PNG overlays and the HTML report."""
