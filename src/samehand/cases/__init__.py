"""Case files, and comparisons of several questioned items with several subjects."""
