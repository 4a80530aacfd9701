"""Overlays that show which ink of a page is used and which is removed."""
