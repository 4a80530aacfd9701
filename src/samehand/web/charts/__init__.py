"""The chart editor of a case."""
