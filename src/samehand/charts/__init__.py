"""Comparison charts: the same letters, cut from each side of a case."""
