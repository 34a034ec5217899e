"""The estimators and their saved form."""
