"""Metrics and decisions as lines of plain text, for the `lines()` of results."""
