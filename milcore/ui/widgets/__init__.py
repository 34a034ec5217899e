"""Controls, galleries, charts and tables that several pages share."""
