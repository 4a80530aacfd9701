"""Stored pages: index, search and groups."""
