"""The default method: running text in any script."""
