"""Photographs as bags of regions."""
