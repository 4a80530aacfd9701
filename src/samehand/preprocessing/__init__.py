"""Extraction of upright, deskewed handwriting from a page."""
