"""Extraction: targets that are JSON, such as records and calls, or that match a pattern."""
