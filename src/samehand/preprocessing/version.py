"""The version of the preprocessing, which stored samples record."""

PREPROCESSING_VERSION = 2
"""Incremented whenever a page's ink mask changes, so that stored samples are renewed."""
