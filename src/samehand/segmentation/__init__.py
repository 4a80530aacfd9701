"""Lines, words and characters, and their alignment to a text."""
